//! Builds the `services` section of a contract: the databases and brokers that the project needs.

use serde_json::{Value as Json, json};

use super::inputs::ContractInputs;
use super::json::{items, object};
use super::merge;
use super::shell_syntax::command_in_dir;
use super::to_settings::READY_HOST;
use crate::config::Service;
use crate::detect::{Backend, Container, Fact, Package};
use crate::shell::shell_word;
use crate::value::Value;

/// A command that tests whether the server in a container accepts connections.
pub enum HealthCheck<'a> {
    /// The command runs inside the container.
    InContainer(&'a str),
    /// The command runs on the host, and asks Docker for the result of the container's own check.
    /// This is used if that check contains a password, which must not be copied.
    OnHost(String),
}

/// The health check from the Compose file, or else the standard check for the container's backend.
pub fn health_check<'c>(
    inputs: &ContractInputs,
    container: &'c Container,
) -> Option<HealthCheck<'c>> {
    let standard_check = || container.backend?.info().ready_command;
    let check = container.health_check.as_deref().or_else(standard_check)?;
    let has_secret =
        inputs.redactor.with_references(None, &Value::new(check), "").as_str() != check;
    if !has_secret {
        return Some(HealthCheck::InContainer(check));
    }
    let compose = container.options.shell_command();
    let name = shell_word(&container.name);
    Some(HealthCheck::OnHost(format!("{compose} ps {name} | grep -qF '(healthy)'")))
}

/// Lists the external services in the settings, the entries of the previous contract, and the
/// detected backends. `main` is the service that the `startup` section describes.
pub fn services_section(inputs: &ContractInputs, main: Option<&Service>) -> Json {
    let config = &inputs.project.config;
    let previous_entries = items(&inputs.previous["services"]);
    let needed_by_main =
        main.map(|service| config.dependencies_of(&service.name)).unwrap_or_default();
    let mut entries = Vec::new();
    for service in config.services.values().filter(|service| service.external.is_some()) {
        let mut entry = declared_entry(inputs, service);
        entry["required"] = json!(main.is_none() || needed_by_main.contains(&service.name));
        entries.push(entry);
    }
    for previous in previous_entries.iter().filter(|entry| entry.is_object()) {
        match entries.iter_mut().find(|entry| entry["name"] == previous["name"]) {
            Some(entry) => merge::fill_missing(entry, previous),
            None => entries.push(previous.clone()),
        }
    }
    let backend_of = |entry: &Json| entry["type"].as_str().and_then(Backend::from_image);
    for package in &inputs.detected.packages {
        for backend in &package.backends {
            if entries.iter().all(|entry| backend_of(entry) != Some(backend.value)) {
                entries.push(detected_entry(inputs, package, backend.value));
            }
        }
    }

    // Entries of the previous contract keep their order. New entries follow, with all fields set.
    let previous_position = |entry: &Json| {
        previous_entries.iter().position(|previous| previous["name"] == entry["name"])
    };
    let defaults = json!({
        "type": "other", "required": true, "image": null, "ports": [], "env": {},
        "health_check": null, "connection": {}, "setup": {},
    });
    for entry in entries.iter_mut().filter(|entry| previous_position(entry).is_none()) {
        merge::fill_missing(entry, &defaults);
    }
    entries.sort_by_key(|entry| previous_position(entry).unwrap_or(usize::MAX));
    entries.into()
}

/// The entry for a service in the settings.
fn declared_entry(inputs: &ContractInputs, service: &Service) -> Json {
    let container = inputs.container_of(service);
    // The migrations of a database can be declared with an app that depends on the database.
    let mut candidates = vec![service];
    if container.and_then(|container| container.backend).is_some_and(Backend::is_database) {
        let services = inputs.project.config.services.values();
        candidates.extend(services.filter(|app| app.depends_on.contains(&service.name)));
    }
    let first_command = |field: fn(&Service) -> &Option<String>| {
        candidates.iter().find_map(|owner| Some(command_in_dir(&owner.dir, field(owner).as_ref()?)))
    };
    let setup = object([
        ("migration_command", json!(first_command(|service| &service.migrate))),
        ("seed_command", json!(first_command(|service| &service.seed))),
    ]);
    let mut entry = json!({ "name": service.name, "setup": setup });
    if let Some(container) = container {
        merge::fill_missing(&mut entry, &container_fields(inputs, container));
    }
    entry
}

/// The entry for a backend that `package` uses, but that no service runs.
fn detected_entry(inputs: &ContractInputs, package: &Package, backend: Backend) -> Json {
    let database_command = |command: &Option<Fact>| match command {
        Some(command) if backend.is_database() => {
            json!(command_in_dir(&package.dir, &command.value))
        }
        _ => Json::Null,
    };
    let setup = object([
        ("migration_command", database_command(&package.migrate)),
        ("seed_command", database_command(&package.seed)),
    ]);
    let name = backend.info().name;
    let connection = connection(inputs, backend, None);
    json!({ "name": name, "type": name, "connection": connection, "setup": setup })
}

fn container_fields(inputs: &ContractInputs, container: &Container) -> Json {
    let check = health_check(inputs, container).map(|check| match check {
        HealthCheck::InContainer(command) => command.to_owned(),
        HealthCheck::OnHost(command) => command,
    });
    let connection = container.backend.map(|backend| connection(inputs, backend, Some(container)));
    object([
        ("type", json!(container.backend.map(|backend| backend.info().name))),
        ("image", json!(container.image)),
        ("ports", json!(container.ports)),
        ("env", json!(container.environment)),
        ("health_check", json!(check)),
        ("connection", connection.unwrap_or_default()),
    ])
}

/// The `connection` field: the name of the URL variable, and a default URL without secrets.
fn connection(inputs: &ContractInputs, backend: Backend, container: Option<&Container>) -> Json {
    // Finds the container's variable with the shortest name that has one of these suffixes.
    let find_variable = |suffixes: &[&str]| {
        container
            .into_iter()
            .flat_map(|container| &container.environment)
            .filter(|(name, _)| suffixes.iter().any(|suffix| name.ends_with(suffix)))
            .min_by_key(|(name, _)| name.len())
    };
    let default_user = if backend == Backend::Postgres { "postgres" } else { "root" };
    let user = find_variable(&["_USER", "_USERNAME"]).map_or(default_user, |(_, user)| user);
    let login = match find_variable(&["_PASSWORD", "_PASS"]) {
        Some((name, value)) => {
            let password = inputs.redactor.with_references(Some(name), &Value::new(value), name);
            format!("{user}:{password}@")
        }
        None => String::new(),
    };
    let database = match find_variable(&["_DB", "_DATABASE"]) {
        Some((_, database)) => format!("/{database}"),
        None => String::new(),
    };
    let info = backend.info();
    let port = container.and_then(Container::port).and_then(|port| port.number);
    let address = format!("{READY_HOST}:{}", port.unwrap_or(info.port));
    let url = match info.scheme {
        Some(scheme) => format!("{scheme}://{login}{address}{database}"),
        None => address,
    };
    let url_variable = inputs.detected.address_variable(backend).name;
    json!({ "url_env": url_variable, "default_url": url })
}
