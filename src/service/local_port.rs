//! Tells which variables hold a port of the work tree's own, and which ports are free for them.

use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener};

use crate::config::{Config, ValueType};
use crate::secret::name_words;

/// Whether "port" is one of the words of `key`.
pub fn has_port_word(key: &str) -> bool {
    name_words(key).iter().any(|word| word == "port")
}

/// Whether `key` holds a port, and each work tree has its own.
pub fn is_local_port(config: &Config, key: &str) -> bool {
    config.rules.get(key).is_some_and(|rule| {
        rule.local
            && rule.derived.is_none()
            && (rule.kind == Some(ValueType::Port) || has_port_word(key))
    })
}

/// Whether no process on this machine listens on `port`. On macOS, a socket on every address does
/// not keep another socket from a loopback address, so both kinds are tried.
pub fn is_free_port(port: u16) -> bool {
    ["127.0.0.1", "::1", "0.0.0.0", "::"].iter().all(|host| {
        !TcpListener::bind((*host, port)).is_err_and(|cause| cause.kind() == ErrorKind::AddrInUse)
    })
}

/// Whether `host` is a name or an address of this machine.
pub fn is_this_machine(host: &str) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    is_localhost(host) || address.is_ok_and(|address| is_own(address.to_canonical()))
}

pub(super) fn is_localhost(host: &str) -> bool {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    host == "localhost" || host.ends_with(".localhost")
}
