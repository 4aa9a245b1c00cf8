//! Reads information about processes from `/proc`. Start times are clock ticks since boot, so,
//! unlike the start times in `portable`, they stay the same when the system clock is set.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use procfs::net::TcpState;
use procfs::process::{FDTarget, Process as ProcEntry};
use procfs::{Current, Uptime};

use super::id::{Activity, Process, ProcessId};
use super::shared_read::SharedRead;
use super::socket_owners::SocketOwners;
use crate::fs;

/// Identifies this boot. In another boot, another process can have the same pid and start time.
pub fn boot_id() -> String {
    procfs::sys::kernel::random::boot_id().unwrap_or_default()
}

/// The live process with this pid. `None` if the process has ended, even if it is still a zombie.
pub fn process(pid: i32) -> Option<Process> {
    describe(&ProcEntry::new(pid).ok()?)
}

/// All live processes.
pub fn processes() -> Vec<Process> {
    all_entries().filter_map(|entry| describe(&entry)).collect()
}

/// Each entry holds a file descriptor open, so callers do not collect the entries.
fn all_entries() -> impl Iterator<Item = ProcEntry> {
    procfs::process::all_processes().into_iter().flatten().flatten()
}

fn describe(entry: &ProcEntry) -> Option<Process> {
    let stat = entry.stat().ok()?;
    // The main thread can be a zombie while other threads still run and hold the sockets.
    if matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1 {
        return None;
    }
    let id = ProcessId { pid: entry.pid(), started: stat.starttime };
    Some(Process { id, parent: stat.ppid, session: stat.session })
}

pub fn activity(pid: i32) -> Option<Activity> {
    let stat = ProcEntry::new(pid).ok()?.stat().ok()?;
    let milliseconds = (stat.utime + stat.stime) * 1000 / procfs::ticks_per_second();
    Some(Activity {
        parent: stat.ppid,
        cpu_time: Duration::from_millis(milliseconds),
        is_runnable: matches!(stat.state, 'R' | 'D'),
    })
}

/// The command line of a process. Empty if it cannot be read.
pub fn arguments(pid: i32) -> Vec<OsString> {
    let command_line = read_command_line(pid).unwrap_or_default();
    command_line
        .split_inclusive(|byte| *byte == 0)
        .map(|argument| argument.strip_suffix(b"\0").unwrap_or(argument))
        .map(|argument| OsStr::from_bytes(argument).to_owned())
        .collect()
}

/// procfs's own `cmdline` drops empty arguments and fails on bytes that are not UTF-8. A service
/// is restarted with these arguments, so they must be exact.
fn read_command_line(pid: i32) -> Option<Vec<u8>> {
    let mut file = ProcEntry::new(pid).ok()?.open_relative("cmdline").ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The variables that a process was started with, except those that are not UTF-8.
pub fn environment(pid: i32) -> HashMap<String, String> {
    let variables = ProcEntry::new(pid).and_then(|entry| entry.environ()).unwrap_or_default();
    variables
        .into_iter()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// The working directory, by pid, of each process of this user that runs in or below `root`.
/// Processes in a container are left out.
pub fn working_directories(root: &Path) -> HashMap<i32, PathBuf> {
    let user = nix::unistd::geteuid().as_raw();
    let our_root = fs::file_id(Path::new("/"));
    let mut directories = HashMap::new();
    for entry in all_entries() {
        let Ok(directory) = entry.cwd() else { continue };
        if !directory.starts_with(root) || entry.uid().ok() != Some(user) {
            continue;
        }
        // The link's text is "/" in a container too, so compare the directories themselves.
        let root_link = format!("/proc/{}/root", entry.pid());
        if fs::file_id(Path::new(&root_link)) == our_root {
            directories.insert(entry.pid(), directory);
        }
    }
    directories
}

/// The calendar time at which a process started.
pub fn start_time(id: ProcessId) -> Option<Timestamp> {
    let uptime = Duration::try_from_secs_f64(Uptime::current().ok()?.uptime).ok()?;
    let seconds_after_boot = id.started as f64 / procfs::ticks_per_second() as f64;
    let age = uptime.saturating_sub(Duration::try_from_secs_f64(seconds_after_boot).ok()?);
    Timestamp::now().checked_sub(age).ok()
}

/// The TCP ports (IPv4 and IPv6) that these processes listen on, as (pid, port).
///
/// The kernel can need 10 ms to list its sockets, so ask about many processes in one call.
pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    let mut sockets = Vec::new();
    for &pid in pids {
        sockets.extend(socket_inodes(pid).into_iter().map(|inode| (pid, inode)));
    }
    if sockets.is_empty() {
        return Vec::new();
    }
    let addresses = listening_addresses_by_inode();
    sockets.iter().filter_map(|(pid, inode)| Some((*pid, addresses.get(inode)?.port()))).collect()
}

/// The listening TCP sockets of these processes, and those of all others, of any user.
pub fn socket_owners(pids: &[i32]) -> SocketOwners {
    let own_inodes: HashSet<_> = pids.iter().copied().flat_map(socket_inodes).collect();
    let mut owners = SocketOwners::default();
    if !own_inodes.is_empty() {
        for (inode, address) in listening_addresses_by_inode().iter() {
            owners.add(*address, own_inodes.contains(inode));
        }
    }
    owners
}

fn socket_inodes(pid: i32) -> Vec<u64> {
    let Ok(descriptors) = ProcEntry::new(pid).and_then(|entry| entry.fd()) else {
        return Vec::new();
    };
    descriptors
        .flatten()
        .filter_map(|descriptor| match descriptor.target {
            FDTarget::Socket(inode) => Some(inode),
            _ => None,
        })
        .collect()
}

fn listening_addresses_by_inode() -> Arc<HashMap<u64, SocketAddr>> {
    static ADDRESSES: SharedRead<HashMap<u64, SocketAddr>> = SharedRead::new();
    ADDRESSES.get(|| {
        if let Some(addresses) = super::netlink::listening_addresses() {
            return addresses;
        }
        let ipv4 = procfs::net::tcp().unwrap_or_default();
        let ipv6 = procfs::net::tcp6().unwrap_or_default();
        ipv4.into_iter()
            .chain(ipv6)
            .filter(|socket| socket.state == TcpState::Listen)
            .map(|socket| (socket.inode, socket.local_address))
            .collect()
    })
}
