//! `service list`: the state of each service, and whether its values are up to date.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::containers::SharedWith;
use super::launch::layers_of;
use super::programs::language_of;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::sockets::ListeningPorts;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceState {
    Running,
    Stopped,
    /// The service was started and never stopped, but none of its processes is left.
    Exited,
    /// Another program runs the service, and its `status` command was not run.
    Unknown,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ServiceInfo {
    pub name: String,
    pub state: ServiceState,
    pub pid: Option<i32>,
    /// The language of the program, such as "node", or "other".
    pub r#type: &'static str,
    pub ports: BTreeSet<u16>,
    pub declared: bool,
    /// The service was not started by git env.
    pub found: bool,
    /// The service runs with values that differ from the values in the config files.
    pub stale: bool,
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    pub uptime_seconds: Option<i64>,
    pub dir: Option<TreePath>,
    /// The layers that exist, and the service's other config files.
    pub config_files: Vec<TreePath>,
    /// The containers that another work tree runs for this service.
    pub shared: Vec<SharedWith>,
}

#[derive(Debug, Serialize)]
pub struct ServiceList {
    pub services: Vec<ServiceInfo>,
}

pub fn list(project: &Project, selection: &Selection) -> Result<ServiceList> {
    let state = project.load_all_files(selection, &[])?;
    Ok(ServiceList { services: describe(project, selection, &state)? })
}

/// Describes every service, and compares its values with `state`.
pub fn describe(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<ServiceInfo>> {
    let services = ServiceRegistry::load(project, selection, state)?.services;
    let ports = ListeningPorts::read(&services);
    let describe = |status| ServiceInfo::new(project, selection, state, status, &ports);
    Ok(services.iter().map(describe).collect())
}

/// The name of each running service, and whether it is stale. It runs no `status` command.
pub fn running_services(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<(String, bool)>> {
    let services = ServiceRegistry::load_without_commands(project, selection, state)?.services;
    let running = services.iter().filter(|status| status.is_running);
    Ok(running.map(|it| (it.name.clone(), it.is_stale(project, selection, state))).collect())
}

impl ServiceInfo {
    pub(super) fn new(
        project: &Project,
        selection: &Selection,
        state: &State,
        status: &ServiceStatus,
        ports: &ListeningPorts,
    ) -> Self {
        let service = status.service();
        let discovered = status.discovered.as_ref();
        let containers = status.compose.iter().flat_map(|found| &found.containers);
        // The shared part of a service does not run for this work tree while its own part is stopped.
        let shared = status.compose.as_ref().map(|found| &found.shared);
        let shared = shared.filter(|shared| shared.is_whole || status.is_running);
        let others = shared.iter().flat_map(|shared| &shared.containers);
        let containers = containers.chain(others.map(|other| &other.container));
        let container_started = containers.clone().filter_map(|container| container.started).min();
        let mut ports = ports.of(status);
        ports.extend(containers.flat_map(|container| &container.published_ports));
        let started = match (discovered, &status.record) {
            _ if container_started.is_some() => container_started,
            (Some(server), _) => server.started,
            (None, Some(record)) if status.is_running => Some(record.started),
            _ => None,
        };
        let mut config_files = Vec::new();
        if let Some(service) = service {
            config_files = layers_of(project, selection, service, state);
            config_files.retain(|layer| state.content(layer).is_some());
            config_files.extend(service.files.iter().cloned());
        }
        let language = match discovered {
            Some(server) => Some(server.language),
            None => service.and_then(|service| language_of(service.command.split_whitespace())),
        };
        Self {
            name: status.name.clone(),
            state: service_state(status),
            pid: status.pid(),
            r#type: language.unwrap_or("other"),
            ports,
            declared: status.declared.is_some(),
            found: status.was_started_manually() || (status.is_running && status.record.is_none()),
            stale: status.is_stale(project, selection, state),
            started,
            uptime_seconds: started
                .map(|started| Timestamp::now().duration_since(started).as_secs().max(0)),
            dir: service.map(|service| service.dir.clone()),
            config_files,
            shared: shared.map(|shared| shared.describe()).unwrap_or_default(),
        }
    }
}

fn service_state(status: &ServiceStatus) -> ServiceState {
    let is_compose = status.service().is_some_and(|service| service.compose().is_some());
    if status.is_running || status.compose.as_ref().is_some_and(|found| found.shared.is_whole) {
        ServiceState::Running
    } else if is_compose && status.compose.is_none() {
        ServiceState::Unknown
    } else if status.record.is_some() {
        ServiceState::Exited
    } else if is_compose {
        ServiceState::Stopped
    } else if status.service().is_some_and(|service| service.external.is_some()) {
        ServiceState::Unknown
    } else {
        ServiceState::Stopped
    }
}
