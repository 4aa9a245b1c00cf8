//! Decides whose socket receives a connection to an address.
//!
//! A port number is not enough for that. One program can listen on `127.0.0.1:80` and another on
//! `[::1]:80`, and a socket on one address takes connections away from a socket on all addresses.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// The listening TCP sockets of the system, seen from one group of processes.
#[derive(Debug, Default, PartialEq)]
pub struct SocketOwners {
    /// The addresses that the group's processes listen on.
    pub own: BTreeSet<SocketAddr>,
    /// The addresses that other processes listen on.
    pub(super) foreign: BTreeSet<SocketAddr>,
}

impl SocketOwners {
    pub(super) fn add(&mut self, address: SocketAddr, is_own: bool) {
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        if is_own { &mut self.own } else { &mut self.foreign }.insert(address);
    }

    /// Whether a connection to `address` can only reach one of the group's sockets. It can still be
    /// refused, because a socket on `[::]` may be limited to IPv6.
    pub fn serves(&self, address: SocketAddr) -> bool {
        let best_match = |sockets: &BTreeSet<SocketAddr>| {
            let on_port = sockets.iter().filter(|socket| socket.port() == address.port());
            on_port.filter_map(|socket| precedence(socket.ip(), destination(address.ip()))).max()
        };
        // With equal sockets (`SO_REUSEPORT`), the system may choose either.
        best_match(&self.own) > best_match(&self.foreign)
    }

    /// The ports on which a local client reaches one of the group's sockets.
    pub fn served_ports(&self) -> BTreeSet<u16> {
        self.own.iter().filter(|socket| self.serves(**socket)).map(SocketAddr::port).collect()
    }
}

/// Where a connection to `address` arrives.
fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        address => address,
    }
}

/// The system gives a connection to the socket with the highest precedence. `None` if a socket on
/// `bound` cannot receive it.
fn precedence(bound: IpAddr, destination: IpAddr) -> Option<u8> {
    if bound == destination {
        Some(2)
    } else if !bound.is_unspecified() {
        None
    } else if bound.is_ipv4() == destination.is_ipv4() {
        Some(1)
    } else {
        bound.is_ipv6().then_some(0)
    }
}

#[cfg(test)]
mod tests {
    use super::SocketOwners;

    #[test]
    fn the_most_specific_socket_serves_an_address() {
        for (own, foreign, address, is_served) in [
            ("127.0.0.1:1", "[::1]:1", "127.0.0.1:1", true),
            ("[::1]:1", "127.0.0.1:1", "127.0.0.1:1", false),
            ("127.0.0.2:1", "127.0.0.1:2", "127.0.0.1:1", false),
            ("127.0.0.1:2", "127.0.0.1:3", "127.0.0.1:1", false),
            ("0.0.0.0:1", "127.0.0.1:2", "127.0.0.1:1", true),
            ("0.0.0.0:1", "127.0.0.1:2", "[::1]:1", false),
            ("0.0.0.0:1", "127.0.0.1:1", "127.0.0.1:1", false),
            ("0.0.0.0:1", "127.0.0.1:1", "0.0.0.0:1", false),
            ("0.0.0.0:1", "[::]:1", "127.0.0.1:1", true),
            ("127.0.0.1:1", "0.0.0.0:1", "0.0.0.0:1", true),
            ("127.0.0.1:1", "127.0.0.1:1", "127.0.0.1:1", false),
            ("[::]:1", "127.0.0.2:1", "127.0.0.1:1", true),
            ("[::]:1", "0.0.0.0:1", "127.0.0.1:1", false),
            ("[::]:1", "0.0.0.0:1", "[::1]:1", true),
            ("[::]:1", "[::ffff:127.0.0.1]:1", "127.0.0.1:1", false),
            ("[::ffff:127.0.0.1]:1", "[::1]:1", "127.0.0.1:1", true),
            ("[::1]:1", "127.0.0.1:1", "[::ffff:127.0.0.1]:1", false),
        ] {
            let mut owners = SocketOwners::default();
            owners.add(own.parse().unwrap(), true);
            owners.add(foreign.parse().unwrap(), false);
            let served = owners.serves(address.parse().unwrap());
            assert_eq!(served, is_served, "{address} with {own} beside {foreign}");
        }
    }

    #[test]
    fn a_port_is_not_served_if_another_socket_takes_its_local_connections() {
        let mut owners = SocketOwners::default();
        for (own, foreign) in [("0.0.0.0:1", "127.0.0.1:1"), ("[::1]:2", "127.0.0.1:2")] {
            owners.add(own.parse().unwrap(), true);
            owners.add(foreign.parse().unwrap(), false);
        }
        assert_eq!(Vec::from_iter(owners.served_ports()), [2]);
    }
}
