//! Notices that a starting service will not become ready, although its command keeps running.
//!
//! A missing worker alone is no proof. The reloader may be about to restart it, another task may
//! be building the file that it needs, or it may have been a helper that has done its work. So the
//! alarm needs a stall that lasts while the rest of the service has nothing left to do.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::reloaders::{Member, Reloader};
use super::workers::{Ending, Stall, Workers};
use crate::fs::LogPosition;
use crate::process::{ProcessTree, listening_sockets};

/// The time between two looks, and before the first. A quick start is over before it.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// How long a stall must last.
const GRACE_TIME: Duration = Duration::from_millis(800);
/// How long a stall must last while another task, such as `tsc --watch`, could still write a file.
const LONG_GRACE_TIME: Duration = Duration::from_secs(2);
/// A process that uses this much CPU time between two looks is at work.
const BUSY_CPU_TIME: Duration = Duration::from_millis(20);

/// What the readiness check waits for.
#[derive(Clone, Copy)]
pub enum Goal {
    /// An answer on this port of the service.
    Port(u16),
    /// That the service listens on this many ports.
    PortCount(usize),
    /// Something that the processes do not show, such as a line of output.
    Signal,
    /// Only that the service stays alive.
    Survival,
}

pub struct CrashWatch {
    tree: ProcessTree,
    goal: Goal,
    /// The place in the log from which messages count.
    read_from: LogPosition,
    /// The end of the log at the previous look.
    log_end: LogPosition,
    next_look: Instant,
    /// The CPU time of each process at the previous look.
    cpu_times: HashMap<i32, Duration>,
    /// The latest worker of each reloader, and when that worker was first seen.
    workers: HashMap<i32, (i32, Instant)>,
    /// Since when a stall has lasted, with nothing else at work.
    stalled_since: Option<Instant>,
    /// Whether the stall at the previous look will raise the alarm if it lasts.
    has_fatal_stall: bool,
    /// The reason for the alarm, once it has been raised.
    alarm: Option<String>,
}

impl CrashWatch {
    pub fn new(tree: ProcessTree, goal: Goal, read_from: LogPosition) -> Self {
        Self {
            tree,
            goal,
            log_end: read_from.clone(),
            read_from,
            next_look: Instant::now() + LOOK_INTERVAL,
            cpu_times: HashMap::new(),
            workers: HashMap::new(),
            stalled_since: None,
            has_fatal_stall: false,
            alarm: None,
        }
    }

    /// Why the service will not become ready. It is cheap to call this often.
    pub fn alarm(&mut self) -> Option<String> {
        if self.alarm.is_none() && Instant::now() >= self.next_look {
            self.alarm = self.look();
            self.next_look = Instant::now() + LOOK_INTERVAL;
        }
        self.alarm.clone()
    }

    pub fn has_fatal_stall(&self) -> bool {
        self.has_fatal_stall
    }

    pub fn read_workers(&self, pids: &[i32]) -> Workers {
        Workers::read(pids, &self.read_from)
    }

    /// Whether the app behind a wrapper or a reloader has yet to run for `time`.
    pub fn is_app_younger_than(&self, workers: &Workers, time: Duration) -> bool {
        let has_finished = |member: &Member| {
            let mut stalls = workers.stalls.iter();
            stalls.any(|stall| stall.pid == member.pid && stall.ending == Ending::Finished)
        };
        let is_young = |member: &Member| {
            let worker = workers.members.worker_of(member.pid);
            if !matches!(member.reloader, Some(Reloader::Command { .. })) {
                return member.is_launcher() && worker.is_none();
            }
            match (worker, self.workers.get(&member.pid)) {
                (Some(worker), Some((pid, seen))) => worker.pid != *pid || seen.elapsed() < time,
                (Some(_), None) => true,
                (None, _) if has_finished(member) => false,
                (None, _) if self.has_fatal_stall => true,
                // The reloader is still starting, unless it has been idle for a while.
                (None, _) => self.stalled_since.is_none_or(|since| since.elapsed() < GRACE_TIME),
            }
        };
        workers.members.0.iter().any(is_young)
    }

    fn look(&mut self) -> Option<String> {
        let log_end = LogPosition::end(self.read_from.path());
        let pids = self.tree.members();
        let workers = self.read_workers(&pids);
        let has_new_worker = self.remember_workers(&workers);
        self.has_fatal_stall = false;
        let alarm = if has_new_worker || workers.stalls.is_empty() {
            self.stalled_since = None;
            None
        } else {
            self.judge(&workers, &pids)
        };
        self.log_end = log_end;
        let members = workers.members.0.iter();
        self.cpu_times = members.map(|member| (member.pid, member.activity.cpu_time)).collect();
        alarm
    }

    /// Returns whether a reloader has started a worker since the previous look.
    fn remember_workers(&mut self, workers: &Workers) -> bool {
        let mut has_new_worker = false;
        for reloader in workers.members.0.iter().filter(|member| member.reloader.is_some()) {
            let Some(worker) = workers.members.worker_of(reloader.pid) else { continue };
            let previous = self.workers.get(&reloader.pid).map(|(pid, _)| *pid);
            if previous == Some(worker.pid) {
                continue;
            }
            // Django's crash shows only in the log, where it must not be blamed on the new worker.
            if previous.is_some() && reloader.reloader == Some(Reloader::Django) {
                self.read_from = self.log_end.clone();
            }
            self.workers.insert(reloader.pid, (worker.pid, Instant::now()));
            has_new_worker = true;
        }
        has_new_worker
    }

    fn judge(&mut self, workers: &Workers, pids: &[i32]) -> Option<String> {
        let stall = workers.stalls.first()?;
        let members = &workers.members.0;
        let is_stalled = |pid: i32| workers.stalls.iter().any(|stall| stall.pid == pid);
        let mut sockets = listening_sockets(pids);
        sockets.retain(|(pid, _)| !is_stalled(*pid));
        let other_tasks = other_tasks(workers, &sockets);
        // A reloader without a worker may be starting, or compiling the app.
        let undecided = members
            .iter()
            .filter(|member| member.reloader.is_some() && is_stalled(member.pid))
            .filter(|_| stall.ending == Ending::Unknown);
        if other_tasks.iter().copied().chain(undecided).any(|member| self.is_busy(member)) {
            self.stalled_since = None;
            return None;
        }
        let mut grace_time = GRACE_TIME;
        // With no check to go by, a reloader that pauses before its first worker needs more time.
        let may_be_starting =
            stall.ending == Ending::Unknown && matches!(self.goal, Goal::Survival);
        if may_be_starting || !other_tasks.is_empty() {
            let delays = members.iter().filter_map(|member| match member.reloader {
                Some(Reloader::Command { delay }) => Some(delay),
                _ => None,
            });
            grace_time = LONG_GRACE_TIME.saturating_add(delays.max().unwrap_or_default());
        }
        let has_lasted =
            self.stalled_since.get_or_insert_with(Instant::now).elapsed() >= grace_time;
        let ports = sockets.iter().map(|(_, port)| *port).collect();
        self.has_fatal_stall = self.is_fatal(stall, &ports, other_tasks.is_empty());
        (has_lasted && self.has_fatal_stall).then(|| stall.reason.clone())
    }

    /// Whether the goal cannot be reached any more. `ports` are those that live apps listen on.
    fn is_fatal(&self, stall: &Stall, ports: &BTreeSet<u16>, is_last_task: bool) -> bool {
        let lacks_port = match self.goal {
            // The stalled app is not the one that the check asks.
            Goal::Port(port) if ports.contains(&port) => return false,
            Goal::Port(_) => true,
            Goal::PortCount(count) => ports.len() < count,
            Goal::Signal | Goal::Survival => false,
        };
        let is_all_that_ran = is_last_task && ports.is_empty();
        match stall.ending {
            // A service that has all of its ports back can do without the task.
            Ending::Crashed if matches!(self.goal, Goal::PortCount(_)) => {
                lacks_port || stall.is_reloader
            }
            Ending::Crashed => true,
            Ending::Unknown if lacks_port => is_last_task,
            Ending::Unknown => is_all_that_ran,
            Ending::Finished => is_all_that_ran && lacks_port,
        }
    }

    /// A script that sleeps counts too, because it has more steps to run.
    fn is_busy(&self, member: &Member) -> bool {
        let activity = &member.activity;
        let has_worked =
            |before: &Duration| activity.cpu_time.saturating_sub(*before) >= BUSY_CPU_TIME;
        activity.is_runnable
            || member.name == "sleep"
            || self.cpu_times.get(&member.pid).is_none_or(has_worked)
    }
}

/// The processes that may still bring the service up: those that belong neither to a stalled
/// reloader nor to an app that already listens on one of `sockets`.
fn other_tasks<'a>(workers: &'a Workers, sockets: &[(i32, u16)]) -> Vec<&'a Member> {
    let members = &workers.members;
    let mut roots = BTreeSet::new();
    let mut wrappers = BTreeSet::new();
    for member in &members.0 {
        let lineage = members.with_ancestors(member);
        if sockets.iter().any(|(pid, _)| *pid == member.pid) {
            roots.insert(member.pid);
            wrappers.extend(lineage.map(|above| above.pid));
        } else if workers.stalls.iter().any(|stall| stall.pid == member.pid) {
            // The remaining children of a task runner are other tasks.
            if member.reloader.is_some() {
                roots.insert(member.pid);
            }
            wrappers.extend(lineage.filter(|above| !above.may_be_app()).map(|above| above.pid));
        }
    }
    let settled = members.with_descendants(&roots);
    let is_other = |member: &&Member| {
        !settled.contains(&member.pid)
            && !wrappers.contains(&member.pid)
            && member.name != "git-env"
    };
    members.0.iter().filter(is_other).collect()
}
