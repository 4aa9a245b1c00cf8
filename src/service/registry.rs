//! The list of all services: declared, recorded from an earlier start, or discovered.

use std::collections::{BTreeMap, BTreeSet};

use super::containers::{ComposeService, LOOK_TIMEOUT, find_compose_services};
use super::discover::discover;
use super::discovered::{DiscoveredService, missing_variables};
use super::external_owner::is_running_here;
use super::launch::plan_launch;
use super::launch_diff::LaunchDiff;
use crate::compose::EngineContainer;
use crate::config::{Service, is_valid_name};
use crate::diagnostic::ServiceHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::process::ProcessIndex;
use crate::project::{Project, Selection};
use crate::store::{Launch, ServiceRecord, State};

pub struct ServiceRegistry<'a> {
    /// Sorted by name.
    pub services: Vec<ServiceStatus<'a>>,
}

/// Everything that is known about the service with one name.
pub struct ServiceStatus<'a> {
    pub name: String,
    pub declared: Option<&'a Service>,
    pub record: Option<ServiceRecord>,
    /// How git env last started the service.
    pub last_launch: Option<Launch>,
    pub discovered: Option<DiscoveredService>,
    /// Set if Compose runs the service, and the engine has said which of its containers run.
    pub compose: Option<ComposeService>,
    /// The process ids, oldest first. This can be empty for a running external service.
    pub members: Vec<i32>,
    pub is_running: bool,
}

impl<'a> ServiceRegistry<'a> {
    /// Finds all services, and checks which of them are running.
    ///
    /// A `status` command is run only for a service that git env started, and is taken from the
    /// service's record. So a command that only the repository supplies is never run.
    pub fn load(project: &'a Project, selection: &'a Selection, state: &State) -> Result<Self> {
        let found = find_compose_services(project, selection, state, LOOK_TIMEOUT)?;
        Self::with_containers(project, selection, state, found.services, true)
    }

    /// Like `load`, but runs no `status` command. A service that needs one counts as not running.
    pub fn load_without_commands(
        project: &'a Project,
        selection: &'a Selection,
        state: &State,
    ) -> Result<Self> {
        let found = find_compose_services(project, selection, state, LOOK_TIMEOUT)?;
        Self::with_containers(project, selection, state, found.services, false)
    }

    fn with_containers(
        project: &'a Project,
        selection: &'a Selection,
        state: &State,
        mut all_compose: Vec<ComposeService>,
        runs_status: bool,
    ) -> Result<Self> {
        let records = project.store.service_records()?;
        let mut records: BTreeMap<_, _> =
            records.into_iter().map(|record| (record.name.clone(), record)).collect();
        let mut all_discovered = discover(project, selection, state)?;
        let mut names: BTreeSet<_> =
            records.keys().filter(|name| is_valid_name(name)).cloned().collect();
        names.extend(all_discovered.iter().map(|server| server.service.name.clone()));
        names.extend(all_compose.iter().map(|found| found.service.name.clone()));
        names.extend(project.config.services.keys().cloned());

        let process_index = ProcessIndex::lazy();
        let mut services = Vec::new();
        for name in names {
            let mut record = records.remove(&name);
            let discovered =
                all_discovered.extract_if(.., |server| server.service.name == name).next();
            let mut last_launch = None;
            let mut members = Vec::new();
            if let Some(record) = &mut record {
                last_launch = project.store.decrypt_launch(record)?;
                members = record.tree.members_in(&process_index);
            }
            if let Some(discovered) = &discovered {
                members.clone_from(&discovered.members);
            }
            let compose = all_compose.extract_if(.., |found| found.service.name == name).next();
            let is_running = !members.is_empty()
                || compose.as_ref().is_some_and(|found| !found.containers.is_empty())
                || last_launch
                    .as_ref()
                    .filter(|launch| runs_status && launch.service.compose().is_none())
                    .is_some_and(|launch| is_running_here(project, launch));
            let declared = project.config.services.get(&name);
            services.push(ServiceStatus {
                name,
                declared,
                record,
                last_launch,
                discovered,
                compose,
                members,
                is_running,
            });
        }
        Ok(Self { services })
    }

    /// The service with this name. The error for an unknown name lists the available services.
    pub fn get(&self, project: &Project, name: &str) -> Result<&ServiceStatus<'a>> {
        if let Some(status) = self.services.iter().find(|status| status.name == name) {
            return Ok(status);
        }
        let error = project
            .config
            .service(name)
            .err()
            .unwrap_or_else(|| Error::new(Kind::UnknownService, name));
        // The hint of that error lists only the declared services.
        if self.services.iter().all(|status| status.declared.is_some()) {
            return Err(error);
        }
        let names = self.services.iter().map(|status| status.name.as_str());
        let hint =
            ServiceHint::AvailableServices { names: names.clone().map(str::to_owned).collect() };
        Err(error.hint(hint).suggest(name, names))
    }

    /// The named service or, without a name, the only service for which `is_candidate` is true. If
    /// there is no such service, the error has the message `no_candidate_message`.
    pub fn named_or_only(
        &self,
        project: &Project,
        name: Option<&str>,
        is_candidate: impl Fn(&ServiceStatus) -> bool,
        no_candidate_message: &str,
    ) -> Result<&ServiceStatus<'a>> {
        if let Some(name) = name {
            return self.get(project, name);
        }
        let candidates: Vec<_> =
            self.services.iter().filter(|status| is_candidate(status)).collect();
        match candidates[..] {
            [only] => Ok(only),
            [] => Err(Error::new(Kind::UnknownService, no_candidate_message)
                .hint(ServiceHint::ListServices)),
            _ => {
                let names = comma_list(candidates.iter().map(|status| &status.name));
                Err(Error::new(
                    Kind::Usage,
                    format!("there are several services, so name one of them: {names}"),
                ))
            }
        }
    }

    pub fn was_started_manually(&self, name: &str) -> bool {
        self.services.iter().any(|status| status.name == name && status.was_started_manually())
    }
}

impl ServiceStatus<'_> {
    /// Whether git env did not start the service, and has no declared commands to control it.
    pub fn was_started_manually(&self) -> bool {
        self.discovered.as_ref().is_some_and(|server| server.service.external.is_none())
            || self.compose.as_ref().is_some_and(|found| found.was_started_manually)
    }

    pub fn pid(&self) -> Option<i32> {
        self.members.first().copied()
    }

    /// The last launch, if the service is still running.
    pub fn running_launch(&self) -> Option<&Launch> {
        if self.is_running { self.last_launch.as_ref() } else { None }
    }

    /// The settings of the service. For a service that was started manually, the settings that it
    /// runs with take precedence over its declaration.
    pub fn service(&self) -> Option<&Service> {
        if let Some(discovered) = &self.discovered {
            return Some(&discovered.service);
        }
        if let Some(found) = &self.compose {
            return Some(&found.service);
        }
        match self.running_launch() {
            Some(launch) if launch.service.is_discovered => Some(&launch.service),
            _ => self.declared.or(self.last_launch.as_ref().map(|launch| &launch.service)),
        }
    }

    /// The variables that the running service can only have if they are in its environment.
    pub fn variables_to_pass(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
    ) -> BTreeSet<String> {
        let names = match (&self.discovered, self.running_launch(), self.service()) {
            (Some(server), ..) => {
                server.launch(project, state).map(|launch| missing_variables(&launch))
            }
            (None, Some(last), Some(service)) => {
                plan_launch(project, selection, service, state, Some(last)).map(|launch| {
                    launch
                        .always_passed
                        .into_iter()
                        .filter_map(|(name, value)| value.map(|_| name))
                        .collect()
                })
            }
            _ => return BTreeSet::new(),
        };
        names.unwrap_or_default()
    }

    /// Whether the service runs with values that differ from the values in the config files.
    pub fn is_stale(&self, project: &Project, selection: &Selection, state: &State) -> bool {
        if let Some(found) = self.compose.as_ref().filter(|found| !found.containers.is_empty())
            && let Ok(wanted) = found.plan(project, selection, state)
            // Containers cannot be compared with values that have not been fetched.
            && wanted.fetched.is_complete()
        {
            // The record says nothing about containers that the user has created since.
            let is_newer = |container: &EngineContainer| {
                container.started > self.record.as_ref().map(|record| record.started)
            };
            if found.is_outdated(&wanted) || found.containers.iter().all(is_newer) {
                return found.is_outdated(&wanted);
            }
        }
        if let Some(launch) = self.running_launch()
            && (self.discovered.is_none() || launch.service.external.is_some())
            && let Some(service) = self.service()
        {
            let service = if service.external.is_some() { &launch.service } else { service };
            let wanted = plan_launch(project, selection, service, state, Some(launch));
            return wanted
                .is_ok_and(|wanted| LaunchDiff::between(launch, &wanted).affects(service));
        }
        self.discovered.as_ref().is_some_and(|server| server.is_stale(project, selection, state))
    }
}

/// The settings of the named service, whether it is declared, recorded or discovered.
pub fn find_service(project: &Project, selection: &Selection, name: &str) -> Result<Service> {
    if let Some(declared) = project.config.services.get(name) {
        return Ok(declared.clone());
    }
    let state = project.load_all_files(selection, &[])?;
    // Commands such as `get` and `run` come here, and they never wait for a container engine.
    let registry = ServiceRegistry::with_containers(project, selection, &state, Vec::new(), true)?;
    match registry.get(project, name)?.service() {
        Some(service) => Ok(service.clone()),
        None => project.config.service(name).cloned(),
    }
}

/// Narrows `selection` to the directory and the files of the named service, if there is a name.
pub fn select_service(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
) -> Result<Selection> {
    match name {
        Some(name) => Ok(selection.for_service(find_service(project, selection, name)?)),
        None => Ok(selection.clone()),
    }
}
