//! Works out which running services a change affects.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::discovered::DiscoveredService;
use super::external_owner::{is_running_here, runs_in_other_tree};
use super::health::is_healthy;
use super::launch::plan_launch;
use super::launch_diff::LaunchDiff;
use super::probe::required_port;
use super::report::{Report, ReportStatus};
use crate::config::Service;
use crate::diagnostic::{ServiceHint, ServiceNote};
use crate::error::Result;
use crate::process::{ProcessIndex, ProcessTree, all_listeners};
use crate::project::{Project, Selection};
use crate::store::{AuditItem, Launch, Overrides, State};

/// A running service that needs a restart to get the values of a change.
pub struct AffectedService {
    pub pid: Option<i32>,
    /// How the service runs now. A rollback starts it with this launch again.
    pub old: Launch,
    /// How the service will run after the change.
    pub new: Launch,
    /// The service's processes, if it has no record yet.
    pub tree: Option<ProcessTree>,
    /// The ids of the service's running processes.
    pub(super) members: Vec<i32>,
    pub(super) diff: LaunchDiff,
}

impl AffectedService {
    pub fn name(&self) -> &str {
        &self.new.service.name
    }

    /// Whether `item`, a part of a change, is one of the reasons for the restart. An item that
    /// names neither a file nor a variable affects every service.
    pub fn is_affected_by(&self, item: &AuditItem) -> bool {
        if item.file.is_none() && item.variable.is_none() {
            return true;
        }
        let LaunchDiff { variables, delivery, paths } = &self.diff;
        item.variable
            .as_ref()
            .is_some_and(|name| variables.contains(name) || delivery.contains(name))
            || item
                .file
                .as_ref()
                .is_some_and(|file| paths.contains(file) || paths.contains(&file.parent()))
    }

    /// Whether the service passes its readiness check now, before the change.
    pub fn is_healthy(&self, project: &Project) -> bool {
        is_healthy(project, &self.old, &self.members)
    }
}

/// The recorded, running services whose values the change from `before` to `after` makes outdated.
/// With `include_stale`, also the services whose values were already outdated.
pub fn affected_services(
    project: &Project,
    selection: &Selection,
    before: &State,
    after: &State,
    include_stale: bool,
) -> Result<Vec<AffectedService>> {
    let mut services = Vec::new();
    let process_index = ProcessIndex::lazy();
    for mut record in project.store.service_records()? {
        let members = record.tree.members_in(&process_index);
        let last_launch = project.store.decrypt_launch(&record)?;
        let as_launched = last_launch.as_ref().map(|launch| &launch.service);
        let is_external = as_launched.is_some_and(|service| service.external.is_some());
        if members.is_empty() && !is_external {
            continue;
        }
        // The declaration can be gone, for example after `git clean`, while the service still runs.
        let declared = project.config.services.get(&record.name);
        let Some(service) =
            as_launched.filter(|service| service.is_discovered).or(declared).or(as_launched)
        else {
            project.notes.note(ServiceNote::NoLongerDeclared { service: record.name });
            continue;
        };
        if let Some(effect) = effect_on(
            project,
            selection,
            service,
            last_launch.as_ref(),
            before,
            after,
            include_stale,
        )? && (!is_external || is_running_here(project, &effect.old))
        {
            services.push(AffectedService { pid: members.first().copied(), members, ..effect });
        }
    }
    Ok(services)
}

/// The old and the new launch of `service`, or `None` if the change does not affect it. The caller
/// fills in the processes.
fn effect_on(
    project: &Project,
    selection: &Selection,
    service: &Service,
    last_launch: Option<&Launch>,
    before: &State,
    after: &State,
    include_stale: bool,
) -> Result<Option<AffectedService>> {
    let mut before = Cow::Borrowed(before);
    let mut after = Cow::Borrowed(after);
    // The service may have been started in an environment whose files are not loaded.
    let environment = last_launch.and_then(|launch| launch.environment.as_deref());
    let mut unloaded = project
        .scope_in_environment(&service.dir, Some(service), environment, &after)
        .candidate_files(&project.config);
    unloaded.extend(service.files.iter().cloned());
    unloaded.retain(|path| before.content(path).is_none() && after.content(path).is_none());
    // A state has the files of all services, so it is copied only if there is a file to add.
    unloaded.retain(|path| path.to_path(&project.repo().root).symlink_metadata().is_ok());
    if !unloaded.is_empty() {
        project.load_files(before.to_mut(), &unloaded);
        project.load_files(after.to_mut(), &unloaded);
    }
    if service.compose().is_some() {
        after.to_mut().note_removed_since(&before);
    }

    let without_change = plan_launch(project, selection, service, &before, last_launch).ok();
    let mut new = match plan_launch(project, selection, service, &after, last_launch) {
        Ok(new) => new,
        Err(error) if without_change.is_none() => {
            project.notes.note(ServiceNote::CannotResolveValues {
                service: service.name.clone(),
                cause: error.message,
            });
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let is_changed = without_change
        .as_ref()
        .is_none_or(|launch| LaunchDiff::between(launch, &new).affects(service));
    let Some(old) = last_launch.cloned().or(without_change) else { return Ok(None) };
    let diff = LaunchDiff::between(&old, &new);
    let needs_restart = (is_changed || include_stale) && diff.affects(service);
    if !needs_restart {
        return Ok(None);
    }
    // The comparison used the `${timestamp}` of the last launch. The restart gets the current time.
    if let Some(last_launch) = last_launch {
        let without_time = Launch { time: None, ..last_launch.clone() };
        new = plan_launch(project, selection, service, &after, Some(&without_time))?;
    }
    Ok(Some(AffectedService { pid: None, old, new, tree: None, members: Vec::new(), diff }))
}

/// Checks the declared services that the change affects, but that are neither running with a record
/// nor `discovered`. Call it only when the user has asked for a restart.
///
/// An external service whose `status` command succeeds is added to `to_restart`. A dry run passes
/// `None`, and then no command is run. If an unknown process uses a service's port, the service
/// cannot be restarted and must not count as stopped, so a report is returned for it.
pub fn check_unrecorded_services(
    project: &Project,
    selection: &Selection,
    [before, after]: [&State; 2],
    discovered: &[(DiscoveredService, AffectedService)],
    mut to_restart: Option<&mut Vec<AffectedService>>,
) -> Result<Vec<Report>> {
    let running = running_pids(project)?;
    // The processes of discovered services are not unknown: a discovered task runner may be
    // running a declared service as one of its apps.
    let unknown_pid_by_port = LazyCell::new(|| {
        let trees = running.values().chain(discovered.iter().map(|(server, _)| &server.members));
        let known: BTreeSet<_> = trees.flatten().collect();
        let others = all_listeners().into_iter().rev().filter(|(pid, _)| !known.contains(pid));
        others.map(|(pid, port)| (port, pid)).collect::<BTreeMap<_, _>>()
    });
    let mut reports = Vec::new();
    for service in project.config.services.values() {
        let name = &service.name;
        if running.contains_key(name)
            || service.compose().is_some()
            || discovered.iter().any(|(server, _)| server.service.name == *name)
        {
            continue;
        }
        let is_unrecorded_external =
            service.external.is_some() && project.store.service_record(name)?.is_none();
        let Ok(Some(effect)) = effect_on(project, selection, service, None, before, after, false)
        else {
            continue;
        };
        if let Some(to_restart) = &mut to_restart
            && is_unrecorded_external
            && is_running_here(project, &effect.old)
        {
            to_restart.push(AffectedService { tree: Some(ProcessTree::empty()), ..effect });
        } else if let Some(port) = required_port(&effect.old)
            && let Some(&pid) = unknown_pid_by_port.get(&port)
            && !runs_in_other_tree(project, pid)
        {
            project.notes.note(ServiceNote::PortUsedByOtherProcess {
                service: name.clone(),
                port,
                pid,
            });
            project.notes.hint(ServiceHint::FreePortAndStart { service: name.clone() });
            reports.push(Report::new(name, ReportStatus::NotRestarted, Some(pid)));
        }
    }
    Ok(reports)
}

/// Adds a hint for each recorded service that has exited, unless its name is in `discovered`. A
/// change does not start such a service, so a change that fixes a crash would seem not to work.
pub fn hint_exited_services(project: &Project, discovered: &[&str]) -> Result<()> {
    let process_index = ProcessIndex::lazy();
    for mut record in project.store.service_records()? {
        if !record.tree.is_empty()
            && record.tree.members_in(&process_index).is_empty()
            && !discovered.contains(&&*record.name)
        {
            project.notes.hint(ServiceHint::StartExited { service: record.name });
        }
    }
    Ok(())
}

/// The process ids of each recorded service that is running, by service name.
fn running_pids(project: &Project) -> Result<BTreeMap<String, Vec<i32>>> {
    let records = project.store.service_records()?.into_iter();
    let process_index = ProcessIndex::lazy();
    let members = records.map(|mut record| (record.name, record.tree.members_in(&process_index)));
    Ok(members.filter(|(_, members)| !members.is_empty()).collect())
}

/// The variables that each running service got from the layers at its launch, by service name.
/// Fetched values are left out, because the result goes into snapshots.
pub fn launched_variables(project: &Project) -> Result<BTreeMap<String, Overrides>> {
    let mut variables = BTreeMap::new();
    let process_index = ProcessIndex::lazy();
    for mut record in project.store.service_records()? {
        if !record.tree.members_in(&process_index).is_empty()
            && let Some(launch) = project.store.decrypt_launch(&record)?
        {
            let Launch { variables: mut own, fetched, .. } = launch;
            own.retain(|name, _| !fetched.variables.contains_key(name));
            variables.insert(record.name, own);
        }
    }
    Ok(variables)
}
