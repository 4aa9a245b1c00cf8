//! Reads the arguments, environment, age and listening ports of processes.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::id::Activity;
use super::shared_read::SharedRead;
use super::socket_owners::SocketOwners;
use super::system;
use crate::value::{Value, Variables};

/// The command line of a process, which the process may have rewritten. Bytes that are not UTF-8
/// become U+FFFD.
pub fn arguments_of(pid: i32) -> Vec<Value> {
    system::arguments(pid).iter().map(|argument| Value::new(argument.to_string_lossy())).collect()
}

/// The environment that a process was started with. Variables that it set later are not included.
pub fn environment_of(pid: i32) -> Variables {
    system::environment(pid).into_iter().map(|(name, value)| (name, Value::new(value))).collect()
}

/// The pid and the port of each TCP socket that these processes listen on.
pub fn listening_sockets(pids: &[i32]) -> Vec<(i32, u16)> {
    system::listening(pids)
}

/// The addresses that these processes listen on, and those that all others listen on.
pub fn socket_owners(pids: &[i32]) -> SocketOwners {
    system::socket_owners(pids)
}

/// `None` if the process has ended.
pub fn activity_of(pid: i32) -> Option<Activity> {
    system::activity(pid)
}

/// How long a process has been running. `None` if it has ended.
pub fn age_of(pid: i32) -> Option<std::time::Duration> {
    let started = system::start_time(system::process(pid)?.id)?;
    Some(Timestamp::now().duration_since(started).unsigned_abs())
}

/// The TCP ports that these processes listen on.
pub fn ports_of(pids: &[i32]) -> BTreeSet<u16> {
    system::listening(pids).into_iter().map(|(_, port)| port).collect()
}

/// The (pid, port) of every listening TCP socket that this user is allowed to see.
pub fn all_listeners() -> Vec<(i32, u16)> {
    let all_pids: Vec<_> = system::processes().iter().map(|process| process.id.pid).collect();
    system::listening(&all_pids)
}

/// The processes that listen on `port`. Threads that ask at the same time share the work.
pub fn listeners_on(port: u16) -> Vec<i32> {
    static LISTENERS: SharedRead<Vec<(i32, u16)>> = SharedRead::new();
    let sockets = LISTENERS.get(all_listeners);
    sockets
        .iter()
        .filter(|(_, listening_port)| *listening_port == port)
        .map(|(pid, _)| *pid)
        .collect()
}

/// Whether `pid` is this process, or has started it directly or through other processes.
pub fn is_ancestor(pid: i32) -> bool {
    let parent = |pid: &i32| system::process(*pid).map(|process| process.parent);
    let own_pid = std::process::id() as i32;
    std::iter::successors(Some(own_pid), parent).take(1000).any(|ancestor| ancestor == pid)
}
