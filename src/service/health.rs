//! Checks whether a running service is healthy before a change is applied.

use std::thread::sleep;
use std::time::Duration;

use super::commands::{STATUS_TIMEOUT, ServiceCommand};
use super::containers::are_healthy;
use super::probe::Probe;
use super::workers::Workers;
use crate::config::ReadinessCheck;
use crate::fs::LogPosition;
use crate::process::age_of;
use crate::project::Project;
use crate::store::Launch;

/// How long a new process may take to listen, for example after a file watcher restarted it.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Whether the service passes its readiness check now. `members` are the ids of its processes.
pub fn is_healthy(project: &Project, launch: &Launch, members: &[i32]) -> bool {
    if launch.service.compose().is_some() && !are_healthy(launch, &project.repo().root) {
        return false;
    }
    let ready = &launch.service.ready;
    let timeout = ready.timeout.min(STATUS_TIMEOUT);
    let log = project.store.log_path(&launch.service.name);
    let workers = Workers::read(members, &LogPosition::start(&log));
    // The log has earlier runs too. A reloader's crash is confirmed by its missing worker, but
    // nothing would confirm an old message of a task runner.
    let has_crashed = workers.reloader_crash().is_some();
    if let ReadinessCheck::Command { command } = &ready.check {
        let directory = &launch.service.dir.to_path(&project.repo().root);
        let check = ServiceCommand {
            name: "readiness check",
            script: command,
            directory,
            log: None,
            timeout,
        };
        return !has_crashed && check.run(launch, &|| false).is_ok();
    }
    let probe = match Probe::for_launch(launch) {
        Ok(Some(probe)) => probe,
        Ok(None) => return !has_crashed || matches!(ready.check, ReadinessCheck::None),
        Err(_) => return false,
    };
    if workers.has_abandoned_socket(probe.port) {
        return false;
    }
    let reload_timeout = ready.timeout.min(RELOAD_TIMEOUT);
    let is_starting = |pid: &i32| age_of(*pid).is_some_and(|age| age < reload_timeout);
    while probe.must_own_port()
        && !has_crashed
        && !probe.connects(CONNECT_TIMEOUT)
        && members.iter().any(is_starting)
    {
        sleep(POLL_INTERVAL);
    }
    probe.check(members, timeout, &|| false).is_ok()
}
