//! Starts the services of one wave together, and waits until each is ready or has failed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::command_recorder::CommandRecorder;
use super::commands::{IsCancelled, StepResult};
use super::failure_excerpt::failure_excerpt;
use super::parallel::map_in_parallel;
use super::port_conflicts::explain_failure;
use super::prepare::PreparedLaunch;
use super::readiness::ReadinessWait;
use super::report::{Report, ReportStatus};
use super::start_job::StartJob;
use super::stop::PreviousRun;
use crate::diagnostic::ServiceNote;
use crate::fs::LogPosition;
use crate::process::InterruptGuard;
use crate::project::{Progress, Project};
use crate::value::Value;

/// Services that do not depend on each other.
pub struct Wave<'a> {
    project: &'a Project,
    /// The caller's override of each service's timeout.
    ready_timeout: Option<Duration>,
    began: Instant,
    jobs: Vec<StartJob<'a>>,
}

impl<'a> Wave<'a> {
    pub fn new(project: &'a Project, ready_timeout: Option<Duration>) -> Self {
        Self { project, ready_timeout, began: Instant::now(), jobs: Vec::new() }
    }

    pub fn add(&mut self, prepared: PreparedLaunch<'a>, previous: PreviousRun) {
        let launch = prepared.launch();
        let log_start = LogPosition::end(prepared.log.path());
        let readiness = ReadinessWait {
            launch,
            timeout: self.ready_timeout.unwrap_or(launch.service.ready.timeout),
            directory: launch.service.dir.to_path(&self.project.repo().root),
            supervisor: None,
            output_start: log_start.clone(),
            previous_ports: previous.ports.clone(),
            task_runner_ports: previous.task_runner_ports,
            lost_ports: BTreeSet::new(),
            process: None,
        };
        self.jobs.push(StartJob {
            log_start,
            prepared,
            readiness,
            previous,
            record: None,
            recorder: None,
            external_start: None,
            outcome: Ok(()),
            elapsed: Duration::ZERO,
            failed_itself: false,
            was_cancelled: false,
        });
    }

    /// Returns whether the user pressed Ctrl-C. That cancels the remaining steps, and so does the
    /// failure of a service for which `is_required` is true.
    pub fn start(
        &mut self,
        interrupt: &InterruptGuard,
        is_required: &(dyn Fn(&str) -> bool + Sync),
        progress: &mut dyn Progress,
    ) -> bool {
        let began = self.began;
        let project = self.project;
        let jobs = &mut self.jobs;
        let interrupted = AtomicBool::new(false);
        let required_failed = AtomicBool::new(false);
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
        for job in jobs.iter_mut() {
            let launch = job.readiness.launch;
            // The command of a killed git env would compete with this start.
            let prepared = project.store.stop_leftover_command(job.name()).and_then(|()| {
                if launch.service.before_start.is_some() {
                    job.recorder = Some(CommandRecorder::before_start(&project.store, launch)?);
                }
                Ok(())
            });
            job.outcome = prepared.map_err(|error| Value::new(error.message));
            if launch.service.before_start.is_some() {
                progress.step(&format!("running the before_start command of {}", job.name()));
                map_in_parallel(std::slice::from_mut(job), progress, |job| {
                    run_step(job, |job, is_cancelled| job.run_before_start(is_cancelled))
                });
            }
        }
        for job in jobs.iter() {
            progress.step(&format!("waiting for {} to be ready", job.name()));
        }
        // The commands of external services end before the other services of the wave start.
        for is_external in [true, false] {
            for job in jobs.iter_mut() {
                if job.readiness.launch.service.external.is_some() == is_external
                    && job.outcome.is_ok()
                    && !is_cancelled()
                {
                    job.outcome =
                        job.record_and_spawn(project).map_err(|error| Value::new(error.message));
                }
            }
            if jobs.iter().any(|job| job.external_start.is_some()) {
                map_in_parallel(jobs, progress, |job| {
                    run_step(job, |job, is_cancelled| job.finish_external_start(is_cancelled))
                });
            }
        }
        map_in_parallel(jobs, progress, |job| {
            run_step(job, |job, is_cancelled| job.wait_until_ready(is_cancelled));
            job.flush_log();
        });
        interrupted.load(Ordering::SeqCst)
    }

    pub fn into_reports(mut self) -> Vec<Report> {
        let jobs = std::mem::take(&mut self.jobs);
        jobs.into_iter().filter_map(|job| self.finish_start(job)).collect()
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
            _ = self.project.store.publish_service_record(&record);
        }
        if job.record.is_some()
            && let Err(error) = self.project.store.sync_service_record(name)
        {
            self.project.notes.note(error);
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
            let redactor = job.prepared.log.redactor();
            report.log = failure_excerpt(self.project, &redactor, &job.log_start);
            let conflict = explain_failure(self.project, readiness.launch, &report.log);
            let conflict = conflict.map(|conflict| format!("; {conflict}")).unwrap_or_default();
            report.reason =
                Some(redactor.text(&Value::new(format!("{}{conflict}", reason.expose()))));
        }
        Some(report)
    }
}
