//! The state of a service's workers at one moment: which have ended, and whether they crashed.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::crash_messages::CrashMessages;
use super::reloaders::{Member, Members, Reloader};
use crate::fs::LogPosition;
use crate::process::ports_of;

/// A reloader or a task runner that keeps running although its app does not.
pub struct Stall {
    pub pid: i32,
    /// What happened, for the user.
    pub reason: String,
    pub ending: Ending,
    /// False for a task runner.
    pub is_reloader: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// The reloader says that the worker ended normally.
    Finished,
    /// The worker ended in silence, or has not started yet. A task that failed without an uncaught
    /// error is here too, because it may be optional.
    Unknown,
    Crashed,
}

pub struct Workers {
    pub members: Members,
    /// The worst ending comes first.
    pub stalls: Vec<Stall>,
}

impl Workers {
    /// Looks at the processes `pids`. The log is read after `from`, and only if there is
    /// a process that could outlive its app.
    pub fn read(pids: &[i32], from: &LogPosition) -> Self {
        let mut members = Members::read(pids);
        let messages = LazyCell::new(|| CrashMessages::read(from));
        if members.0.iter().any(Member::is_resource_tracker) {
            for member in &mut members.0 {
                if messages.uvicorn_reloaders.contains(&member.pid) {
                    member.reloader = Some(Reloader::Uvicorn);
                }
            }
        }
        let has_no_worker = |member: &Member| members.worker_of(member.pid).is_none();
        let is_idle_command = |member: &&Member| {
            matches!(member.reloader, Some(Reloader::Command { .. })) && has_no_worker(member)
        };
        let mut stalls = Vec::new();
        for member in &members.0 {
            let name = &member.name;
            let (reason, ending) = match member.reloader {
                Some(Reloader::Command { .. }) if has_no_worker(member) => {
                    let idle_commands = members.0.iter().filter(is_idle_command).count();
                    (worker_ended(member), command_ending(&messages, idle_commands))
                }
                Some(Reloader::Uvicorn)
                    if has_no_worker(member)
                        && members.children(member.pid).any(Member::is_resource_tracker) =>
                {
                    (worker_ended(member), Ending::Crashed)
                }
                Some(Reloader::Django)
                    if !has_no_worker(member)
                        && messages.has_crashed_django()
                        && !is_listening(&members, member) =>
                {
                    (
                        "the app crashed, and runserver is waiting for a file to change".into(),
                        Ending::Crashed,
                    )
                }
                None if name == "concurrently" && messages.has_failed_task() => {
                    let ending =
                        if messages.has_crashed_task() { Ending::Crashed } else { Ending::Unknown };
                    ("one of the commands of concurrently failed".into(), ending)
                }
                _ => continue,
            };
            stalls.push(Stall {
                pid: member.pid,
                reason,
                ending,
                is_reloader: member.reloader.is_some(),
            });
        }
        stalls.sort_by_key(|stall| std::cmp::Reverse(stall.ending));
        Self { members, stalls }
    }

    pub fn crash(&self) -> Option<&Stall> {
        self.stalls.first().filter(|stall| stall.ending == Ending::Crashed)
    }

    /// Like `crash`, but without the tasks that a task runner runs directly.
    pub fn reloader_crash(&self) -> Option<&Stall> {
        self.stalls.iter().find(|stall| stall.is_reloader && stall.ending == Ending::Crashed)
    }

    /// Whether a reloader listens on `port`, and has no worker to answer there. The system still
    /// accepts connections to such a socket.
    pub fn has_abandoned_socket(&self, port: u16) -> bool {
        let stalled: Vec<_> = self.stalls.iter().map(|stall| stall.pid).collect();
        !stalled.is_empty() && ports_of(&stalled).contains(&port)
    }

    /// Whether a reloader that always runs a TCP server does not listen yet.
    pub fn awaits_server(&self) -> bool {
        self.members.0.iter().any(|member| {
            matches!(member.reloader, Some(Reloader::Uvicorn | Reloader::Django))
                && !member.may_use_unix_socket()
                && !is_listening(&self.members, member)
        })
    }
}

fn worker_ended(reloader: &Member) -> String {
    let name = match reloader.reloader {
        Some(Reloader::Uvicorn) => "uvicorn",
        _ if reloader.name == "nodemon" => "nodemon",
        _ => "its reloader",
    };
    format!("the app ended, and {name} is waiting for a file to change")
}

/// How the workers of `count` reloaders without a worker have ended.
fn command_ending(messages: &CrashMessages, count: usize) -> Ending {
    if messages.has_crashed_worker() {
        Ending::Crashed
    } else if messages.finished_workers() >= count {
        Ending::Finished
    } else if messages.has_uncaught_error() {
        Ending::Crashed
    } else {
        Ending::Unknown
    }
}

/// Whether `member` or one of its descendants listens on a TCP port.
fn is_listening(members: &Members, member: &Member) -> bool {
    let family = members.with_descendants(&BTreeSet::from([member.pid]));
    !ports_of(&Vec::from_iter(family)).is_empty()
}
