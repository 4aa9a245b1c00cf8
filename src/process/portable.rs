//! What systems without `/proc` say about processes. It answers the same questions as `linux`.

use listeners::{Protocol, SocketState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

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

pub fn has_variable(pid: i32, assignment: &str) -> bool {
    let pids = [Pid::from_u32(pid as u32)];
    let what = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let has = |process: &sysinfo::Process| Some(process.environ().iter().any(|e| e == assignment));
    ask(ProcessesToUpdate::Some(&pids), what, has).contains(&true)
}

pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    let sockets = listeners::get_all().unwrap_or_default().into_iter();
    sockets
        .filter(|socket| socket.protocol == Protocol::TCP && socket.state == SocketState::Listen)
        .map(|socket| (socket.process.pid as i32, socket.socket.port()))
        .filter(|(pid, _)| pids.contains(pid))
        .collect()
}
