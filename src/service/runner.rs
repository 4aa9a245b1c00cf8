//! Stops and starts services in dependency order. Services that do not depend on each other form
//! a wave, and the services of a wave are handled in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use super::commands::{IsCancelled, StepResult, is_running_externally};
use super::dependencies::waves;
use super::launch::process_environment;
use super::probe::Probe;
use super::readiness::ReadinessWait;
use super::report::{Report, ReportStatus};
use super::start_job::StartJob;
use super::stop::{PreviousRun, StopJob, StopOutcome};
use super::{log_file, secrets};
use crate::config::Service;
use crate::diagnostic::ServiceNote;
use crate::error::{Error, Kind, Result};
use crate::process::{InterruptGuard, ProcessTree, spawn_detached};
use crate::project::{Progress, Project};
use crate::secret::{Redacted, Redactor, Secrets};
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
        let mut outcomes = Vec::new();
        let mut stopped = Vec::new();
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
            let results = map_in_parallel(&mut jobs, |job| job.run(root));
            for (StopJob { record, .. }, result) in jobs.into_iter().zip(results) {
                let report = self.finish_stop(&record, result);
                if report.as_ref().is_ok_and(|report| report.status == ReportStatus::Stopped) {
                    stopped.push(record.clone());
                }
                outcomes.push((record.name, report));
            }
        }
        self.note_detached_processes(&stopped);
        outcomes
    }

    /// Returns `None` if the service has no record.
    fn load_stop_job(&self, name: &str) -> Result<Option<StopJob>> {
        let store = &self.project.store;
        let Some(record) = store.service_record(name)? else { return Ok(None) };
        let launch = store.decrypt_launch(&record)?;
        Ok(Some(StopJob { record, launch, log: store.log_path(name) }))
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
        }
        self.previous_runs.insert(name.clone(), previous);
        Ok(report)
    }

    /// Restarts services with the `launches` that they had before a failed change or restart.
    pub fn roll_back(&mut self, launches: &[&Launch], progress: &mut dyn Progress) -> Vec<Report> {
        self.ready_timeout = None;
        let was_interrupted = std::mem::take(&mut self.interrupted);
        let mut reports = self.relaunch(launches, &|_| false, progress);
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
        let mut to_stop = Vec::new();
        for launch in launches {
            let service = &launch.service;
            if let Err(error) = self.validate(launch) {
                errors.insert(service.name.clone(), error);
            } else if self.needs_stop_before_start(service) {
                to_stop.push(service.name.as_str());
            }
        }
        for (name, outcome) in self.stop(&to_stop, progress) {
            if let Err(error) = outcome {
                errors.insert(name, error);
            }
        }

        let mut reports = Vec::new();
        for wave in
            waves(&self.project.config, launches.iter().copied(), |launch| &launch.service.name)
        {
            let mut startable = Vec::new();
            for launch in wave {
                let name = &launch.service.name;
                match errors.get(name) {
                    Some(error) => reports.push(self.failure_report(name, &error.message)),
                    None => startable.push(launch),
                }
            }
            let is_fatal = |report: &Report| {
                report.status == ReportStatus::Failed && is_required(&report.service)
            };
            if self.interrupted || reports.iter().any(is_fatal) {
                break;
            }
            reports.extend(self.start_wave(&startable, is_required, progress));
        }
        reports
    }

    fn failure_report(&self, name: &str, reason: &str) -> Report {
        let reason = Some(self.redactor.text(&Value::new(reason)));
        Report { reason, ..Report::new(name, ReportStatus::Failed, None) }
    }

    /// Finds the errors that can be detected before the old process is stopped.
    pub fn validate(&self, launch: &Launch) -> Result<()> {
        let dir = &launch.service.dir;
        if !dir.to_path(&self.project.repo().root).is_dir() {
            return Err(Error::new(
                Kind::Service,
                format!("the service directory {dir} does not exist"),
            ));
        }
        Probe::for_launch(launch).map(drop)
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

    /// Starts the services of one wave together, and waits until each is ready or has failed.
    fn start_wave(
        &mut self,
        wave: &[&Launch],
        is_required: &(dyn Fn(&str) -> bool + Sync),
        progress: &mut dyn Progress,
    ) -> Vec<Report> {
        let began = Instant::now();
        let interrupted = AtomicBool::new(false);
        let required_failed = AtomicBool::new(false);
        let secrets_saved = self.remember_secrets(wave);
        let mut jobs: Vec<_> =
            wave.iter().map(|launch| self.new_start_job(launch, secrets_saved.clone())).collect();
        let interrupt = &self.interrupt;
        let is_cancelled = || {
            interrupted.fetch_or(interrupt.take(), Ordering::SeqCst);
            interrupted.load(Ordering::SeqCst) || required_failed.load(Ordering::SeqCst)
        };
        let run_step = |job: &mut StartJob, step: fn(&mut StartJob, IsCancelled) -> StepResult| {
            if job.outcome.is_ok() {
                job.outcome = step(job, &is_cancelled);
            }
            job.elapsed = began.elapsed();
            if job.outcome.is_err() && !job.failed_itself {
                let another_failed_first =
                    required_failed.fetch_or(is_required(job.name()), Ordering::SeqCst);
                job.was_cancelled |= another_failed_first;
                job.failed_itself = !job.was_cancelled;
            }
        };
        // These commands run one at a time: in a monorepo, two may install into the same directory.
        for job in &mut jobs {
            if job.readiness.launch.service.before_start.is_some() {
                progress.step(&format!("running the before_start command of {}", job.name()));
                run_step(job, |job, is_cancelled| job.run_before_start(is_cancelled));
            }
        }
        for job in &jobs {
            progress.step(&format!("waiting for {} to be ready", job.name()));
        }
        map_in_parallel(&mut jobs, |job| {
            run_step(job, |job, is_cancelled| job.mark_log_and_start_external(is_cancelled))
        });
        for job in &mut jobs {
            if job.outcome.is_ok() && !is_cancelled() {
                job.outcome = self.spawn_and_record(job).map_err(|error| Value::new(error.message));
            }
        }
        map_in_parallel(&mut jobs, |job| {
            run_step(job, |job, is_cancelled| job.wait_until_ready(is_cancelled))
        });
        self.interrupted |= interrupted.load(Ordering::SeqCst);
        jobs.into_iter().filter_map(|job| self.finish_start(job)).collect()
    }

    /// If `secrets_saved` is an error, the job fails at once: its log could not be redacted later.
    fn new_start_job<'l>(&mut self, launch: &'l Launch, secrets_saved: Result<()>) -> StartJob<'l> {
        let root = &self.project.repo().root;
        let service = &launch.service;
        let last_run = self.previous_runs.entry(service.name.clone()).or_default();
        last_run.was_running |= has_restart_command(service) && is_running_externally(launch, root);
        // The old pid and the time to stop belong in one report only, so they are moved out.
        let previous = PreviousRun {
            pid: last_run.pid.take(),
            time_to_stop: std::mem::take(&mut last_run.time_to_stop),
            ..last_run.clone()
        };
        let log_start =
            secrets_saved.and_then(|()| log_file::prepare_for_run(self.project, &service.name));
        let readiness = ReadinessWait {
            launch,
            timeout: self.ready_timeout.unwrap_or(service.ready.timeout),
            directory: service.dir.to_path(root),
            log: self.project.store.log_path(&service.name),
            search_from: 0,
            previous_ports: previous.ports.clone(),
            lost_ports: BTreeSet::new(),
            process: None,
        };
        StartJob {
            readiness,
            previous,
            log_start: log_start.as_ref().ok().copied(),
            record: None,
            outcome: log_start.map(drop).map_err(|error| Value::new(error.message)),
            elapsed: Duration::ZERO,
            failed_itself: false,
            was_cancelled: false,
        }
    }

    /// Adds the secrets of `launches` to the store's index. A service can print any of its values
    /// to its log, and the log can be read long after the config files have changed.
    fn remember_secrets(&self, launches: &[&Launch]) -> Result<()> {
        let classifier = &self.project.classifier;
        let mut from_files = Secrets::default();
        let variables: BTreeSet<_> = launches.iter().flat_map(|launch| &launch.variables).collect();
        for (name, value) in variables {
            from_files.collect_from_value(classifier, name, &value.clone().unwrap_or_default());
        }
        let mut inherited = Secrets::default();
        for variables in BTreeSet::from_iter(launches.iter().map(|launch| &launch.inherited)) {
            secrets::add_inherited(&mut inherited, classifier, variables);
        }
        self.project.store.remember_service_secrets(&from_files, &inherited)
    }

    /// Spawns the service's process, unless the service is external, and writes its record.
    fn spawn_and_record(&self, job: &mut StartJob) -> Result<()> {
        let store = &self.project.store;
        let readiness = &mut job.readiness;
        let service = &readiness.launch.service;
        let mut tree = ProcessTree::empty();
        if service.external.is_none() {
            let variables = process_environment(readiness.launch);
            let process =
                spawn_detached(&service.command, &readiness.directory, &variables, &readiness.log)?;
            tree = process.tree.clone();
            readiness.process = Some(process);
        }
        let written = store.new_service_record(readiness.launch, tree).and_then(|mut record| {
            record.ports.clone_from(&readiness.previous_ports);
            store.write_service_record(&record)?;
            Ok(record)
        });
        // Without a record, git env could never stop the process later.
        if written.is_err()
            && let Some(process) = &mut readiness.process
        {
            _ = process.tree.stop(service.stop_timeout);
        }
        job.record = Some(written?);
        Ok(())
    }

    /// Updates the record and builds the report. A cancelled job has no report.
    fn finish_start(&self, job: StartJob) -> Option<Report> {
        let StartJob { readiness, previous, .. } = &job;
        let name = job.name();
        if job.outcome.is_ok() && !readiness.lost_ports.is_empty() {
            self.project.notes.note(ServiceNote::PortsLost {
                service: name.to_owned(),
                ports: readiness.lost_ports.iter().copied().collect(),
            });
        }
        if let (Some(record), Some(process)) = (&job.record, &readiness.process)
            && record.tree != process.tree
        {
            let mut record = record.clone();
            record.tree = process.tree.clone();
            // A failed write is harmless: the new processes can still be found by their session.
            _ = self.project.store.write_service_record(&record);
        }
        if job.was_cancelled {
            return None;
        }
        let mut report = Report {
            pid_new: readiness.process.as_ref().map(|process| process.tree.leader.pid),
            elapsed_ms: (job.elapsed + previous.time_to_stop).as_millis(),
            was_running: previous.was_running,
            ..Report::new(name, ReportStatus::Ready, previous.pid)
        };
        if let Err(reason) = &job.outcome {
            report.status = ReportStatus::Failed;
            report.reason = Some(self.redactor.text(reason));
            if let Some(log_start) = job.log_start {
                report.log = self.failure_output(name, log_start);
            }
        }
        Some(report)
    }

    /// The last lines that a failed service wrote after the log offset `from`, redacted.
    fn failure_output(&self, name: &str, from: u64) -> Vec<Redacted> {
        let lines =
            log_file::failure_excerpt(self.project, self.redactor, name, from).unwrap_or_default();
        if self.project.caller.reveal {
            return lines;
        }
        // The secrets that a discovered service inherited entered the index at this launch, after
        // `self.redactor` was built. A new redactor knows them.
        let redactor =
            self.project.redactor(&Secrets::default()).unwrap_or_else(|_| Redactor::by_shape());
        lines.iter().map(|line| redactor.text(&Value::new(line.as_str()))).collect()
    }
}

fn has_restart_command(service: &Service) -> bool {
    service.external.as_ref().is_some_and(|external| external.restart.is_some())
}

/// Calls `work` on all items at the same time, and returns the results in order. Each item gets its
/// own thread, because `work` blocks: a pool would make one service wait for another.
fn map_in_parallel<T: Send, R: Send>(items: &mut [T], work: impl Fn(&mut T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter_mut().map(|item| scope.spawn(|| work(item))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
            .collect()
    })
}
