//! The state of one service while it is being started.

use std::time::Duration;

use super::commands::{COMMAND_TIMEOUT, IsCancelled, ServiceCommand, StepResult, wait_for_command};
use super::launch::process_environment;
use super::prepare::PreparedLaunch;
use super::readiness::ReadinessWait;
use super::stop::PreviousRun;
use crate::error::Result;
use crate::fs::LogPosition;
use crate::process::{DetachedProcess, ProcessTree, spawn_held};
use crate::store::{ServiceRecord, Store};

pub struct StartJob<'a> {
    pub prepared: PreparedLaunch<'a>,
    pub readiness: ReadinessWait<'a>,
    pub previous: PreviousRun,
    /// Where the output of this run starts.
    pub log_start: LogPosition,
    pub record: Option<ServiceRecord>,
    /// The running `start` or `restart` command of an external service, and its name.
    pub external_command: Option<(&'static str, DetachedProcess)>,
    /// The result of the steps so far. After a failure, the remaining steps are skipped.
    pub outcome: StepResult,
    pub elapsed: Duration,
    /// The job failed for a reason of its own.
    pub failed_itself: bool,
    /// The job failed after a required service had failed, which cancels the other jobs.
    pub was_cancelled: bool,
}

impl StartJob<'_> {
    pub fn name(&self) -> &str {
        &self.readiness.launch.service.name
    }

    pub fn run_before_start(&mut self, is_cancelled: IsCancelled) -> StepResult {
        let ReadinessWait { launch, directory, .. } = &self.readiness;
        let Some(script) = &launch.service.before_start else { return Ok(()) };
        let log = Some(&self.prepared.log);
        ServiceCommand { name: "before_start", script, directory, log, timeout: COMMAND_TIMEOUT }
            .run(launch, is_cancelled)
    }

    /// Starts the service's command, or the `start` or `restart` command of an external service.
    /// The command runs only once its record can be read, so that a later git env can stop it even
    /// if this one is killed.
    pub fn record_and_spawn(&mut self, store: &Store) -> Result<()> {
        let launch = self.readiness.launch;
        let service = &launch.service;
        let (name, script) = match service.external.as_ref().and_then(|it| it.restart.as_ref()) {
            Some(restart) if self.previous.was_running => ("restart", restart),
            _ => ("start", &service.command),
        };
        let (supervisor, pipe) = match self.prepared.supervisor.take() {
            Some(started) => started,
            None => self.prepared.start_supervisor()?,
        };
        let variables = process_environment(launch);
        let held = spawn_held(script, &self.readiness.directory, &variables, pipe)?;

        let mut record = store.new_service_record(launch, ProcessTree::empty())?;
        record.ports.clone_from(&self.readiness.previous_ports);
        record.supervisor = supervisor.id();
        match service.external {
            Some(_) => record.start_command = Some(held.tree().clone()),
            None => record.tree = held.tree().clone(),
        }
        store.publish_service_record(&record)?;
        self.readiness.output_start = LogPosition::end(self.prepared.log.path());
        let process = held.release();

        self.record = Some(record);
        self.readiness.supervisor = Some(supervisor);
        match service.external {
            Some(_) => self.external_command = Some((name, process)),
            None => self.readiness.process = Some(process),
        }
        Ok(())
    }

    pub fn wait_for_external_command(&mut self, is_cancelled: IsCancelled) -> StepResult {
        let Some((name, process)) = self.external_command.take() else { return Ok(()) };
        wait_for_command(name, process, COMMAND_TIMEOUT, is_cancelled)
    }

    pub fn wait_until_ready(&mut self, is_cancelled: IsCancelled) -> StepResult {
        self.readiness.wait(is_cancelled)
    }

    /// Waits until the output so far is in the log.
    pub fn flush_log(&self) {
        if let Some(supervisor) = &self.readiness.supervisor {
            supervisor.flush();
        }
    }
}
