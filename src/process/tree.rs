//! Finds and stops the processes of one service.
//!
//! A signal to the first process alone would leave the server behind `npm run dev` running. A
//! signal to the process group could reach unrelated processes. So each member is found and
//! signalled separately, after a check of its pid and start time.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::id::ProcessId;
use super::index::{LazyProcessIndex, ProcessIndex, launch_id_of};
use super::system;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};

const MIN_POLL_INTERVAL: Duration = Duration::from_micros(200);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

/// The processes of one service. This type is stored in the service's record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessTree {
    /// The command that was started. Its pid is the id of the tree's session.
    pub leader: ProcessId,
    /// The members found so far. They remain members after their parents exit.
    known: BTreeSet<ProcessId>,
    /// Descendants that are not part of the service, such as a browser that it opened.
    #[serde(rename = "spared")]
    excluded: BTreeSet<ProcessId>,
    #[serde(rename = "boot")]
    boot_id: String,
    /// The value of `GIT_ENV_LAUNCH` in the members. Empty if git env did not start them.
    #[serde(rename = "mark")]
    launch_id: String,
}

impl ProcessTree {
    pub(super) fn new(leader: ProcessId, launch_id: String) -> Self {
        Self { launch_id, ..Self::adopted(leader, BTreeSet::from([leader])) }
    }

    /// A tree of processes that git env did not start. They have no launch id, and their session
    /// may contain unrelated processes.
    pub(super) fn adopted(leader: ProcessId, known: BTreeSet<ProcessId>) -> Self {
        Self {
            leader,
            known,
            excluded: BTreeSet::new(),
            boot_id: system::boot_id(),
            launch_id: String::new(),
        }
    }

    /// The tree of a command that started a moment ago, and whose pid is not known.
    pub(super) fn find_just_started(launch_id: String) -> Option<Self> {
        let pids = ProcessIndex::read().by_launch_id(0).remove(&launch_id)?;
        let processes = pids.into_iter().filter_map(system::process);
        let leaders = processes.filter(|process| process.session == process.id.pid);
        let leader = leaders.min_by_key(|process| process.id.started)?;
        Some(Self::new(leader.id, launch_id))
    }

    pub fn is_leader_running(&self) -> bool {
        self.boot_id == system::boot_id() && is_alive(self.leader)
    }

    /// A tree without processes, for a service whose processes another program manages.
    pub fn empty() -> Self {
        Self::adopted(ProcessId { pid: 0, started: 0 }, BTreeSet::new())
    }

    /// Whether the tree was created by `empty`. False for a tree whose processes have ended.
    pub fn is_empty(&self) -> bool {
        self.leader.pid == 0
    }

    /// Finds and remembers the running members, and returns their pids, oldest first.
    pub fn members(&mut self) -> Vec<i32> {
        self.members_in(&ProcessIndex::lazy())
    }

    /// Like `members`, with an index that several trees share.
    pub fn members_in(&mut self, index: &LazyProcessIndex) -> Vec<i32> {
        if self.boot_id != system::boot_id() || (self.launch_id.is_empty() && self.known.is_empty())
        {
            return Vec::new();
        }
        let mut pending: Vec<_> =
            self.known.iter().copied().filter(|id| index.contains(*id)).collect();
        // The id of an ended session can be reused. So the session counts only if it contains a
        // known member or a process with the launch id.
        let session = index.session(self.leader.pid);
        let is_known = |id: &ProcessId| self.known.contains(id);
        let has_launch_id = |id: &ProcessId| {
            launch_id_of(id.pid).is_some_and(|launch_id| launch_id == self.launch_id)
        };
        if !self.launch_id.is_empty()
            && (session.iter().any(is_known) || session.iter().any(has_launch_id))
        {
            pending.extend(session);
        }
        let mut members = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if !self.excluded.contains(&id) && members.insert(id) {
                pending.extend(index.children(id.pid));
            }
        }
        let mut oldest_first: Vec<_> = members.iter().copied().collect();
        oldest_first.sort_by_key(|id| id.started);
        self.known = members;
        oldest_first.iter().map(|id| id.pid).collect()
    }

    /// Permanently excludes the members for which `is_unrelated` is true, and their descendants.
    /// Returns the pids of the remaining members. The leader is never excluded.
    pub fn exclude_unrelated(&mut self, is_unrelated: impl Fn(i32) -> bool) -> Vec<i32> {
        let mut members = self.members();
        let mut excluded = BTreeSet::new();
        // Oldest first, so a parent comes before its children.
        for process in members
            .iter()
            .filter_map(|pid| system::process(*pid))
            .filter(|process| process.id != self.leader)
        {
            if excluded.contains(&process.parent) || is_unrelated(process.id.pid) {
                excluded.insert(process.id.pid);
                self.excluded.insert(process.id);
            }
        }
        members.retain(|pid| !excluded.contains(pid));
        self.known.retain(|id| !excluded.contains(&id.pid));
        members
    }

    /// For each of the stopped `trees`, the pids of processes that still run with its launch id.
    /// They left both the session and their parents. They are not signalled, because such a process
    /// may be an editor or a shared daemon.
    pub fn find_escaped(trees: &[&Self]) -> Vec<Vec<i32>> {
        let launched = trees.iter().filter(|tree| !tree.launch_id.is_empty());
        let earliest = launched.map(|tree| tree.leader.started).min();
        let mut by_launch_id =
            earliest.map(|since| ProcessIndex::read().by_launch_id(since)).unwrap_or_default();
        by_launch_id.remove("");
        trees.iter().map(|tree| by_launch_id.remove(&tree.launch_id).unwrap_or_default()).collect()
    }

    /// Sends SIGTERM to every member, and SIGKILL to those that still run after `grace_period`.
    /// Returns whether SIGKILL was needed.
    pub fn stop(&mut self, grace_period: Duration) -> Result<bool> {
        self.members();
        self.stop_found(grace_period)
    }

    /// Like `stop`, for a caller that has just searched for the members.
    pub fn stop_found(&mut self, grace_period: Duration) -> Result<bool> {
        let parent = |pid: &i32| system::process(*pid).map(|process| process.parent);
        let own_pid = std::process::id() as i32;
        let members: Vec<_> = self.known.iter().map(|id| id.pid).collect();
        if std::iter::successors(Some(own_pid), parent).take(1000).any(|pid| members.contains(&pid))
        {
            let message =
                "this git env command was started by the service, and would be stopped with it";
            return Err(Error::new(Kind::Service, message).hint(PlatformHint::UseAnotherShell));
        }
        // A member that was stopped by Ctrl-Z only sees TERM once it runs again.
        self.signal(&[Signal::SIGTERM, Signal::SIGCONT]);
        if self.wait_for_exit(grace_period, &[]) {
            return Ok(false);
        }
        if self.wait_for_exit(KILL_TIMEOUT, &[Signal::SIGKILL]) {
            return Ok(true);
        }
        Err(Error::new(
            Kind::Service,
            format!("processes {:?} are still running after SIGKILL", self.members()),
        ))
    }

    /// Waits until all members have exited, and returns false on timeout. Sends `signals`
    /// repeatedly, to reach processes that were forked in the meantime.
    fn wait_for_exit(&mut self, timeout: Duration, signals: &[Signal]) -> bool {
        let start = Instant::now();
        loop {
            self.signal(signals);
            // Checking the known members is cheap, so it is done more often than the search through
            // all processes.
            let until = Instant::now() + MAX_POLL_INTERVAL;
            while Instant::now() < until && self.known.iter().any(|id| is_alive(*id)) {
                sleep(poll_interval(start));
            }
            if self.members().is_empty() {
                return true;
            }
            if start.elapsed() >= timeout {
                return false;
            }
        }
    }

    fn signal(&self, signals: &[Signal]) {
        for &id in &self.known {
            for &signal in signals {
                if id.pid > 1 && is_alive(id) {
                    // This fails if the process has just exited, which is harmless.
                    _ = kill(Pid::from_raw(id.pid), signal);
                }
            }
        }
    }
}

/// Waits until the process has ended, and returns false on timeout.
pub fn wait_for_end(id: ProcessId, timeout: Duration) -> bool {
    let start = Instant::now();
    while is_alive(id) {
        if start.elapsed() >= timeout {
            return false;
        }
        sleep(poll_interval(start));
    }
    true
}

fn poll_interval(start: Instant) -> Duration {
    (start.elapsed() / 16).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)
}

fn is_alive(id: ProcessId) -> bool {
    system::process(id.pid).is_some_and(|process| process.id == id)
}
