//! What `/proc` says about processes. It has start times in clock ticks since boot, which, unlike
//! the portable ones, stay the same when the clock is set.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use nix::libc;
use nix::sys::socket::{AddressFamily, SockFlag, SockProtocol, SockType, socket};

use super::shared_read::SharedRead;
use super::{Process, ProcessId};

/// Tells this boot from others, in which the same pid and start time may have occurred.
pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

pub fn process(pid: i32) -> Option<Process> {
    // One read of a known size, where `fs::read` would make four calls.
    let mut stat = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    let stat = &stat[..length];
    // The name before the last parenthesis can hold anything.
    let fields = &stat[memchr::memrchr(b')', stat)? + 1..];
    let fields: Vec<_> = str::from_utf8(fields).ok()?.split_ascii_whitespace().take(20).collect();
    let [state, parent, _, session, .., threads, _, started] = fields[..] else { return None };
    // The first thread shows as a zombie while the others, which hold the sockets, still run.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    let id = ProcessId { pid, started: started.parse().ok()? };
    Some(Process { id, parent: parent.parse().ok()?, session: session.parse().ok()? })
}

fn pids() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub fn processes() -> Vec<Process> {
    pids().filter_map(process).collect()
}

fn strings(pid: i32, file: &str) -> Vec<OsString> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let strings = bytes.split_inclusive(|byte| *byte == 0);
    strings
        .map(|string| OsStr::from_bytes(string.strip_suffix(b"\0").unwrap_or(string)).to_owned())
        .collect()
}

pub fn arguments(pid: i32) -> Vec<OsString> {
    strings(pid, "cmdline")
}

/// Each is `NAME=value`.
pub fn environment(pid: i32) -> Vec<OsString> {
    strings(pid, "environ")
}

/// The current folders at or below `top` of processes that are this user's, and not in a container.
pub fn own_folders(top: &Path) -> HashMap<i32, PathBuf> {
    let (user, mounts) = (
        nix::unistd::geteuid().as_raw(),
        fs::metadata("/").ok().map(|root| (root.dev(), root.ino())),
    );
    let is_own = |pid: i32| {
        fs::metadata(format!("/proc/{pid}")).is_ok_and(|folder| folder.uid() == user)
            && fs::metadata(format!("/proc/{pid}/root")).ok().map(|root| (root.dev(), root.ino()))
                == mounts
    };
    let folder = |pid: i32| Some((pid, fs::read_link(format!("/proc/{pid}/cwd")).ok()?));
    pids()
        .filter_map(folder)
        .filter(|(pid, folder)| folder.starts_with(top) && is_own(*pid))
        .collect()
}

pub fn start_time(id: ProcessId) -> Option<Timestamp> {
    /// `/proc` counts in these on every architecture that matters.
    const TICK: Duration = Duration::from_millis(10);
    let uptime = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    let age =
        Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(TICK.mul_f64(id.started as f64));
    Timestamp::now().checked_sub(age).ok()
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
    static PORTS: SharedRead<HashMap<u64, u16>> = SharedRead::new();
    let ports = PORTS.get(|| ports_from_kernel().unwrap_or_else(ports_from_tables));
    held.iter().filter_map(|(pid, inode)| Some((*pid, *ports.get(inode)?))).collect()
}

/// By inode, through the kernel's socket diagnostics, which can be asked for listeners alone. The
/// tables in `/proc` go through every connection, and take over 10 ms even when there is none.
pub(super) fn ports_from_kernel() -> Option<HashMap<u64, u16>> {
    const BY_FAMILY: u16 = 20;
    const LISTEN: u32 = 1 << 10;
    let (kind, mut ports, mut reply) = (SockType::Datagram, HashMap::new(), vec![0; 32 << 10]);
    let mut socket = fs::File::from(
        socket(AddressFamily::Netlink, kind, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkSockDiag)
            .ok()?,
    );
    for family in [libc::AF_INET, libc::AF_INET6] {
        // A header of 16 bytes, and a request of 56 whose filter is left empty.
        let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
        let wanted = [family as u8, libc::IPPROTO_TCP as u8, 0, 0];
        let request = [
            &72u32.to_ne_bytes()[..],
            &BY_FAMILY.to_ne_bytes(),
            &flags.to_ne_bytes(),
            &[0; 8],
            &wanted,
            &LISTEN.to_ne_bytes(),
            &[0; 48],
        ];
        socket.write_all(&request.concat()).ok()?;
        'dump: loop {
            let length = socket.read(&mut reply).ok().filter(|length| *length > 0)?;
            let mut rest = &reply[..length];
            while let Some(length) =
                rest.first_chunk().map(|length| u32::from_ne_bytes(*length) as usize)
            {
                match u16::from_ne_bytes(*rest.get(4..)?.first_chunk()?) {
                    BY_FAMILY if length >= 88 => {
                        let inode = u32::from_ne_bytes(*rest.get(84..)?.first_chunk()?);
                        ports.insert(inode.into(), u16::from_be_bytes(*rest[20..].first_chunk()?));
                    }
                    kind if i32::from(kind) == libc::NLMSG_DONE
                        && rest.get(16..20).is_none_or(|error| error == [0; 4]) =>
                    {
                        break 'dump;
                    }
                    _ => return None,
                }
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }
    Some(ports)
}

pub(super) fn ports_from_tables() -> HashMap<u64, u16> {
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
