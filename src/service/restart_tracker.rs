//! Remembers, from one edit to the next, which services still need a restart.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::control::ControlOutcome;
use super::edit_restart::{EditPlanner, PlannedRestart};
use super::fetch::{FetchRequest, fetch_for_restarts};
use super::job::Job;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::report::{Report, ReportStatus};
use super::secrets::collect_secrets;
use crate::check::Problem;
use crate::diagnostic::{ServiceHint, TransactionHint};
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection};
use crate::store::{ChangeRecord, State};
use crate::value::Value;

/// One run of each of some services: its name, and when it was started. An entry no longer matches
/// once the user has started the service again.
type Runs = BTreeMap<String, Timestamp>;

struct PendingEdit {
    record: ChangeRecord,
    /// When the files were written.
    time: Timestamp,
}

#[derive(Default)]
pub struct RestartTracker {
    /// The edits that no plan has covered yet.
    edits: Vec<PendingEdit>,
    have_settings_changed: bool,
    /// The services that an edit affected, but that cannot start with the current files.
    blocked_by_error: BTreeSet<String>,
    /// The services that did not become ready. They are tried again after an edit of their values.
    failed: BTreeSet<String>,
    /// The services that kept their old values only because one of the `failed` services failed.
    waiting_for_failed: BTreeSet<String>,
    /// Runs that are down, unhealthy or have unknown values after a restart.
    unreliable_runs: Runs,
    /// Runs that had ended before the tracker was created. An edit does not start them again.
    exited_earlier: Runs,
    /// The services of the last planned restart that were running when it began.
    running_before_restart: BTreeSet<String>,
    /// When the last restart of each service ended.
    restart_ends: BTreeMap<String, Timestamp>,
}

/// What to do about the edits so far.
pub struct RestartPlan {
    pub restart: Option<PlannedRestart>,
    pub not_restarted: Vec<Report>,
}

impl RestartTracker {
    pub fn new(project: &Project) -> Result<Self> {
        let mut exited_earlier = Runs::new();
        for mut record in project.store.service_records()? {
            if record.tree.members().is_empty() {
                exited_earlier.insert(record.name, record.started);
            }
        }
        Ok(Self { exited_earlier, ..Self::default() })
    }

    pub fn add_edit(&mut self, edit: &ChangeRecord, time: Timestamp) {
        let record = ChangeRecord::new(&edit.before, &edit.after, &edit.links);
        self.edits.push(PendingEdit { record, time });
    }

    /// New settings may be the fix for a service that was blocked or has failed.
    pub fn settings_changed(&mut self) {
        self.have_settings_changed |= !self.blocked_by_error.is_empty() || !self.failed.is_empty();
    }

    /// Whether anything has happened since the last plan.
    pub fn has_work(&self) -> bool {
        !self.edits.is_empty() || self.have_settings_changed
    }

    /// Plans the restart for the edits so far. `state` has all config files as they are now.
    pub fn plan(
        &mut self,
        project: &Project,
        selection: &Selection,
        state: &State,
        new_errors: &[Problem],
    ) -> Result<RestartPlan> {
        let planned_after = project.store.newest_audit_id()?;
        let planner = EditPlanner { project, selection, state, new_errors };
        let registry = ServiceRegistry::load(project, selection, state)?;
        let redactor = project.redactor(&collect_secrets(project, selection, &[state]))?;
        let affected = self.take_affected(&planner, &registry);

        let mut jobs = Vec::new();
        let mut errors = Vec::new();
        for status in registry.services.iter().filter(|status| affected.contains(&status.name)) {
            match self.job_for(&planner, status) {
                Ok(job) => jobs.extend(job),
                Err(error) => errors.push((status.name.clone(), error)),
            }
        }
        errors.extend(self.fetch_values(project, state, &mut jobs));
        let mut not_restarted = Vec::new();
        for (name, error) in errors {
            let pid = registry.get(project, &name)?.pid();
            let reason = Some(redactor.text(&Value::new(error.message)));
            not_restarted
                .push(Report { reason, ..Report::new(&name, ReportStatus::NotRestarted, pid) });
        }
        // `restart_ended` takes out the services that did get their restart.
        self.waiting_for_failed.extend(jobs.iter().map(|job| job.name.clone()));
        self.running_before_restart =
            jobs.iter().filter(|job| job.old.is_some()).map(|job| job.name.clone()).collect();
        let restart =
            (!jobs.is_empty()).then_some(PlannedRestart { jobs, redactor, planned_after });
        Ok(RestartPlan { restart, not_restarted })
    }

    /// Removes the jobs whose values cannot be fetched, and returns their names with the errors.
    fn fetch_values(
        &mut self,
        project: &Project,
        state: &State,
        jobs: &mut Vec<Job>,
    ) -> Vec<(String, Error)> {
        let (mut names, mut restarts) = (Vec::new(), Vec::new());
        for Job { name, old, new, .. } in jobs.iter_mut() {
            let Some(new) = new else { continue };
            names.push(name.clone());
            restarts.push((old.as_mut(), FetchRequest::reusing(new)));
        }
        let results = names.into_iter().zip(fetch_for_restarts(project, [state; 2], restarts));
        let errors: Vec<_> = results.filter_map(|(name, it)| Some((name, it.err()?))).collect();
        self.blocked_by_error.extend(errors.iter().map(|(name, _)| name.clone()));
        jobs.retain(|job| errors.iter().all(|(name, _)| *name != job.name));
        errors
    }

    /// The names of the services that may need a restart now.
    fn take_affected(
        &mut self,
        planner: &EditPlanner,
        registry: &ServiceRegistry,
    ) -> BTreeSet<String> {
        let mut affected = std::mem::take(&mut self.blocked_by_error);
        for PendingEdit { record: edit, time } in std::mem::take(&mut self.edits) {
            let versions = [&edit.before, &edit.after].map(|version| {
                let mut state = planner.state.clone();
                for path in edit.before.differing_files(&edit.after) {
                    state.copy_file_from(version, &path);
                }
                state
            });
            for status in &registry.services {
                let last = status.last_launch.as_ref();
                let run = self.run_that_may_have_read(status, time);
                if (last.is_some() || status.was_started_manually())
                    && (run.is_some() || !affected.contains(&status.name))
                    && let Some(service) = status.service()
                    && planner.is_affected(service, last, &versions)
                {
                    affected.insert(status.name.clone());
                    self.unreliable_runs.extend(run.map(|started| (status.name.clone(), started)));
                }
            }
        }
        if std::mem::take(&mut self.have_settings_changed) {
            affected.extend(self.failed.iter().cloned());
        }
        if !affected.is_disjoint(&self.failed) {
            affected.append(&mut self.waiting_for_failed);
        }
        self.failed.retain(|name| !affected.contains(name));
        affected
    }

    /// The start of the service's run, if it reads the files itself and was still starting at `time`.
    /// It may then have the values from that moment, even if a later edit has reverted them.
    fn run_that_may_have_read(&self, status: &ServiceStatus, time: Timestamp) -> Option<Timestamp> {
        let service = &status.last_launch.as_ref()?.service;
        let reads_files =
            !service.inject || !service.files.is_empty() || !service.packages.is_empty();
        let started = status.record.as_ref()?.started;
        let restart_end = *self.restart_ends.get(&status.name)?;
        (reads_files && time.max(started) <= restart_end).then_some(started)
    }

    /// Returns `None` if the service needs no restart. An error says why it cannot have one.
    fn job_for(&mut self, planner: &EditPlanner, status: &ServiceStatus) -> Result<Option<Job>> {
        let notes = &planner.project.notes;
        let name = status.name.clone();
        if status.was_started_manually() {
            notes.hint(TransactionHint::TakeOverService { service: name });
            return Err(Error::new(Kind::Service, "it was started manually"));
        }
        let (Some(record), Some(last), Some(service)) =
            (&status.record, &status.last_launch, status.service())
        else {
            return Ok(None);
        };
        let is_unreliable = self.unreliable_runs.get(&name) == Some(&record.started);
        if !status.is_running && !is_unreliable {
            // The user has stopped an external service with the program that runs it.
            if last.service.external.is_some() {
                return Ok(None);
            }
            if self.exited_earlier.get(&name) == Some(&record.started) {
                notes.hint(ServiceHint::StartExited { service: name });
                return Ok(None);
            }
        }
        let new = planner
            .next_launch(service, last, is_unreliable || !status.is_running)
            .inspect_err(|_| _ = self.blocked_by_error.insert(name.clone()))?;
        let old = status.running_launch().cloned();
        Ok(new.map(|new| Job { name, old, new: Some(new), unrecorded_tree: None }))
    }

    /// Takes note of how a planned restart has ended. The work tree must still be locked.
    pub fn restart_ended(&mut self, project: &Project, outcome: &ControlOutcome) {
        let was_running = std::mem::take(&mut self.running_before_restart);
        let mut last_reports = BTreeMap::new();
        for report in &outcome.services {
            if report.status == ReportStatus::Failed && !report.in_rollback {
                self.failed.insert(report.service.clone());
            }
            last_reports.insert(&report.service, report);
        }
        for (name, report) in last_reports {
            self.restart_ends.insert(name.clone(), Timestamp::now());
            if report.status == ReportStatus::Ready || self.failed.contains(name) {
                self.waiting_for_failed.remove(name);
            }
            // Without a rollback, a service that was running has not been stopped at all.
            let is_unreliable = match report.status {
                ReportStatus::Failed => report.in_rollback || !was_running.contains(name),
                ReportStatus::Restored => report.reason.is_some(),
                _ => false,
            };
            if is_unreliable && let Ok(Some(record)) = project.store.service_record(name) {
                self.unreliable_runs.insert(record.name, record.started);
            }
        }
    }
}
