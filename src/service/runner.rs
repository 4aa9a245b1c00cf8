//! Stops and starts services in dependency order. Services that do not depend on each other form
//! a wave, and the services of a wave are handled in parallel.

use std::collections::BTreeMap;
use std::time::Duration;

use super::containers::{
    ComposeInvocation, ENGINE_TIMEOUT, OtherContainers, check_same_project, split_by_dependencies,
};
use super::dependencies::waves;
use super::external_owner::{check_stop_command, is_running_here, tree_that_answers};
use super::parallel::map_in_parallel;
use super::port_conflicts::check_other_trees;
use super::prepare::{log_setup, prepare_launches};
use super::probe::Probe;
use super::report::{Report, ReportStatus};
use super::secrets::add_fetched;
use super::start_wave::Wave;
use super::stop::{PreviousRun, StopJob, StopOutcome};
use crate::config::Service;
use crate::diagnostic::{OtherTreeNote, ServiceNote};
use crate::error::{Error, Kind, Result};
use crate::process::{InterruptGuard, ProcessTree};
use crate::project::{Progress, Project};
use crate::secret::{Redactor, Secrets};
use crate::store::{Launch, ServiceRecord};
use crate::value::Value;

/// Stops and starts services. The caller must hold the work tree's lock.
pub struct Runner<'a> {
    project: &'a Project,
    redactor: &'a Redactor,
    interrupt: InterruptGuard,
    /// The caller's override of each service's timeout. It does not apply to a rollback.
    ready_timeout: Option<Duration>,
    /// Whether the user pressed Ctrl-C during a wait.
    pub interrupted: bool,
    is_rolling_back: bool,
    /// The previous run of each service that this runner has stopped or started.
    previous_runs: BTreeMap<String, PreviousRun>,
}

impl<'a> Runner<'a> {
    /// While the runner exists, Ctrl-C fails the current wait instead of ending the program.
    pub fn new(project: &'a Project, redactor: &'a Redactor) -> Self {
        Self {
            project,
            redactor,
            interrupt: InterruptGuard::catch(),
            ready_timeout: project.caller.ready_timeout,
            interrupted: false,
            is_rolling_back: false,
            previous_runs: BTreeMap::new(),
        }
    }

    /// Whether this runner has stopped the service, or has tried to start it.
    pub fn has_stopped_or_started(&self, name: &str) -> bool {
        self.previous_runs.contains_key(name)
    }

    /// Stops the named services, each before the services that it depends on. Their records are
    /// kept. Returns each name with its result.
    pub(super) fn stop(
        &mut self,
        names: &[&str],
        progress: &mut dyn Progress,
    ) -> Vec<(String, Result<Report>)> {
        let mut stopped = Vec::new();
        let outcomes = self.stop_in_waves(names, &mut stopped, progress);
        self.note_detached_processes(&stopped);
        outcomes
    }

    /// Adds the records of the services that were running to `stopped`.
    fn stop_in_waves(
        &mut self,
        names: &[&str],
        stopped: &mut Vec<ServiceRecord>,
        progress: &mut dyn Progress,
    ) -> Vec<(String, Result<Report>)> {
        let mut outcomes = Vec::new();
        for wave in
            waves(&self.project.config, names.iter().copied(), |name| name).into_iter().rev()
        {
            let mut jobs = Vec::new();
            for name in wave {
                match self.load_stop_job(name) {
                    Ok(Some(job)) => jobs.push(job),
                    Ok(None) => {
                        let report = Report::new(name, ReportStatus::NotRunning, None);
                        outcomes.push((name.to_owned(), Ok(report)));
                    }
                    Err(error) => outcomes.push((name.to_owned(), Err(error))),
                }
            }
            for job in &jobs {
                progress.step(&format!("stopping {}", job.record.name));
            }
            let root = &self.project.repo().root;
            let results = map_in_parallel(&mut jobs, progress, |job| job.run(root));
            for (StopJob { record, .. }, result) in jobs.into_iter().zip(results) {
                let report = self.finish_stop(&record, result);
                if report.as_ref().is_ok_and(|report| report.status == ReportStatus::Stopped) {
                    stopped.push(record.clone());
                }
                outcomes.push((record.name, report));
            }
        }
        outcomes
    }

    /// Returns `None` if the service has no record.
    fn load_stop_job(&self, name: &str) -> Result<Option<StopJob>> {
        let store = &self.project.store;
        let Some(record) = store.service_record(name)? else { return Ok(None) };
        let mut launch = store.decrypt_launch(&record)?;
        if let Some(tree) = launch.as_ref().and_then(|it| tree_that_answers(self.project, it)) {
            self.project
                .notes
                .note(OtherTreeNote::StopCommandNotRun { service: name.into(), tree });
            launch = None;
        }
        let mut others = OtherContainers::default();
        if let Some(launch) = &launch {
            check_stop_command(self.project, launch)?;
            if launch.service.compose().is_some() {
                others = OtherContainers::find(self.project, &launch.inherited, ENGINE_TIMEOUT);
            }
        }
        let external = launch.as_ref().filter(|launch| launch.service.external.is_some());
        let log = external
            .and_then(|launch| log_setup(self.project, self.redactor.secrets(), launch).ok());
        Ok(Some(StopJob { record, launch, log, others }))
    }

    /// Reports the processes that still run because they detached from the `stopped` services.
    fn note_detached_processes(&self, stopped: &[ServiceRecord]) {
        let trees: Vec<_> = stopped.iter().map(|record| &record.tree).collect();
        for (record, pids) in stopped.iter().zip(ProcessTree::find_escaped(&trees)) {
            if !pids.is_empty() {
                self.project
                    .notes
                    .note(ServiceNote::DetachedProcesses { service: record.name.clone(), pids });
            }
        }
    }

    /// Builds the report, and remembers the service's run for its next start.
    fn finish_stop(
        &mut self,
        record: &ServiceRecord,
        result: Result<StopOutcome>,
    ) -> Result<Report> {
        let name = &record.name;
        let StopOutcome { mut previous, was_killed } = result
            .map_err(|error| Error { message: format!("cannot stop {name}: {error}"), ..error })?;
        if !previous.was_running {
            return Ok(Report::new(name, ReportStatus::NotRunning, None));
        }
        if was_killed {
            self.project
                .notes
                .note(ServiceNote::Killed { service: name.clone(), timeout: record.stop_timeout });
        }
        let report = Report::new(name, ReportStatus::Stopped, previous.pid);
        // After a failed start, the ports to wait for are still the ports of the last good run.
        if let Some(earlier) = self.previous_runs.remove(name)
            && !earlier.ports.is_empty()
        {
            previous.ports = earlier.ports;
            previous.task_runner_ports = earlier.task_runner_ports;
        }
        self.previous_runs.insert(name.clone(), previous);
        Ok(report)
    }

    /// Restarts services with the `launches` that they had before a failed change or restart.
    pub fn roll_back(&mut self, launches: &[&Launch], progress: &mut dyn Progress) -> Vec<Report> {
        self.ready_timeout = None;
        let was_interrupted = std::mem::take(&mut self.interrupted);
        self.is_rolling_back = true;
        let mut reports = self.relaunch(launches, &|_| false, progress);
        self.is_rolling_back = false;
        self.interrupted |= was_interrupted;
        // After a second Ctrl-C, some services were never tried.
        for name in launches.iter().map(|launch| &launch.service.name) {
            if reports.iter().all(|report| report.service != *name) {
                reports.push(self.failure_report(
                    name,
                    "the rollback was interrupted before this service was started",
                ));
            }
        }
        for report in &mut reports {
            report.in_rollback = true;
            if report.status == ReportStatus::Ready {
                report.status = ReportStatus::Restored;
            }
        }
        reports
    }

    /// Stops the services and starts them with `launches`. All are stopped first, because a service
    /// may take over the port of another.
    ///
    /// A service that fails its readiness check is left running. If `is_required` is true for that
    /// service, or the user presses Ctrl-C, the remaining services are not started or waited for.
    pub fn relaunch(
        &mut self,
        launches: &[&Launch],
        is_required: &(dyn Fn(&str) -> bool + Sync),
        progress: &mut dyn Progress,
    ) -> Vec<Report> {
        let mut errors = BTreeMap::new();
        let mut valid = Vec::new();
        let mut from_compose = Secrets::default();
        for launch in launches {
            match self.validate(launch) {
                Ok(secrets) => {
                    from_compose.add(&secrets);
                    valid.push(*launch);
                }
                Err(error) => _ = errors.insert(launch.service.name.clone(), error),
            }
        }
        let mut prepared = BTreeMap::new();
        let mut to_stop = Vec::new();
        let results =
            prepare_launches(self.project, self.redactor, &valid, &from_compose, progress);
        for (Launch { service, .. }, result) in valid.into_iter().zip(results) {
            match result {
                Ok(launch) => {
                    prepared.insert(&service.name, launch);
                    if self.needs_stop_before_start(service) {
                        to_stop.push(service.name.as_str());
                    }
                }
                Err(error) => _ = errors.insert(service.name.clone(), error),
            }
        }
        // The caller will give up, so no service is stopped for nothing.
        if errors.keys().any(|name| is_required(name)) {
            return errors
                .iter()
                .map(|(name, it)| self.failure_report(name, &it.message))
                .collect();
        }
        let mut stopped = Vec::new();
        for (name, outcome) in self.stop_in_waves(&to_stop, &mut stopped, progress) {
            if let Err(error) = outcome {
                errors.insert(name, error);
            }
        }

        let mut reports = Vec::new();
        for wave in
            waves(&self.project.config, launches.iter().copied(), |launch| &launch.service.name)
                .into_iter()
                .flat_map(split_by_dependencies)
        {
            let mut startable = Vec::new();
            for launch in wave {
                let name = &launch.service.name;
                match errors.get(name) {
                    Some(error) => reports.push(self.failure_report(name, &error.message)),
                    None => startable.extend(prepared.remove(name)),
                }
            }
            let is_fatal = |report: &Report| {
                report.status == ReportStatus::Failed && is_required(&report.service)
            };
            if self.interrupted || reports.iter().any(is_fatal) {
                break;
            }
            let mut wave = Wave::new(self.project, self.ready_timeout);
            for prepared in startable {
                let previous = self.take_previous_run(prepared.launch());
                wave.add(prepared, previous);
            }
            self.interrupted |= wave.start(&self.interrupt, is_required, progress);
            reports.extend(wave.into_reports());
        }
        // This searches all processes, so it waits until the services are up again.
        self.note_detached_processes(&stopped);
        reports
    }

    fn failure_report(&self, name: &str, reason: &str) -> Report {
        let reason = Some(self.redactor.text(&Value::new(reason)));
        Report { reason, ..Report::new(name, ReportStatus::Failed, None) }
    }

    /// Finds the errors that can be detected before the old process is stopped. Returns the secrets
    /// that Compose has resolved for the launch.
    pub fn validate(&self, launch: &Launch) -> Result<Secrets> {
        let dir = &launch.service.dir;
        if !dir.to_path(&self.project.repo().root).is_dir() {
            return Err(Error::new(
                Kind::Service,
                format!("the service directory {dir} does not exist"),
            ));
        }
        check_same_project(&self.project.store, launch, &self.project.repo().root)?;
        let secrets = self.check_compose(launch)?;
        Probe::for_launch(launch)?;
        // A service that ran beside the other work trees before must get its chance to run again.
        if !self.is_rolling_back {
            check_other_trees(self.project, launch)?;
        }
        Ok(secrets)
    }

    fn check_compose(&self, launch: &Launch) -> Result<Secrets> {
        if launch.containers.is_none() || launch.fetched.answers.is_empty() {
            return ComposeInvocation::check(self.project, launch, self.redactor);
        }
        // An error of Compose can quote a value that was fetched after the redactor was made.
        let mut secrets = self.redactor.secrets().clone();
        add_fetched(&mut secrets, &self.project.classifier, launch);
        ComposeInvocation::check(self.project, launch, &self.project.redactor(&secrets)?)
    }

    /// An external service with a `restart` command needs no stop, unless git env started its
    /// processes directly under an earlier declaration.
    fn needs_stop_before_start(&self, service: &Service) -> bool {
        if !has_restart_command(service) {
            return true;
        }
        let record = self.project.store.service_record(&service.name);
        matches!(record, Ok(Some(record)) if !record.tree.is_empty())
    }

    /// What the next start of the service must know about its last run.
    fn take_previous_run(&mut self, launch: &Launch) -> PreviousRun {
        let service = &launch.service;
        let last_run = self.previous_runs.entry(service.name.clone()).or_default();
        last_run.was_running |=
            has_restart_command(service) && is_running_here(self.project, launch);
        // The old pid and the time to stop belong in one report only, so they are moved out.
        PreviousRun {
            pid: last_run.pid.take(),
            time_to_stop: std::mem::take(&mut last_run.time_to_stop),
            ..last_run.clone()
        }
    }
}

fn has_restart_command(service: &Service) -> bool {
    service.external.as_ref().is_some_and(|external| external.restart.is_some())
        || service.compose().is_some()
}
