//! Ends one service, by signals or by its own command.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use super::programs::is_bystander;
use super::wait::{COMMAND_LIMIT, is_up, run_command};
use crate::config::Check;
use crate::error::{Error, Kind, Result};
use crate::process::{arguments_of, ports_of};
use crate::store::{Launch, ServiceRecord};

/// A service as it last ran.
#[derive(Clone, Default)]
pub struct Former {
    pub was_running: bool,
    pub pid: Option<i32>,
    pub ports: BTreeSet<u16>,
    pub stopping: Duration,
}

/// Also says whether it took KILL.
pub fn stop(
    record: &mut ServiceRecord,
    launch: Option<&Launch>,
    [root, log]: [&Path; 2],
) -> Result<(Former, bool)> {
    let began = Instant::now();
    if let Some((launch, outside)) =
        launch.and_then(|launch| Some((launch, launch.service.outside.as_ref()?)))
    {
        let (was_running, places) = (is_up(launch, root), [&*launch.service.dir.under(root), log]);
        let stopped = was_running
            .then(|| run_command(launch, "stop", &outside.stop, places, COMMAND_LIMIT, &|| false));
        // It holds the name of the command and how that ended, and no value.
        stopped.transpose().map_err(|why| Error::new(Kind::Service, why.expose()))?;
        return Ok((Former { was_running, stopping: began.elapsed(), ..Former::default() }, false));
    }
    let members = record.tree.spare(|pid| is_bystander(&arguments_of(pid)));
    let needs_ports =
        launch.is_none_or(|launch| matches!(launch.service.ready.check, Check::Usual));
    // One that was still starting has none, and is on record with those that it was to have.
    let ports = Some(if needs_ports { ports_of(&members) } else { BTreeSet::new() })
        .filter(|ports| !ports.is_empty());
    let (pid, ports) = (members.first().copied(), ports.unwrap_or(record.ports.clone()));
    let was_killed = pid.is_some() && record.tree.stop(record.stop_timeout)?;
    Ok((Former { was_running: pid.is_some(), pid, ports, stopping: began.elapsed() }, was_killed))
}
