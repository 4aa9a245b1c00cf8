//! The processes that make up one service, and how they are ended.
//!
//! A signal to the first alone would orphan the server behind `npm run dev`, and one to a process
//! group could hit bystanders. So each member is found, and signalled by pid and start time.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::shared_read::SharedRead;
use super::table::{LazyTable, ProcessTable, mark_of};
use super::{ProcessId, system};
use crate::error::{Error, Kind, Result};

/// A variable, with a random value, that everything a service starts inherits.
pub(super) const MARK: &str = "GIT_ENV_LAUNCH";

const POLL: Duration = Duration::from_millis(2);
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The command that was started. Its pid is the id of the tree's session.
    pub leader: ProcessId,
    /// Members seen earlier, which stay members when their parents die.
    known: BTreeSet<ProcessId>,
    /// Descendants that are no part of it, such as a browser that it opened.
    spared: BTreeSet<ProcessId>,
    boot: String,
    mark: String,
}

impl Tree {
    pub(super) fn new(leader: ProcessId, mark: String) -> Self {
        Self { mark, ..Self::adopted(leader, BTreeSet::from([leader])) }
    }

    /// Of processes that git env did not start. They have no mark, and their session is not theirs.
    pub(super) fn adopted(leader: ProcessId, known: BTreeSet<ProcessId>) -> Self {
        Self { leader, known, spared: BTreeSet::new(), boot: system::boot(), mark: String::new() }
    }

    /// For a service whose processes are another program's business.
    pub fn empty() -> Self {
        Self::adopted(ProcessId { pid: 0, started: 0 }, BTreeSet::new())
    }

    /// Whether it was made `empty`, as against one whose processes have ended.
    pub fn is_empty(&self) -> bool {
        self.leader.pid == 0
    }

    /// The pids of the live members, oldest first. They are remembered.
    pub fn members(&mut self) -> Vec<i32> {
        self.members_in(&ProcessTable::lazy())
    }

    /// Like `members`, with a table that several trees share.
    pub fn members_in(&mut self, table: &LazyTable) -> Vec<i32> {
        if self.boot != system::boot() || self.mark.is_empty() && self.known.is_empty() {
            return Vec::new();
        }
        let mut pending: Vec<_> =
            self.known.iter().copied().filter(|id| table.contains(*id)).collect();
        // Once a session has ended its id can be reused, so a member must vouch for it.
        let session = table.session(self.leader.pid);
        let is_known = |id: &ProcessId| self.known.contains(id);
        let is_marked = |id: &ProcessId| mark_of(id.pid).is_some_and(|mark| mark == self.mark);
        if !self.mark.is_empty() && (session.iter().any(is_known) || session.iter().any(is_marked))
        {
            pending.extend(session);
        }
        let mut members = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if !self.spared.contains(&id) && members.insert(id) {
                pending.extend(table.children(id.pid));
            }
        }
        let mut oldest_first: Vec<_> = members.iter().copied().collect();
        oldest_first.sort_by_key(|id| id.started);
        self.known = members;
        oldest_first.iter().map(|id| id.pid).collect()
    }

    /// Leaves out for good the members that are `bystanders`, and all below them. Gives the rest.
    pub fn spare(&mut self, is_bystander: impl Fn(i32) -> bool) -> Vec<i32> {
        let (mut members, mut spared) = (self.members(), BTreeSet::new());
        // Oldest first, so a parent comes before its children.
        for process in members
            .iter()
            .filter_map(|pid| system::process(*pid))
            .filter(|process| process.id != self.leader)
        {
            if spared.contains(&process.parent) || is_bystander(process.id.pid) {
                spared.insert(process.id.pid);
                self.spared.insert(process.id);
            }
        }
        members.retain(|pid| !spared.contains(pid));
        members
    }

    /// For each of the stopped `trees`, the processes that it started and that have left both its
    /// session and their parents. They are not signalled: one may be an editor, or a shared daemon.
    pub fn escaped(trees: &[&Self]) -> Vec<Vec<i32>> {
        let marked = trees.iter().filter(|tree| !tree.mark.is_empty());
        let earliest = marked.map(|tree| tree.leader.started).min();
        let mut by_mark =
            earliest.map(|since| ProcessTable::read().by_mark(since)).unwrap_or_default();
        by_mark.remove("");
        trees.iter().map(|tree| by_mark.remove(&tree.mark).unwrap_or_default()).collect()
    }

    /// Sends TERM to every member, and KILL to those left after `grace`. Says whether any was.
    pub fn stop(&mut self, grace: Duration) -> Result<bool> {
        let parent = |pid: &i32| system::process(*pid).map(|process| process.parent);
        let (own, members) = (Some(std::process::id() as i32), self.members());
        if std::iter::successors(own, parent).take(1000).any(|pid| members.contains(&pid)) {
            let message =
                "git env was started by this service, and does not signal its own ancestors";
            return Err(Error::new(Kind::Service, message).hint("run it from another shell"));
        }
        // A member that was stopped by Ctrl-Z only sees TERM once it runs again.
        self.signal(&[Signal::SIGTERM, Signal::SIGCONT]);
        if self.wait_for_end(grace, &[]) {
            return Ok(false);
        }
        if self.wait_for_end(KILL_TIMEOUT, &[Signal::SIGKILL]) {
            return Ok(true);
        }
        Err(Error::new(Kind::Service, format!("processes {:?} did not end", self.members())))
    }

    /// Repeats `signals` meanwhile, to catch what was forked since the last look.
    fn wait_for_end(&mut self, timeout: Duration, signals: &[Signal]) -> bool {
        let start = Instant::now();
        loop {
            self.signal(signals);
            // Asking after those that are known is cheap, and looking through all processes is not.
            let until = Instant::now() + 25 * POLL;
            while Instant::now() < until && self.known.iter().any(|id| is_alive(*id)) {
                sleep((start.elapsed() / 16).clamp(POLL / 2, 25 * POLL));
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
        for (id, signal) in self.known.iter().flat_map(|id| signals.iter().map(move |s| (id, s))) {
            if id.pid > 1 && is_alive(*id) {
                // It may have ended by itself just now.
                _ = kill(Pid::from_raw(id.pid), *signal);
            }
        }
    }
}

fn is_alive(id: ProcessId) -> bool {
    system::process(id.pid).is_some_and(|now| now.id == id)
}

/// The TCP ports that these processes listen on.
pub fn ports_of(pids: &[i32]) -> BTreeSet<u16> {
    system::listening(pids).into_iter().map(|(_, port)| port).collect()
}

/// Each listening process with its port, as far as this user may see them.
pub fn all_listeners() -> Vec<(i32, u16)> {
    let everyone: Vec<_> = system::processes().iter().map(|process| process.id.pid).collect();
    system::listening(&everyone)
}

/// The processes that listen on `port`. Threads that ask at the same time share the work.
pub fn listeners_on(port: u16) -> Vec<i32> {
    static LISTENERS: SharedRead<Vec<(i32, u16)>> = SharedRead::new();
    let sockets = LISTENERS.get(all_listeners);
    sockets.iter().filter(|(_, held)| *held == port).map(|(pid, _)| *pid).collect()
}
