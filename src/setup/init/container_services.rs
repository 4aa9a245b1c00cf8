//! Drafts a service for each container that is part of the development setup.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::draft::{Draft, dir_or_null, list_or_null};
use super::ports::PortAllocator;
use crate::config::{Config, Service};
use crate::detect::{Container, DetectedProject, Role};
use crate::fs::TreePath;
use crate::resolve::is_layer_name;
use crate::setup::contract::{self, object};

/// A container that an app on this machine connects to.
pub struct Dependency<'a> {
    pub container: &'a Container,
    pub service_name: String,
}

/// Adds the containers that no declared service runs to `draft`. Returns the dependencies, whether
/// they are new or not.
pub fn add_container_services<'a>(
    config: &Config,
    detected: &'a DetectedProject,
    ports: &mut PortAllocator,
    draft: &mut Draft,
) -> Vec<Dependency<'a>> {
    let mut names = BTreeMap::new();
    let mut added = Vec::new();
    let mut dependencies = Vec::new();
    for container in &detected.containers {
        let declared = config.services.values().find(|service| runs(service, container));
        let name = match (declared, container.role) {
            (Some(service), _) => service.name.clone(),
            (None, Role::Unused) => continue,
            (None, Role::App) if has_server_on_host(config, draft, container) => continue,
            (None, Role::Suggested(doubt)) => {
                let fields = fields_of(container);
                draft.suggest(config, &container.name, fields, &container.source, doubt);
                continue;
            }
            (None, _) => {
                let name = add_container(config, container, draft);
                added.push((container, name.clone()));
                name
            }
        };
        ports.reserve(container, &name);
        names.insert((&container.dir, &container.name), name.clone());
        if container.role == Role::Dependency {
            dependencies.push(Dependency { container, service_name: name });
        }
    }
    // Two Compose commands at the same time would both create the container that they depend on.
    for (container, name) in added {
        let needed = container.depends_on.iter().filter_map(|it| names.get(&(&container.dir, it)));
        let needed = list_or_null(needed.cloned().collect());
        if let Some(service) = draft.service_mut(&name).filter(|_| !needed.is_null()) {
            service.fields["depends_on"] = needed;
        }
    }
    dependencies
}

fn runs(service: &Service, container: &Container) -> bool {
    let runs_all = service.compose().is_some_and(|command| command.services.is_empty());
    container.is_run_by(service)
        || (service.dir == container.dir
            && service.external.is_some()
            && (runs_all || service.name == container.name))
}

/// Whether the user runs the app without Compose, as the settings or a contract show.
fn has_server_on_host(config: &Config, draft: &Draft, container: &Container) -> bool {
    let is_same_app = |dir: &str| {
        dir == container.dir.as_str() || container.source_dirs().any(|it| it.as_str() == dir)
    };
    config.services.values().any(|it| it.external.is_none() && is_same_app(it.dir.as_str()))
        || draft.services.iter().any(|it| it.has_command() && is_same_app(it.dir()))
}

/// Drafts a service for `container`, unless a contract has given one. Returns its name.
fn add_container(config: &Config, container: &Container, draft: &mut Draft) -> String {
    let mut fields = fields_of(container);
    let from_contract = draft
        .service_mut(&container.name)
        .filter(|it| it.fields.get("start").is_some() && it.source == contract::PATH);
    let Some(drafted) = from_contract else {
        let name = draft.free_name(config, &[&container.name]);
        draft.add_service(&name, fields, &container.source);
        return name;
    };
    // A `docker start` command is only a guess from the image in a contract. Prefer Compose.
    if drafted.fields["start"].as_str().unwrap_or("").starts_with("docker start ") {
        for field in ["migrate", "seed"] {
            if let Some(command) = drafted.fields.get(field) {
                fields[field] = command.clone();
            }
        }
        drafted.fields = fields;
        drafted.source = container.source.clone();
    }
    drafted.name.clone()
}

/// The settings of a service that starts and stops `container` with Docker Compose.
fn fields_of(container: &Container) -> Json {
    let dir = &container.dir;
    let [start, stop, status] = container.options.service_commands(&container.name);
    let is_layer = |file: &&TreePath| is_layer_name(file) && file.parent().contains(dir);
    let other_files = container.env_files.iter().filter(|file| !is_layer(file));
    object([
        ("dir", dir_or_null(dir)),
        ("start", json!(start)),
        ("stop", json!(stop)),
        ("status", json!(status)),
        ("files", list_or_null(other_files.map(|file| file.relative_to(dir)).collect())),
    ])
}
