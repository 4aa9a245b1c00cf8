//! Asks the Linux kernel for its listening TCP sockets, as `ss` does. See `man 7 sock_diag`.
//!
//! That takes about 0.1 ms. `/proc/net/tcp` takes about 10 ms, because the kernel then also walks
//! its whole table of connections, and a service is not reported as ready until that is done.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::FromRawFd;

use nix::libc;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u32 = 10;
const HEADER_SIZE: usize = 16;
/// A header and an `inet_diag_req_v2`.
const REQUEST_SIZE: usize = HEADER_SIZE + 56;

/// The address of each listening socket, by inode. `None` if the kernel does not answer such
/// requests, as in some sandboxes.
pub(super) fn listening_addresses() -> Option<HashMap<u64, SocketAddr>> {
    let mut socket = open_socket()?;
    let mut addresses = HashMap::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        socket.write_all(&request(family as u8)).ok()?;
        read_answers(&mut socket, &mut addresses)?;
    }
    // Some sandboxes accept the request, and list nothing.
    (!addresses.is_empty()).then_some(addresses)
}

#[expect(unsafe_code, reason = "the standard library cannot open a netlink socket")]
fn open_socket() -> Option<File> {
    let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC;
    // SAFETY: `socket` takes no pointers, and nothing else owns the descriptor that it returns.
    unsafe {
        let descriptor = libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_SOCK_DIAG);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    }
}

fn request(family: u8) -> Vec<u8> {
    let mut request = Vec::from((REQUEST_SIZE as u32).to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend(((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request.resize(HEADER_SIZE, 0);
    request.extend([family, libc::IPPROTO_TCP as u8, 0, 0]);
    request.extend((1_u32 << TCP_LISTEN).to_ne_bytes());
    request.resize(REQUEST_SIZE, 0);
    request
}

fn read_answers(socket: &mut File, addresses: &mut HashMap<u64, SocketAddr>) -> Option<()> {
    let mut buffer = vec![0; 32 << 10];
    loop {
        let count = socket.read(&mut buffer).ok().filter(|count| *count > 0)?;
        let mut messages = &buffer[..count];
        while !messages.is_empty() {
            let length = u32::from_ne_bytes(field(messages, 0)?) as usize;
            let kind = u16::from_ne_bytes(field(messages, 4)?);
            let body = messages.get(HEADER_SIZE..length)?;
            if i32::from(kind) == libc::NLMSG_DONE {
                return (i32::from_ne_bytes(field(body, 0)?) == 0).then_some(());
            }
            if kind != SOCK_DIAG_BY_FAMILY {
                return None;
            }
            let (inode, address) = parse_socket(body)?;
            addresses.insert(inode, address);
            messages = messages.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

/// The inode and the local address in an `inet_diag_msg`.
fn parse_socket(body: &[u8]) -> Option<(u64, SocketAddr)> {
    let ip = match i32::from(*body.first()?) {
        libc::AF_INET => IpAddr::from(field::<4>(body, 8)?),
        _ => IpAddr::from(field::<16>(body, 8)?),
    };
    let port = u16::from_be_bytes(field(body, 4)?);
    Some((u32::from_ne_bytes(field(body, 68)?).into(), SocketAddr::new(ip, port)))
}

fn field<const SIZE: usize>(bytes: &[u8], offset: usize) -> Option<[u8; SIZE]> {
    bytes.get(offset..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn listeners_are_found_with_their_inodes_and_connections_are_not() {
        // Some containers have no IPv6.
        let binds = ["127.0.0.1:0", "[::1]:0"].repeat(150).into_iter().map(TcpListener::bind);
        let listeners: Vec<_> = binds.flatten().collect();
        let connection = TcpStream::connect(listeners[0].local_addr().unwrap()).unwrap();
        let addresses = super::listening_addresses().unwrap();
        for listener in &listeners {
            let inode = nix::sys::stat::fstat(listener).unwrap().st_ino;
            assert_eq!(addresses[&inode], listener.local_addr().unwrap());
        }
        assert!(!addresses.contains_key(&nix::sys::stat::fstat(&connection).unwrap().st_ino));
    }
}
