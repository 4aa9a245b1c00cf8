//! `service start`, `stop` and `restart`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::action::ServiceAction;
use super::dependencies::dependencies;
use super::fetch::{FetchRequest, answers_after_recovery, fetch_for_restarts};
use super::job::{Decision, Job, JobPlanner};
use super::probe::required_port;
use super::registry::ServiceRegistry;
use super::report::{Report, ReportStatus, hint_failed_rollbacks};
use super::rotation::Refreshed;
use super::runner::Runner;
use super::shared_service::leave_to_other_tree;
use super::{logs, secrets};
use crate::diagnostic::ServiceNote;
use crate::error::Result;
use crate::process::listening_sockets;
use crate::project::{Progress, Project, Selection};
use crate::secret::Redactor;
use crate::store::{AuditEntry, Launch, Operation, State, Status};
use crate::value::Value;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ControlOutcome {
    pub status: Status,
    pub services: Vec<Report>,
}

/// Performs `action` on the named services, or on all services if `names` is empty.
pub fn control(
    project: &Project,
    selection: &Selection,
    action: ServiceAction,
    names: &[String],
    progress: &mut dyn Progress,
) -> Result<ControlOutcome> {
    let _session = project.begin_write(progress)?;
    let state = match project.load_all_files(selection, &[]) {
        Ok(state) => state,
        // A service can be stopped even if the config files cannot be read.
        Err(_) if action == ServiceAction::Stop => State::default(),
        Err(error) => return Err(error),
    };
    let registry = ServiceRegistry::load(project, selection, &state)?;
    let port_owners =
        if action == ServiceAction::Start { port_owners(&registry) } else { BTreeMap::new() };

    let refreshed = if action == ServiceAction::RestartStale && project.caller.refresh {
        Refreshed::fetch(project, selection, &state, &registry, names)?
    } else {
        Refreshed::default()
    };

    // Plan all jobs first, so that a broken file is found before any service is stopped.
    let planner = JobPlanner { project, selection, state: &state, action };
    let mut jobs = Vec::new();
    let mut reports = Vec::new();
    for service in planner.select(&registry, names, &refreshed.outdated)? {
        if let Some(found) = service.compose.as_ref().filter(|found| found.shared.is_whole) {
            let is_named = names.contains(&service.name);
            reports.extend(leave_to_other_tree(&planner, found, is_named, progress)?);
            continue;
        }
        match planner.decide(service, progress)? {
            Decision::Run(job) => jobs.push(*job),
            Decision::Skip(report) => reports.push(report),
        }
    }
    fetch_values(project, &state, &registry, refreshed, &mut jobs)?;
    jobs.retain(|job| {
        let conflict = port_conflict(&port_owners, job);
        let has_free_port = conflict.is_none();
        reports.extend(conflict);
        has_free_port
    });

    let redactor = project.redactor(&secrets::collect_secrets(project, selection, &[&state]))?;
    let mut runner = Runner::new(project, &redactor);
    for job in &jobs {
        if let (Some(old), Some(tree)) = (&job.old, &job.unrecorded_tree) {
            project.store.adopt_service(old, tree.clone())?;
        }
    }
    let mut first_error = None;
    if action == ServiceAction::Stop {
        for result in stop_and_remove_records(project, &mut runner, &jobs, progress) {
            match result {
                Ok(report) => reports.push(report),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
    } else {
        reports.extend(start(project, &mut runner, &jobs, progress));
    }

    let is_failure = |report: &Report| {
        matches!(report.status, ReportStatus::Failed | ReportStatus::NotRestarted)
    };
    let failed = runner.interrupted || first_error.is_some() || reports.iter().any(is_failure);
    let status = if failed { Status::Failed } else { Status::Done };
    write_audit_entry(project, action, status, &reports, None)?;
    match first_error {
        Some(error) => Err(error),
        None => Ok(ControlOutcome { status, services: reports }),
    }
}

/// Fetches the values of the launches again, so that a start picks up a rotated secret.
fn fetch_values(
    project: &Project,
    state: &State,
    registry: &ServiceRegistry,
    mut refreshed: Refreshed,
    jobs: &mut [Job],
) -> Result<()> {
    let mut restarts = Vec::new();
    for Job { name, old, new, .. } in jobs {
        let Some(launch) = new else { continue };
        let reusable = match refreshed.answers.remove(name) {
            Some(answers) => answers,
            None => {
                answers_after_recovery(project, registry.get(project, name)?.last_launch.as_ref())?
            }
        };
        restarts.push((old.as_mut(), FetchRequest { launch, reusable }));
    }
    fetch_for_restarts(project, [state; 2], restarts).into_iter().collect()
}

/// Records the action in the audit log, unless the action skipped every service.
pub(super) fn write_audit_entry(
    project: &Project,
    action: ServiceAction,
    status: Status,
    reports: &[Report],
    planned_after: Option<String>,
) -> Result<()> {
    let services: Vec<_> = reports
        .iter()
        .filter(|report| !report.in_rollback)
        .filter(|report| {
            matches!(
                report.status,
                ReportStatus::Ready | ReportStatus::Failed | ReportStatus::Stopped
            )
        })
        .map(|report| report.service.clone())
        .collect();
    if services.is_empty() {
        return Ok(());
    }
    let operation = match action {
        ServiceAction::Start => Operation::ServiceStart,
        ServiceAction::Stop => Operation::ServiceStop,
        ServiceAction::Restart | ServiceAction::RestartStale => Operation::ServiceRestart,
    };
    project.store.append_audit_entry(&AuditEntry {
        status,
        services,
        planned_after,
        ..project.new_audit_entry(operation)?
    })?;
    Ok(())
}

fn stop_and_remove_records(
    project: &Project,
    runner: &mut Runner,
    jobs: &[Job],
    progress: &mut dyn Progress,
) -> Vec<Result<Report>> {
    let names: Vec<_> = jobs.iter().map(|job| job.name.as_str()).collect();
    let remove_record = |(name, result): (String, Result<Report>)| {
        let report = result?;
        project.store.remove_service_record(&name)?;
        Ok(report)
    };
    runner.stop(&names, progress).into_iter().map(remove_record).collect()
}

/// Starts or restarts the services. A service that fails is rolled back to its old launch, or is
/// stopped if it was not running before. The services that depend on it are not started.
pub(super) fn start(
    project: &Project,
    runner: &mut Runner,
    jobs: &[Job],
    progress: &mut dyn Progress,
) -> Vec<Report> {
    let launches: Vec<_> = jobs.iter().filter_map(|job| job.new.as_ref()).collect();
    let required = dependencies(&project.config, jobs.iter().map(|job| job.name.as_str()));
    let mut reports = runner.relaunch(&launches, &|name| required.contains(name), progress);
    let ready_names: BTreeSet<_> = reports
        .iter()
        .filter(|report| report.status == ReportStatus::Ready)
        .map(|report| &report.service)
        .collect();
    let (ready, not_ready): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|job| ready_names.contains(&job.name));
    for job in &ready {
        if job.unrecorded_tree.is_some() && job.new.iter().all(|new| new.containers.is_none()) {
            logs::note_log_location(project, &job.name);
        }
    }

    let mut to_roll_back: Vec<&Launch> = Vec::new();
    let mut to_stop = Vec::new();
    for job in not_ready {
        if runner.has_stopped_or_started(&job.name) {
            match &job.old {
                Some(old) => to_roll_back.push(old),
                None => to_stop.push(job.name.as_str()),
            }
        } else if job.old.is_none() && reports.iter().all(|report| report.service != job.name) {
            project.notes.note(ServiceNote::NotStarted { service: job.name.clone() });
        }
    }
    for (_, result) in runner.stop(&to_stop, progress) {
        if let Err(error) = result {
            project.notes.note(error);
        }
    }
    let mut rollback = runner.roll_back(&to_roll_back, progress);
    // A service that restarted successfully may now use the old port of a service that failed. So
    // if the rollback fails, roll back the successful services too.
    let restarted: Vec<_> = ready.iter().filter_map(|job| job.old.as_ref()).collect();
    if !restarted.is_empty() && rollback.iter().any(|report| report.status == ReportStatus::Failed)
    {
        to_roll_back.extend(restarted);
        rollback = runner.roll_back(&to_roll_back, progress);
    }
    hint_failed_rollbacks(project, &rollback);
    reports.extend(rollback);
    reports
}

/// The name of the running service that listens on each port.
fn port_owners<'a>(registry: &'a ServiceRegistry) -> BTreeMap<u16, &'a str> {
    let mut name_by_pid = BTreeMap::new();
    for service in &registry.services {
        name_by_pid.extend(service.members.iter().map(|pid| (*pid, service.name.as_str())));
    }
    if name_by_pid.is_empty() {
        return BTreeMap::new();
    }
    let sockets = listening_sockets(&Vec::from_iter(name_by_pid.keys().copied()));
    sockets.into_iter().map(|(pid, port)| (port, name_by_pid[&pid])).collect()
}

/// A failure report if another service listens on the port that `job` needs. For example, a task
/// runner may already be running the same app.
fn port_conflict(port_owners: &BTreeMap<u16, &str>, job: &Job) -> Option<Report> {
    let port = required_port(job.new.as_ref()?)?;
    let owner = port_owners.get(&port)?;
    let reason = Value::new(format!("port {port} is already in use by the service {owner}"));
    let reason = Some(Redactor::by_shape().text(&reason));
    Some(Report { reason, ..Report::new(&job.name, ReportStatus::Failed, None) })
}
