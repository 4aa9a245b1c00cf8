//! What systems without `/proc` say about processes. It answers the same questions as `linux`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use listeners::{Protocol, SocketState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::shared_read::SharedRead;
use super::{Process, ProcessId};

/// Start times here are calendar times, which no other boot repeats.
pub fn boot() -> String {
    String::new()
}

fn ask<T>(
    which: ProcessesToUpdate<'_>,
    what: ProcessRefreshKind,
    read: impl FnMut(&sysinfo::Process) -> Option<T>,
) -> Vec<T> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(which, true, what.without_tasks());
    system.processes().values().filter_map(read).collect()
}

fn describe(process: &sysinfo::Process) -> Option<Process> {
    let number = |pid: Option<Pid>| pid.map_or(0, |pid| pid.as_u32() as i32);
    (process.status() != ProcessStatus::Zombie).then(|| Process {
        id: ProcessId { pid: number(Some(process.pid())), started: process.start_time() },
        parent: number(process.parent()),
        session: number(process.session_id()),
    })
}

pub fn process(pid: i32) -> Option<Process> {
    let pids = [Pid::from_u32(pid as u32)];
    ask(ProcessesToUpdate::Some(&pids), ProcessRefreshKind::nothing(), describe).pop()
}

pub fn processes() -> Vec<Process> {
    ask(ProcessesToUpdate::All, ProcessRefreshKind::nothing(), describe)
}

fn strings(
    pid: i32,
    what: ProcessRefreshKind,
    read: fn(&sysinfo::Process) -> &[OsString],
) -> Vec<OsString> {
    let pids = [Pid::from_u32(pid as u32)];
    ask(ProcessesToUpdate::Some(&pids), what, |process| Some(read(process).to_vec())).concat()
}

pub fn arguments(pid: i32) -> Vec<OsString> {
    strings(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always), sysinfo::Process::cmd)
}

/// Empty for the programs that macOS restricts.
pub fn environment(pid: i32) -> Vec<OsString> {
    strings(
        pid,
        ProcessRefreshKind::nothing().with_environ(UpdateKind::Always),
        sysinfo::Process::environ,
    )
}

pub fn own_folders(top: &Path) -> HashMap<i32, PathBuf> {
    let what =
        ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).with_user(UpdateKind::Always);
    let folder = |process: &sysinfo::Process| {
        process.effective_user_id().filter(|user| ***user == nix::unistd::geteuid().as_raw())?;
        Some((
            process.pid().as_u32() as i32,
            process.cwd().filter(|folder| folder.starts_with(top))?.to_owned(),
        ))
    };
    ask(ProcessesToUpdate::All, what, folder).into_iter().collect()
}

/// It is known to the second, and the end of that counts, so that a file saved just before is older.
pub fn start_time(id: ProcessId) -> Option<Timestamp> {
    Timestamp::from_second(i64::try_from(id.started).ok()? + 1).ok()
}

pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    static LISTENERS: SharedRead<Vec<(i32, u16)>> = SharedRead::new();
    let all = LISTENERS.get(|| {
        let sockets = listeners::get_all().unwrap_or_default().into_iter();
        sockets
            .filter(|socket| {
                socket.protocol == Protocol::TCP && socket.state == SocketState::Listen
            })
            .map(|socket| (socket.process.pid as i32, socket.socket.port()))
            .collect()
    });
    let pids: HashSet<_> = pids.iter().collect();
    all.iter().copied().filter(|(pid, _)| pids.contains(pid)).collect()
}
