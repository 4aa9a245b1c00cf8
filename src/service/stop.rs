//! Stops one service, with signals or with its `stop` command.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use super::commands::{COMMAND_TIMEOUT, ServiceCommand, is_running_externally};
use super::containers::{OtherContainers, launch_to_stop};
use super::programs::{is_task_runner, is_user_process};
use super::supervisor::LogSetup;
use crate::config::ReadinessCheck;
use crate::error::{Error, Kind, Result};
use crate::process::{ProcessTree, arguments_of, ports_of, wait_for_end};
use crate::store::{Launch, ServiceRecord};

/// How long a supervisor usually needs to write the last output of its service.
const SHORT_LOG_WAIT: Duration = Duration::from_millis(100);
const LONG_LOG_WAIT: Duration = Duration::from_secs(2);

/// The state of a service just before it was stopped.
#[derive(Clone, Default)]
pub struct PreviousRun {
    pub was_running: bool,
    pub pid: Option<i32>,
    pub ports: BTreeSet<u16>,
    /// For a task runner, the number of ports that it usually has. One of its apps may have been
    /// reloading when it was stopped.
    pub task_runner_ports: Option<usize>,
    pub time_to_stop: Duration,
}

pub struct StopOutcome {
    pub previous: PreviousRun,
    /// The service ignored SIGTERM, and was ended with SIGKILL.
    pub was_killed: bool,
}

/// Everything that is needed to stop a service without access to the store.
pub struct StopJob {
    pub record: ServiceRecord,
    pub launch: Option<Launch>,
    /// Where the output of a `stop` command goes.
    pub log: Option<LogSetup>,
    /// For a Compose service, the containers that the stop must not reach.
    pub others: OtherContainers,
}

impl StopJob {
    pub fn run(&mut self, root: &Path) -> Result<StopOutcome> {
        let began = Instant::now();
        // The command that a killed git env left behind could start the service after this stop.
        let was_starting = self.record.stop_leftover_command()?;
        let mut outcome = self.stop_service(root)?;
        outcome.previous.was_running |= was_starting;
        self.wait_for_last_output();
        outcome.previous.time_to_stop = began.elapsed();
        Ok(outcome)
    }

    /// A supervisor ends when it has logged everything. But it stays for as long as a detached
    /// process can write to its pipe, so then it is not waited for.
    fn wait_for_last_output(&self) {
        let Some(supervisor) = self.record.supervisor else { return };
        let tree = self.record.start_command.as_ref().unwrap_or(&self.record.tree);
        if !wait_for_end(supervisor, SHORT_LOG_WAIT)
            && ProcessTree::find_escaped(&[tree]).iter().all(Vec::is_empty)
        {
            wait_for_end(supervisor, LONG_LOG_WAIT);
        }
    }

    fn stop_service(&mut self, root: &Path) -> Result<StopOutcome> {
        let Some(launch) = &self.launch else { return self.send_signals() };
        if launch.service.external.is_none() {
            return self.send_signals();
        }
        let running = match launch.service.compose() {
            Some(_) => launch_to_stop(launch, root, &self.others)?,
            None => is_running_externally(launch, root).then(|| launch.clone()),
        };
        let was_running = running.is_some();
        if let Some(launch) = &running
            && let Some(external) = &launch.service.external
        {
            let command = ServiceCommand {
                name: "stop",
                script: &external.stop,
                directory: &launch.service.dir.to_path(root),
                log: self.log.as_ref(),
                timeout: COMMAND_TIMEOUT,
            };
            // The reason is safe to expose: it only names the command and says how it ended.
            command
                .run(launch, &|| false)
                .map_err(|reason| Error::new(Kind::Service, reason.expose()))?;
        }
        let previous = PreviousRun { was_running, ..PreviousRun::default() };
        Ok(StopOutcome { previous, was_killed: false })
    }

    fn send_signals(&mut self) -> Result<StopOutcome> {
        let record = &mut self.record;
        let members = record.tree.exclude_unrelated(|pid| is_user_process(&arguments_of(pid)));
        let launch = self.launch.as_ref();
        let has_task_runner = launch.is_some_and(|launch| !launch.service.packages.is_empty())
            || members.iter().any(|pid| is_task_runner(&arguments_of(*pid)));
        let needs_ports = has_task_runner
            || launch.is_none_or(|it| matches!(it.service.ready.check, ReadinessCheck::Automatic));
        let mut ports = if needs_ports { ports_of(&members) } else { BTreeSet::new() };
        // A service that is still starting has no ports yet. Its record has the expected ports.
        if ports.is_empty() {
            ports.clone_from(&record.ports);
        }
        let app_count = launch.map_or(0, |launch| launch.apps.len());
        let task_runner_ports = has_task_runner.then_some(record.ports.len().max(app_count));
        let pid = members.first().copied();
        let was_running = pid.is_some();
        // Reading the ports is slow, and the service may have started more processes meanwhile.
        if was_running && needs_ports {
            record.tree.members();
        }
        let was_killed = was_running && record.tree.stop_found(record.stop_timeout)?;
        let previous =
            PreviousRun { was_running, pid, ports, task_runner_ports, ..PreviousRun::default() };
        Ok(StopOutcome { previous, was_killed })
    }
}
