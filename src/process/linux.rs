//! What `/proc` says about processes. It has start times in clock ticks since boot, which, unlike
//! the portable ones, stay the same when the clock is set.

use std::collections::HashMap;
use std::fs;

use super::{Process, ProcessId};

/// Tells this boot from others, in which the same pid and start time may have occurred.
pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

pub fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the last parenthesis can hold anything.
    let fields = &stat[memchr::memrchr(b')', &stat)? + 1..];
    let fields: Vec<_> = str::from_utf8(fields).ok()?.split_ascii_whitespace().take(20).collect();
    let [state, parent, _, session, .., threads, _, started] = fields[..] else { return None };
    // The first thread shows as a zombie while the others, which hold the sockets, still run.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    let id = ProcessId { pid, started: started.parse().ok()? };
    Some(Process { id, parent: parent.parse().ok()?, session: session.parse().ok()? })
}

pub fn processes() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// Whether the process was started with `NAME=value`.
pub fn has_variable(pid: i32, assignment: &str) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == assignment.as_bytes())
}

/// The TCP ports that these processes listen on.
pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    let sockets = |&pid: &i32| {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors.filter_map(move |descriptor| {
            let target = fs::read_link(descriptor.path()).ok()?;
            let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?;
            Some((pid, inode.parse::<u64>().ok()?))
        })
    };
    let held: Vec<_> = pids.iter().flat_map(sockets).collect();
    if held.is_empty() {
        return Vec::new();
    }
    let ports = ports_by_inode();
    held.iter().filter_map(|(pid, inode)| Some((*pid, *ports.get(inode)?))).collect()
}

fn ports_by_inode() -> HashMap<u64, u16> {
    const LISTEN: &str = "0A";
    let socket = |line: &str| {
        let fields: Vec<_> = line.split_ascii_whitespace().take(10).collect();
        let [_, local, _, LISTEN, .., inode] = fields[..] else { return None };
        Some((inode.parse().ok()?, u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok()?))
    };
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|t| fs::read_to_string(t).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).filter_map(socket).collect()
}
