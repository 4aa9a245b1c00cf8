//! Checks whether a running service is healthy before a change is applied.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use super::commands::{STATUS_TIMEOUT, ServiceCommand};
use super::probe::Probe;
use crate::config::ReadinessCheck;
use crate::process::age_of;
use crate::store::Launch;

/// How long a new process may take to listen, for example after a file watcher restarted it.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Whether the service passes its readiness check now. `members` are the ids of its processes.
pub fn is_healthy(launch: &Launch, members: &[i32], root: &Path) -> bool {
    let ready = &launch.service.ready;
    let timeout = ready.timeout.min(STATUS_TIMEOUT);
    if let ReadinessCheck::Command { command } = &ready.check {
        let directory = &launch.service.dir.to_path(root);
        let check = ServiceCommand {
            name: "readiness check",
            script: command,
            directory,
            log: None,
            timeout,
        };
        return check.run(launch, &|| false).is_ok();
    }
    let probe = match Probe::for_launch(launch) {
        Ok(Some(probe)) => probe,
        Ok(None) => return true,
        Err(_) => return false,
    };
    let reload_timeout = ready.timeout.min(RELOAD_TIMEOUT);
    let is_starting = |pid: &i32| age_of(*pid).is_some_and(|age| age < reload_timeout);
    while probe.must_own_port()
        && !probe.connects(CONNECT_TIMEOUT)
        && members.iter().any(is_starting)
    {
        sleep(POLL_INTERVAL);
    }
    probe.check(members, timeout).is_ok()
}
