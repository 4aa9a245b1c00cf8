//! The types that identify and describe one process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Identifies a process. The system reuses a pid, but never with the same start time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: i32,
    /// The start time: clock ticks since boot on Linux, and Unix seconds elsewhere.
    pub started: u64,
}

/// A running process. Zombies do not count as running.
#[derive(Clone, Copy, Debug)]
pub(super) struct Process {
    pub id: ProcessId,
    /// The pid of the parent process.
    pub parent: i32,
    /// The session id, which is the pid of the session leader.
    pub session: i32,
}

/// Where a process stands in the tree, and how much it works.
#[derive(Clone, Copy, Debug)]
pub struct Activity {
    /// The pid of the parent process.
    pub parent: i32,
    pub cpu_time: Duration,
    /// It runs, or waits only for a CPU or a disk. False where the system does not tell.
    pub is_runnable: bool,
}
