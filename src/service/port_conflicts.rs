//! Finds the other work tree that holds a port or a container name which a service needs, and says
//! how to resolve the conflict.
//!
//! The check runs before the start. Afterwards is too late: a server such as Vite moves to the next
//! port, and Compose takes over the containers of a project with the same name.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::time::Duration;

use super::containers::{
    ENGINE_TIMEOUT, OtherContainer, OtherContainers, command_inside, plan_inside, project_name,
};
use super::external_owner::{process_in, tree_that_answers};
use super::local_port::{is_free_port, is_local_port};
use super::overview::service_ports;
use super::probe::Probe;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::service_ports::{
    ServicePort, checked_port, numbers_in, ports_in_check_command, ports_of_external,
    published_ports, with_likely_variable,
};
use crate::compose::{Engine, default_project_name};
use crate::diagnostic::{OtherTreeHint, OtherTreeNote, TreeName};
use crate::error::{Error, Kind, Result};
use crate::process::listeners_on;
use crate::project::{OtherTree, Project, Selection};
use crate::secret::Redacted;
use crate::store::{Launch, State};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);

/// Fails if another work tree holds something that `launch` needs. The fixes are added as hints.
pub fn check_other_trees(project: &Project, launch: &Launch) -> Result<()> {
    if !project.has_other_trees() {
        return Ok(());
    }
    let check = ConflictCheck { project, launch };
    let mut ports = published_ports(launch);
    ports.extend(ports_in_check_command(launch));
    let conflict = check
        .containers()
        .or_else(|| check.checked_port())
        .or_else(|| ports.iter().find_map(|port| check.process_on(port, &|_| true)))
        .or_else(|| check.status_ports());
    conflict.map_or(Ok(()), |message| Err(Error::new(Kind::Service, message)))
}

/// After a failed start, names the work tree on the port of the check, or on a port that the `log`
/// says is in use. The settings of a service do not have to name its port.
pub fn explain_failure(project: &Project, launch: &Launch, log: &[Redacted]) -> Option<String> {
    if !project.has_other_trees() {
        return None;
    }
    let check = ConflictCheck { project, launch };
    check.checked_port().or_else(|| {
        let mut lines = log.iter().map(|line| line.as_str().to_lowercase());
        if !lines.any(|line| line.contains("in use") || line.contains("eaddrinuse")) {
            return None;
        }
        // Python and Ruby do not print the number of the port.
        let own_port = launch.variables.get("PORT").into_iter().flatten().map(|it| it.expose());
        let lines = log.iter().map(Redacted::as_str).filter(|line| line.contains("use"));
        let ports: BTreeSet<_> = lines.chain(own_port).flat_map(numbers_in).collect();
        let mut ports = ports.into_iter().map(|port| with_likely_variable(launch, port));
        ports.find_map(|port| check.process_on(&port, &|_| true))
    })
}

struct OtherService {
    name: String,
    was_started_manually: bool,
}

/// Each check returns the message for a conflict, and adds its hints.
struct ConflictCheck<'a> {
    project: &'a Project,
    launch: &'a Launch,
}

impl ConflictCheck<'_> {
    fn checked_port(&self) -> Option<String> {
        let (port, probe) = (checked_port(self.launch)?, Probe::for_launch(self.launch).ok()??);
        self.process_on(&port, &|pid| probe.competes_with(pid)).or_else(|| {
            // The process that listens for a container belongs to the engine, and to no work tree.
            if self.launch.service.compose().is_some()
                || !probe.connects(CONNECT_TIMEOUT)
                || self.is_held_by_own_service(port.port)
            {
                return None;
            }
            let others =
                OtherContainers::find(self.project, &self.launch.inherited, ENGINE_TIMEOUT);
            Some(self.container_on(&port, others.on_port(port.port)?))
        })
    }

    /// The `status` command of an external service would take the holder for the service.
    fn status_ports(&self) -> Option<String> {
        tree_that_answers(self.project, self.launch)?;
        let others = LazyCell::new(|| {
            OtherContainers::find(self.project, &self.launch.inherited, ENGINE_TIMEOUT)
        });
        ports_of_external(self.launch).iter().find_map(|port| {
            self.process_on(port, &|_| true)
                .or_else(|| Some(self.container_on(port, others.on_port(port.port)?)))
        })
    }

    fn own_pids(&self) -> BTreeSet<i32> {
        let records = self.project.store.service_records().unwrap_or_default();
        records.into_iter().flat_map(|mut record| record.tree.members()).collect()
    }

    fn is_held_by_own_service(&self, port: u16) -> bool {
        !self.own_pids().is_disjoint(&BTreeSet::from_iter(listeners_on(port)))
    }

    fn process_on(&self, wanted: &ServicePort, competes: &dyn Fn(i32) -> bool) -> Option<String> {
        let port = wanted.port;
        let mut pids = listeners_on(port);
        if !pids.is_empty() {
            let own = self.own_pids();
            pids.retain(|pid| !own.contains(pid) && competes(*pid));
        }
        if pids.is_empty() {
            return None;
        }
        for tree in self.project.other_trees().ok()? {
            let has_pid =
                |status: &ServiceStatus| pids.iter().any(|it| status.members.contains(it));
            let holder = if let Some(service) = self.service_in(&tree, &has_pid) {
                let origin = if service.was_started_manually { " (started manually)" } else { "" };
                self.hint_stop(&tree, &service);
                format!("the service {}{origin}", service.name)
            } else if let Some(pid) = process_in(&tree.root, &pids) {
                self.project.notes.hint(OtherTreeHint::StopProcess { pid });
                format!("process {pid}")
            } else {
                continue;
            };
            self.hint_other_port(wanted);
            return Some(format!("port {port} is held by {holder} in the work tree {}", tree.name));
        }
        None
    }

    /// The service of `tree` that `is_holder` accepts.
    fn service_in(
        &self,
        tree: &OtherTree,
        is_holder: &dyn Fn(&ServiceStatus) -> bool,
    ) -> Option<OtherService> {
        let (other, _) = self.project.look_at(&tree.root).ok()?;
        let selection = Selection::root();
        let state = other.load_all_files(&selection, &[]).unwrap_or_default();
        let registry = ServiceRegistry::load_without_commands(&other, &selection, &state).ok()?;
        let status = registry.services.iter().find(|status| is_holder(status))?;
        let (name, was_started_manually) = (status.name.clone(), status.was_started_manually());
        Some(OtherService { name, was_started_manually })
    }

    fn hint_stop(&self, tree: &OtherTree, service: &OtherService) {
        self.project.notes.hint(OtherTreeHint::StopService {
            tree: tree.label(),
            service: service.name.clone(),
            needs_consent: service.was_started_manually,
        });
    }

    fn containers(&self) -> Option<String> {
        let Self { project, launch } = *self;
        let (command, plan) = match launch.service.compose() {
            Some(command) => (command, launch.containers.clone()?),
            None => plan_inside(project, launch)?,
        };
        let others = OtherContainers::find(project, &launch.inherited, ENGINE_TIMEOUT);
        let shared = others.shared_with(launch);
        let own_project = project_name(&plan, &project.repo().root);
        let own = LazyCell::new(|| {
            let engine = Engine::new(&project.repo().root, &launch.inherited, ENGINE_TIMEOUT);
            engine.containers(true).unwrap_or_default()
        });
        for (name, settings) in &plan.services {
            if shared.contains(name) || (shared.is_whole && settings.is_dependency) {
                continue;
            }
            // A container that this work tree already has in the project can still be recreated.
            let is_new =
                || !own.iter().any(|it| it.project_name == own_project && it.service == *name);
            let is_in_the_way = |OtherContainer { container, .. }: &&OtherContainer| {
                container.project_name == own_project
                    && (container.service == *name || command.services.is_empty() || is_new())
            };
            if let Some(other) = others.all.iter().find(is_in_the_way) {
                self.hint_own_project(&own_project, command.project.name.is_some());
                return Some(format!(
                    "the work tree {} has containers in the same Compose project, {own_project}, \
                     and Compose commands here would take them over",
                    other.tree.name
                ));
            }
            let has_same_name = |other: &&OtherContainer| {
                settings.container_name.as_ref() == Some(&other.container.name)
            };
            if let Some(other) = others.all.iter().find(has_same_name) {
                project.notes.hint(OtherTreeHint::RemoveContainerName { container: name.clone() });
                return Some(format!(
                    "the `container_name` of {name} is taken by a container of the work tree {}",
                    other.tree.name
                ));
            }
            for &port in &settings.published_ports {
                if let Some(other) = others.on_port(port) {
                    let variable = settings.port_variable(port);
                    return Some(self.container_on(&ServicePort { port, variable }, other));
                }
            }
        }
        for OtherContainer { tree, container } in &shared.containers {
            let (container, tree) = (container.service.clone(), tree.name.clone());
            project.notes.note(OtherTreeNote::SharedContainer { container, tree });
        }
        None
    }

    fn container_on(&self, wanted: &ServicePort, other: &OtherContainer) -> String {
        let OtherContainer { tree: TreeName { name, path }, container } = other;
        let has_container = |status: &ServiceStatus| {
            status.compose.iter().flat_map(|it| &it.containers).any(|it| it.id == container.id)
        };
        let tree = OtherTree { name: name.clone(), root: path.into() };
        if let Some(service) = self.service_in(&tree, &has_container) {
            self.hint_stop(&tree, &service);
        }
        self.hint_other_port(wanted);
        let (port, container) = (wanted.port, &container.service);
        format!("port {port} is held by the container {container} in the work tree {name}")
    }

    fn hint_own_project(&self, name: &str, has_project_option: bool) {
        let (notes, service) = (&self.project.notes, self.launch.service.name.clone());
        if has_project_option {
            notes.hint(OtherTreeHint::RemoveProjectOption { service: service.clone() });
        }
        let own_name = format!("{name}_{}", default_project_name(&self.project.repo().root));
        notes.hint(OtherTreeHint::NameComposeProject { project: name.into(), service, own_name });
    }

    fn hint_other_port(&self, ServicePort { port, variable }: &ServicePort) {
        let (notes, service) = (&self.project.notes, self.launch.service.name.clone());
        let Some(variable) = variable.clone() else {
            let is_compose = self.launch.service.compose().is_some()
                || command_inside(&self.launch.service).is_some();
            return notes.hint(OtherTreeHint::UsePortVariable { service, port: *port, is_compose });
        };
        if let Some(free_port) = self.free_port_above(*port) {
            let variable = variable.clone();
            notes.hint(OtherTreeHint::SetFreePort { service, variable, free_port });
        }
        if !self.project.config.is_local(&variable) {
            notes.hint(OtherTreeHint::MarkPortLocal { variable });
        }
    }

    /// The next port that nothing listens on, that no work tree has, and that no hint has offered.
    fn free_port_above(&self, port: u16) -> Option<u16> {
        let trees = self.project.other_trees().unwrap_or_default();
        let roots = trees.iter().map(|tree| &tree.root).chain([&self.project.repo().root]);
        let mut reserved = self.project.notes.offered_ports();
        for (tree, _) in roots.filter_map(|root| self.project.look_at(root).ok()) {
            let state: State = tree.load_all_files(&Selection::root(), &[]).unwrap_or_default();
            reserved.extend(service_ports(&tree, &state).iter().map(|it| it.port));
            for document in state.documents() {
                for entry in
                    document.entries.iter().filter(|it| is_local_port(&tree.config, &it.key))
                {
                    reserved.extend(numbers_in(document.unexpanded_value(entry).expose()));
                }
            }
        }
        (port.max(1023).checked_add(1)?..=u16::MAX)
            .find(|it| !reserved.contains(it) && is_free_port(*it))
    }
}
