//! The ports that the settings of a service name, and the variables that they come from.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::launch_environment::effective_environment;
use super::local_port::has_port_word;
use super::probe::Probe;
use crate::config::ReadinessCheck;
use crate::format::Template;
use crate::store::Launch;
use crate::value::Variables;

/// A number that a command uses as a port, as in `host:3000`, `-p 3000` and `nc localhost 3000`.
static PORT_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?::|-p ?|port[ =]|localhost |127\.0\.0\.1 )([0-9]+)\b").expect("a constant")
});

#[derive(Clone)]
pub struct ServicePort {
    pub port: u16,
    /// `None` if the settings have the number itself.
    pub variable: Option<String>,
}

/// The local port of the readiness check, and the ports that the service's containers publish.
pub fn ports_of_launch(launch: &Launch) -> Vec<ServicePort> {
    let mut ports = published_ports(launch);
    ports.extend(checked_port(launch).filter(|new| ports.iter().all(|it| it.port != new.port)));
    ports
}

pub fn published_ports(launch: &Launch) -> Vec<ServicePort> {
    let containers = launch.containers.iter().flat_map(|plan| plan.services.values());
    let mut ports = Vec::new();
    for settings in containers.filter(|settings| !settings.is_dependency) {
        let with_variable =
            |port: &u16| ServicePort { port: *port, variable: settings.port_variable(*port) };
        ports.extend(settings.published_ports.iter().map(with_variable));
    }
    ports
}

/// The port on this machine that a TCP or an HTTP check asks.
pub fn checked_port(launch: &Launch) -> Option<ServicePort> {
    let probe = Probe::for_launch(launch).ok()?.filter(Probe::is_local)?;
    let (ReadinessCheck::Tcp { port: text, .. } | ReadinessCheck::Http { url: text, .. }) =
        &launch.service.ready.check
    else {
        return None;
    };
    let variable = variable_with(probe.port, text, &effective_environment(launch));
    Some(ServicePort { port: probe.port, variable })
}

/// The numbers in a readiness command, such as `curl localhost:$PORT`, that can be ports.
pub fn ports_in_check_command(launch: &Launch) -> Vec<ServicePort> {
    let ReadinessCheck::Command { command } = &launch.service.ready.check else {
        return Vec::new();
    };
    let variables = effective_environment(launch);
    let expanded = Template::parse(command).expand(&mut |name| Ok(variables.get(name).cloned()));
    let with_variable =
        |port| ServicePort { port, variable: variable_with(port, command, &variables) };
    numbers_in(expanded.unwrap_or_default().expose()).map(with_variable).collect()
}

/// The ports that the readiness check and the `status` command of an external service ask.
pub fn ports_of_external(launch: &Launch) -> Vec<ServicePort> {
    let Some(external) = &launch.service.external else { return Vec::new() };
    let (command, variables) = (&external.status, effective_environment(launch));
    let mut ports = Vec::from_iter(checked_port(launch));
    // A script can read a variable without a `$`, as in `process.env.PORT`.
    for name in command.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        if has_port_word(name)
            && let Some(port) = variables.get(name).and_then(|it| it.expose().parse().ok())
        {
            ports.push(ServicePort { port, variable: Some(name.to_owned()) });
        }
    }
    let expanded = Template::parse(command).expand(&mut |name| Ok(variables.get(name).cloned()));
    let expanded = expanded.unwrap_or_default();
    for found in PORT_ARGUMENT.captures_iter(expanded.expose().as_bytes()) {
        for port in numbers_in(&String::from_utf8_lossy(&found[1])) {
            ports.push(ServicePort { port, variable: variable_with(port, command, &variables) });
        }
    }
    ports
}

/// `port`, with the variable of the service that has it as its value.
pub fn with_likely_variable(launch: &Launch, port: u16) -> ServicePort {
    let has_port = |name: &&String| {
        launch.variables[*name].as_ref().is_some_and(|value| value.expose() == port.to_string())
    };
    let variable = launch.variables.keys().filter(has_port).min_by_key(|name| name.len());
    ServicePort { port, variable: variable.cloned() }
}

/// The words of `text` that are numbers of unprivileged ports.
pub fn numbers_in(text: &str) -> impl Iterator<Item = u16> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter_map(|word| word.parse().ok()).filter(|port| *port >= 1024)
}

/// The reference in `text` that gives `port`, with its value or with its default.
fn variable_with(port: u16, text: &str, variables: &Variables) -> Option<String> {
    let (template, port) = (Template::parse(text), port.to_string());
    let mut found = None;
    _ = template.expand(&mut |name| {
        let value = variables.get(name).cloned();
        if value.as_ref().is_some_and(|value| value.expose().trim() == port) {
            found = Some(name.to_owned());
        }
        Ok(value)
    });
    let mut defaults = template.defaults().into_iter();
    found.or_else(|| defaults.find(|(_, it)| it.expose() == port).map(|(name, _)| name.to_owned()))
}
