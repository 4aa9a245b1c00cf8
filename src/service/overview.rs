//! The ports and the running services of a work tree, as another work tree sees them. No command of
//! a service is run.

use std::collections::BTreeSet;

use serde::Serialize;

use super::containers::SharedWith;
use super::launch::plan_launch;
use super::list::{ServiceInfo, ServiceState};
use super::registry::ServiceRegistry;
use super::service_ports::{ServicePort, ports_of_launch};
use super::sockets::ListeningPorts;
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;

#[derive(Debug, Default, Serialize)]
pub struct TreeOverview {
    pub ports: Vec<TreePort>,
    pub services: Vec<RunningService>,
}

/// A port that a local variable or a declared service has, whether or not anything listens on it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TreePort {
    pub port: u16,
    pub variable: Option<String>,
    pub service: Option<String>,
    /// The directory of the service, or else of the file that sets the variable.
    pub package: TreePath,
}

#[derive(Debug, Serialize)]
pub struct RunningService {
    pub name: String,
    /// `unknown` if git env has started the service, and only its `status` command could tell.
    pub state: ServiceState,
    pub pid: Option<i32>,
    pub ports: BTreeSet<u16>,
    /// The service was not started by git env.
    pub found: bool,
    pub shared: Vec<SharedWith>,
}

impl TreeOverview {
    /// Returns what can be read, and the first error. `local_ports` gives the local port variables.
    pub fn read(
        project: &Project,
        local_ports: fn(&Project, &State) -> Vec<TreePort>,
    ) -> (Self, Option<Error>) {
        let (state, error) = match project.load_all_files(&Selection::root(), &[]) {
            Ok(state) => (state.clone(), state.file_errors().next()),
            Err(error) => (State::default(), Some(error)),
        };
        let services = running_services(project, &state);
        let error = error.or(services.as_ref().err().cloned());
        let ports = tree_ports(project, &state, local_ports(project, &state));
        (Self { ports, services: services.unwrap_or_default() }, error)
    }
}

fn running_services(project: &Project, state: &State) -> Result<Vec<RunningService>> {
    let selection = &Selection::root();
    let registry = ServiceRegistry::load_without_commands(project, selection, state)?;
    let listening = ListeningPorts::read(&registry.services);
    let mut services = Vec::new();
    for status in &registry.services {
        let ServiceInfo { name, mut state, pid, ports, found, shared, .. } =
            ServiceInfo::new(project, selection, state, status, &listening);
        let last = status.last_launch.as_ref().map(|launch| &launch.service);
        if state != ServiceState::Running {
            if !last.is_some_and(|it| it.external.is_some() && status.compose.is_none()) {
                continue;
            }
            state = ServiceState::Unknown;
        }
        services.push(RunningService { name, state, pid, ports, found, shared });
    }
    Ok(services)
}

/// The ports of the declared services.
pub(super) fn service_ports(project: &Project, state: &State) -> BTreeSet<TreePort> {
    let selection = &Selection::root();
    let mut ports = BTreeSet::new();
    for service in project.config.services.values() {
        let Ok(launch) = plan_launch(project, selection, service, state, None) else { continue };
        for ServicePort { port, variable } in ports_of_launch(&launch) {
            let (service, package) = (Some(service.name.clone()), service.dir.clone());
            ports.insert(TreePort { port, variable, service, package });
        }
    }
    ports
}

/// The ports of the declared services, and those of `local_ports` that no service has.
fn tree_ports(project: &Project, state: &State, mut local_ports: Vec<TreePort>) -> Vec<TreePort> {
    let mut ports = service_ports(project, state);
    local_ports
        .retain(|new| !ports.iter().any(|it| it.port == new.port && it.variable == new.variable));
    ports.extend(local_ports);
    ports.retain(|it| it.variable.as_ref().is_none_or(|it| !project.classifier.is_secret_name(it)));
    Vec::from_iter(ports)
}
