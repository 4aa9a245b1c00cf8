//! The state of one service while it is being started.

use std::io::PipeWriter;
use std::time::Duration;

use super::command_recorder::CommandRecorder;
use super::commands::{COMMAND_TIMEOUT, IsCancelled, ServiceCommand, StepResult, wait_for_command};
use super::containers::{ComposeInvocation, ContainerStart};
use super::launch_environment::process_environment;
use super::prepare::PreparedLaunch;
use super::readiness::ReadinessWait;
use super::stop::PreviousRun;
use crate::error::Result;
use crate::fs::LogPosition;
use crate::process::{DetachedProcess, Input, ProcessTree, spawn_held};
use crate::project::Project;
use crate::store::ServiceRecord;
use crate::value::Value;

pub struct StartJob<'a> {
    pub prepared: PreparedLaunch<'a>,
    pub readiness: ReadinessWait<'a>,
    pub previous: PreviousRun,
    /// Where the output of this run starts.
    pub log_start: LogPosition,
    pub record: Option<ServiceRecord>,
    /// Records the next command: `before_start`, or the `up` of Compose.
    pub recorder: Option<CommandRecorder>,
    pub external_start: Option<ExternalStart>,
    /// The result of the steps so far. After a failure, the remaining steps are skipped.
    pub outcome: StepResult,
    pub elapsed: Duration,
    /// The job failed for a reason of its own.
    pub failed_itself: bool,
    /// The job failed after a required service had failed, which cancels the other jobs.
    pub was_cancelled: bool,
}

/// What is left to do for an external service once it is recorded.
pub enum ExternalStart {
    /// Wait for its `start` or `restart` command, which has this name.
    Command(&'static str, DetachedProcess),
    /// Run Compose, with its output going to the pipe.
    Compose(Box<ComposeInvocation>, PipeWriter),
}

impl StartJob<'_> {
    pub fn name(&self) -> &str {
        &self.readiness.launch.service.name
    }

    pub fn run_before_start(&mut self, is_cancelled: IsCancelled) -> StepResult {
        let ReadinessWait { launch, directory, .. } = &self.readiness;
        let Some(script) = &launch.service.before_start else { return Ok(()) };
        let log = Some(&self.prepared.log);
        let recorder = self.recorder.take();
        let result = ServiceCommand {
            name: "before_start",
            script,
            directory,
            log,
            timeout: COMMAND_TIMEOUT,
        }
        .run_recorded(launch, recorder.as_ref(), is_cancelled);
        let finished = recorder.map_or(Ok(()), CommandRecorder::finish);
        result.and(finished.map_err(|error| Value::new(error.message)))
    }

    /// Starts the service's command, or the `start` or `restart` command of an external service.
    /// The command runs only once its record can be read, so that a later git env can stop it even
    /// if this one is killed.
    pub fn record_and_spawn(&mut self, project: &Project) -> Result<()> {
        let launch = self.readiness.launch;
        let service = &launch.service;
        let (supervisor, pipe) = match self.prepared.supervisor.take() {
            Some(started) => started,
            None => self.prepared.start_supervisor()?,
        };
        let mut record = project.store.new_service_record(launch, ProcessTree::empty())?;
        record.ports.clone_from(&self.readiness.previous_ports);
        record.supervisor = supervisor.id();
        self.readiness.supervisor = Some(supervisor);
        self.readiness.output_start = LogPosition::end(self.prepared.log.path());

        if let Some(mut invocation) = ComposeInvocation::new(project, launch) {
            invocation.leave_out_shared(project)?;
            project.store.publish_service_record(&record)?;
            self.recorder = Some(CommandRecorder::new(&project.store, record.clone()));
            self.external_start = Some(ExternalStart::Compose(Box::new(invocation), pipe));
        } else {
            let (name, script) = match service.external.as_ref().and_then(|it| it.restart.as_ref())
            {
                Some(restart) if self.previous.was_running => ("restart", restart),
                _ => ("start", &service.command),
            };
            let variables = process_environment(launch);
            let input = if service.external.is_some() { Input::Empty } else { Input::Idle };
            let held =
                spawn_held(script, &self.readiness.directory, &variables, input, Some(pipe))?;
            match service.external {
                Some(_) => record.start_command = Some(held.tree().clone()),
                None => record.tree = held.tree().clone(),
            }
            project.store.publish_service_record(&record)?;
            match service.external {
                Some(_) => self.external_start = Some(ExternalStart::Command(name, held.release())),
                None => self.readiness.process = Some(held.release()),
            }
        }
        self.record = Some(record);
        Ok(())
    }

    pub fn finish_external_start(&mut self, is_cancelled: IsCancelled) -> StepResult {
        match self.external_start.take() {
            None => Ok(()),
            Some(ExternalStart::Command(name, process)) => {
                wait_for_command(name, process, COMMAND_TIMEOUT, is_cancelled)
            }
            Some(ExternalStart::Compose(invocation, pipe)) => ContainerStart {
                invocation: &invocation,
                output: Some(&pipe),
                recorder: self.recorder.as_ref(),
                timeout: self.readiness.timeout,
                was_running: self.previous.was_running,
                is_cancelled,
            }
            .run(),
        }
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
