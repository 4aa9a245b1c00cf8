//! The state of one service while it is being started.

use std::time::Duration;

use super::commands::{COMMAND_TIMEOUT, IsCancelled, ServiceCommand, StepResult};
use super::readiness::ReadinessWait;
use super::stop::PreviousRun;
use crate::fs;
use crate::store::ServiceRecord;

pub struct StartJob<'a> {
    pub readiness: ReadinessWait<'a>,
    pub previous: PreviousRun,
    /// The log offset at which the output of this run starts. `None` if the log could not be
    /// opened.
    pub log_start: Option<u64>,
    pub record: Option<ServiceRecord>,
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
        match &self.readiness.launch.service.before_start {
            Some(script) => self.run_command("before_start", script, is_cancelled),
            None => Ok(()),
        }
    }

    /// Marks where the service's own output starts in the log. For an external service, it then
    /// runs the `restart` or `start` command.
    pub fn mark_log_and_start_external(&mut self, is_cancelled: IsCancelled) -> StepResult {
        self.readiness.search_from =
            fs::size(&self.readiness.log).ok().or(self.log_start).unwrap_or(0);
        let service = &self.readiness.launch.service;
        let Some(external) = &service.external else { return Ok(()) };
        match &external.restart {
            Some(restart) if self.previous.was_running => {
                self.run_command("restart", restart, is_cancelled)
            }
            _ => self.run_command("start", &service.command, is_cancelled),
        }
    }

    pub fn wait_until_ready(&mut self, is_cancelled: IsCancelled) -> StepResult {
        self.readiness.wait(is_cancelled)
    }

    fn run_command(&self, name: &str, script: &str, is_cancelled: IsCancelled) -> StepResult {
        let ReadinessWait { launch, directory, log, .. } = &self.readiness;
        let command =
            ServiceCommand { name, script, directory, log: Some(log), timeout: COMMAND_TIMEOUT };
        command.run(launch, is_cancelled)
    }
}
