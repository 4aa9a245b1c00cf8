//! Stops one service, with signals or with its `stop` command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::commands::{COMMAND_TIMEOUT, ServiceCommand, is_running_externally};
use super::programs::is_user_process;
use crate::config::ReadinessCheck;
use crate::error::{Error, Kind, Result};
use crate::process::{arguments_of, ports_of};
use crate::store::{Launch, ServiceRecord};

/// The state of a service just before it was stopped.
#[derive(Clone, Default)]
pub struct PreviousRun {
    pub was_running: bool,
    pub pid: Option<i32>,
    pub ports: BTreeSet<u16>,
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
    pub log: PathBuf,
}

impl StopJob {
    pub fn run(&mut self, root: &Path) -> Result<StopOutcome> {
        let began = Instant::now();
        let Some(launch) = &self.launch else { return self.send_signals() };
        let Some(external) = &launch.service.external else { return self.send_signals() };
        let was_running = is_running_externally(launch, root);
        if was_running {
            let command = ServiceCommand {
                name: "stop",
                script: &external.stop,
                directory: &launch.service.dir.to_path(root),
                log: Some(&self.log),
                timeout: COMMAND_TIMEOUT,
            };
            // The reason is safe to expose: it only names the command and says how it ended.
            command
                .run(launch, &|| false)
                .map_err(|reason| Error::new(Kind::Service, reason.expose()))?;
        }
        let previous =
            PreviousRun { was_running, time_to_stop: began.elapsed(), ..PreviousRun::default() };
        Ok(StopOutcome { previous, was_killed: false })
    }

    fn send_signals(&mut self) -> Result<StopOutcome> {
        let began = Instant::now();
        let record = &mut self.record;
        let members = record.tree.exclude_unrelated(|pid| is_user_process(&arguments_of(pid)));
        let needs_ports = self
            .launch
            .as_ref()
            .is_none_or(|launch| matches!(launch.service.ready.check, ReadinessCheck::Automatic));
        let mut ports = if needs_ports { ports_of(&members) } else { BTreeSet::new() };
        // A service that is still starting has no ports yet. Its record has the expected ports.
        if ports.is_empty() {
            ports.clone_from(&record.ports);
        }
        let pid = members.first().copied();
        let was_running = pid.is_some();
        let was_killed = was_running && record.tree.stop(record.stop_timeout)?;
        let previous = PreviousRun { was_running, pid, ports, time_to_stop: began.elapsed() };
        Ok(StopOutcome { previous, was_killed })
    }
}
