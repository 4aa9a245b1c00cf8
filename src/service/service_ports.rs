//! The ports that the settings of a service name, and the variables that they come from.

use super::launch_environment::effective_environment;
use super::probe::Probe;
use crate::config::ReadinessCheck;
use crate::format::Template;
use crate::store::Launch;
use crate::value::Variables;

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
