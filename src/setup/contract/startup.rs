//! Builds the `startup` and `endpoints` sections of a contract, which describe the main service.

use serde_json::{Value as Json, json};

use super::inputs::ContractInputs;
use super::json::port_value;
use super::shell_syntax::command_line;
use super::to_settings::DEFAULT_POLL_INTERVAL_MS;
use crate::config::{ReadinessCheck, Service};
use crate::format::Template;
use crate::value::Value;

pub struct StartupSections {
    pub startup: Json,
    pub endpoints: Json,
}

/// A readiness check in the terms of the contract's schema.
struct Readiness {
    kind: &'static str,
    config: Json,
    base_url: Option<String>,
}

/// Describes how the service `main` starts and when it is ready. Without a main service, both
/// sections are empty.
pub fn startup_sections(inputs: &ContractInputs, main: Option<&Service>) -> StartupSections {
    let Some(service) = main else {
        return StartupSections { startup: json!({}), endpoints: json!({}) };
    };
    let Readiness { kind, config, base_url } = readiness(inputs, service);
    let endpoints = json!({ "health": config["endpoint"], "base_url": base_url });
    let mut startup = command_and_args(&service.command);
    startup["working_dir"] = json!(service.dir.to_string());
    startup["env"] = passed_variables(inputs, service);
    startup["readiness"] = json!({ "type": kind, "config": config });
    StartupSections { startup, endpoints }
}

/// Splits a simple command into words. A command that needs a shell is wrapped in `sh -c`.
fn command_and_args(command: &str) -> Json {
    let words: Vec<_> = command.split(' ').collect();
    let split = json!({ "command": words[0], "args": words[1..] });
    let is_simple =
        command_line(&split).as_deref() == Some(command) && !words[0].contains(['=', '$']);
    if is_simple { split } else { json!({ "command": "sh", "args": ["-c", command] }) }
}

/// `NAME: "${NAME}"` for each required variable, and for `PORT` if the readiness check uses it.
fn passed_variables(inputs: &ContractInputs, service: &Service) -> Json {
    let rules = inputs.project.config.rules.iter();
    let mut names: Vec<_> = rules
        .filter(|(_, rule)| rule.is_required_in(&service.dir))
        .map(|(name, _)| name.as_str())
        .collect();
    if let ReadinessCheck::Http { url: address, .. } | ReadinessCheck::Tcp { port: address, .. } =
        &service.ready.check
        && address.contains("${PORT")
    {
        names.push("PORT");
    }
    names.into_iter().map(|name| (name, format!("${{{name}}}"))).collect()
}

/// Converts the `ready` setting of `service` to the form that the contract uses.
fn readiness(inputs: &ContractInputs, service: &Service) -> Readiness {
    let ready = &service.ready;
    let timeout = ready.timeout.as_secs();
    let without_url = |kind, config| Readiness { kind, config, base_url: None };
    match &ready.check {
        ReadinessCheck::Http { url, status } => {
            let url = expand_references(inputs, service, url);
            let address = url.trim_start_matches("http://");
            let (authority, path) = address.split_once('/').unwrap_or((address, ""));
            let port = authority.rsplit_once(':').map_or("80", |(_, port)| port);
            let interval = ready.interval.map(|interval| interval.as_millis());
            let config = json!({
                "endpoint": format!("/{path}"),
                "port": port_value(port),
                "expected_status": status.unwrap_or(200),
                "timeout_seconds": timeout,
                "poll_interval_ms": interval.unwrap_or(DEFAULT_POLL_INTERVAL_MS),
            });
            Readiness { kind: "http", config, base_url: Some(format!("http://{authority}")) }
        }
        ReadinessCheck::Tcp { host, port } => {
            let host = expand_references(inputs, service, host);
            let port = expand_references(inputs, service, port);
            let config = json!({ "host": host, "port": port_value(&port) });
            Readiness { kind: "tcp", config, base_url: Some(format!("http://{host}:{port}")) }
        }
        ReadinessCheck::Log { pattern } => {
            without_url("log_pattern", json!({ "pattern": pattern, "timeout_seconds": timeout }))
        }
        ReadinessCheck::Command { command } => {
            without_url("process", json!({ "command": command }))
        }
        ReadinessCheck::Process | ReadinessCheck::Automatic => {
            without_url("process", json!({ "command": "" }))
        }
        ReadinessCheck::None => without_url("none", json!({})),
    }
}

/// Expands the references in `text` with values from the layers of `service`, or else from a
/// template. A reference to a secret is not expanded.
fn expand_references(inputs: &ContractInputs, service: &Service, text: &str) -> String {
    let ContractInputs { project, selection, state, detected, redactor, .. } = *inputs;
    let scope = project.scope_for_directory(selection, &service.dir, Some(service), state);
    let resolved = project.resolve(&scope, state).unwrap_or_default();
    let template_value = |name: &str| {
        let innermost_first = detected.templates.iter().rev();
        innermost_first
            .filter(|template| template.target.parent().contains(&service.dir))
            .find_map(|template| template.document.get(name)?.template.as_literal().cloned())
    };
    let lookup = &mut |name: &str| {
        let value = resolved.get(name).and_then(|definition| definition.value.clone());
        Ok(match value.or_else(|| template_value(name)) {
            Some(value) if redactor.is_secret(name, &value) => {
                Some(Value::new(format!("${{{name}}}")))
            }
            value => value,
        })
    };
    Template::parse(text).expand(lookup).unwrap_or_default().expose().to_owned()
}
