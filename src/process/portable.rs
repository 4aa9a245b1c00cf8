//! Reads information about processes on systems without `/proc`. It has the same functions as
//! `linux`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use listeners::{Protocol, SocketState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::id::{Activity, Process, ProcessId};
use super::shared_read::SharedRead;
use super::socket_owners::SocketOwners;

/// Always empty. Start times on these systems are calendar times, so they differ between boots.
#[cfg(not(target_os = "linux"))]
pub fn boot_id() -> String {
    String::new()
}

/// Loads the `details` of the selected processes, and collects the results of `read`.
fn query<T>(
    selection: ProcessesToUpdate<'_>,
    details: ProcessRefreshKind,
    read: impl FnMut(&sysinfo::Process) -> Option<T>,
) -> Vec<T> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(selection, true, details.without_tasks());
    system.processes().values().filter_map(read).collect()
}

fn describe(process: &sysinfo::Process) -> Option<Process> {
    let to_raw_pid = |pid: Option<Pid>| pid.map_or(0, |pid| pid.as_u32() as i32);
    (process.status() != ProcessStatus::Zombie).then(|| Process {
        id: ProcessId { pid: to_raw_pid(Some(process.pid())), started: process.start_time() },
        parent: to_raw_pid(process.parent()),
        session: to_raw_pid(process.session_id()),
    })
}

/// The running process with this pid. `None` if it has ended.
pub fn process(pid: i32) -> Option<Process> {
    let pids = [Pid::from_u32(pid as u32)];
    query(ProcessesToUpdate::Some(&pids), ProcessRefreshKind::nothing(), describe).pop()
}

pub fn processes() -> Vec<Process> {
    query(ProcessesToUpdate::All, ProcessRefreshKind::nothing(), describe)
}

/// No process counts as runnable, because macOS also gives that state to one that sleeps.
pub fn activity(pid: i32) -> Option<Activity> {
    let pids = [Pid::from_u32(pid as u32)];
    let read = |process: &sysinfo::Process| {
        Some(Activity {
            parent: describe(process)?.parent,
            cpu_time: Duration::from_millis(process.accumulated_cpu_time()),
            is_runnable: false,
        })
    };
    query(ProcessesToUpdate::Some(&pids), ProcessRefreshKind::nothing().with_cpu(), read).pop()
}

fn query_strings(
    pid: i32,
    details: ProcessRefreshKind,
    read: fn(&sysinfo::Process) -> &[OsString],
) -> Vec<OsString> {
    let pids = [Pid::from_u32(pid as u32)];
    query(ProcessesToUpdate::Some(&pids), details, |process| Some(read(process).to_vec())).concat()
}

/// The command line of a process. Empty if it cannot be read.
pub fn arguments(pid: i32) -> Vec<OsString> {
    query_strings(
        pid,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
        sysinfo::Process::cmd,
    )
}

/// The variables that a process was started with, except those that are not UTF-8. Empty for the
/// programs that macOS restricts.
pub fn environment(pid: i32) -> HashMap<String, String> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    query_strings(pid, details, sysinfo::Process::environ)
        .iter()
        .filter_map(|entry| entry.to_str()?.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// The working directory, by pid, of each process of this user that runs in or below `root`.
pub fn working_directories(root: &Path) -> HashMap<i32, PathBuf> {
    let details =
        ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).with_user(UpdateKind::Always);
    let pid_and_directory = |process: &sysinfo::Process| {
        let user = **process.effective_user_id()?;
        let directory = process.cwd()?;
        if user != nix::unistd::geteuid().as_raw() || !directory.starts_with(root) {
            return None;
        }
        Some((process.pid().as_u32() as i32, directory.to_owned()))
    };
    query(ProcessesToUpdate::All, details, pid_and_directory).into_iter().collect()
}

/// The time at which a process started. The system gives whole seconds. The time is rounded up, so
/// that a file saved just before the start counts as older than the process.
pub fn start_time(id: ProcessId) -> Option<Timestamp> {
    Timestamp::from_second(i64::try_from(id.started).ok()? + 1).ok()
}

/// The TCP ports that these processes listen on, as (pid, port).
pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    let pids: HashSet<_> = pids.iter().collect();
    let all = listening_addresses();
    let sockets = all.iter().filter(|(pid, _)| pids.contains(pid));
    sockets.map(|(pid, address)| (*pid, address.port())).collect()
}

/// The listening TCP sockets of these processes, and those of all others that this user can see.
pub fn socket_owners(pids: &[i32]) -> SocketOwners {
    let mut owners = SocketOwners::default();
    for (pid, address) in listening_addresses().iter() {
        owners.add(*address, pids.contains(pid));
    }
    owners
}

fn listening_addresses() -> Arc<Vec<(i32, SocketAddr)>> {
    static LISTENERS: SharedRead<Vec<(i32, SocketAddr)>> = SharedRead::new();
    LISTENERS.get(|| {
        let sockets = listeners::get_all().unwrap_or_default().into_iter();
        sockets
            .filter(|socket| {
                socket.protocol == Protocol::TCP && socket.state == SocketState::Listen
            })
            .map(|socket| (socket.process.pid as i32, socket.socket))
            .collect()
    })
}
