//! The TCP and HTTP readiness checks.
//!
//! A response counts only if one of the service's own processes listens on the address that is
//! asked. Otherwise a leftover process of the old server, or an unrelated program, could pass the
//! check.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use super::commands::{INTERRUPTED, IsCancelled, StepResult};
use super::launch_environment::effective_environment;
use super::local_port::{is_localhost, is_this_machine};
use crate::config::ReadinessCheck;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::Template;
use crate::process::socket_owners;
use crate::store::Launch;
use crate::value::Value;

/// How often a request that has no answer yet asks whether it should go on waiting.
const CANCEL_INTERVAL: Duration = Duration::from_millis(50);

/// A network check, with the launch's variables substituted into its address.
pub struct Probe {
    host: Value,
    pub port: u16,
    /// Another program runs the service, and may listen on the port in the service's place.
    is_external: bool,
    /// `None` for a TCP check.
    request: Option<HttpRequest>,
}

#[derive(Clone)]
struct HttpRequest {
    url: Value,
    /// `None` accepts any status from 200 to 399.
    expected_status: Option<u16>,
}

impl Probe {
    /// `None` if the service's check does not use the network.
    pub fn for_launch(launch: &Launch) -> Result<Option<Self>> {
        let is_external = launch.service.external.is_some();
        let variables = effective_environment(launch);
        let expand = |text| {
            Template::parse(text).expand(&mut |variable| Ok(variables.get(variable).cloned()))
        };
        let name = &launch.service.name;
        let invalid = |part| {
            Error::new(Kind::Service, format!("the `ready` setting of {name} has no valid {part}"))
        };
        Ok(Some(match &launch.service.ready.check {
            ReadinessCheck::Log { .. }
            | ReadinessCheck::Command { .. }
            | ReadinessCheck::Process
            | ReadinessCheck::Automatic
            | ReadinessCheck::None => return Ok(None),
            ReadinessCheck::Tcp { host, port } => {
                let port = expand(port)?.expose().trim().parse().map_err(|_| invalid("port"))?;
                Self { host: expand(host)?, port, is_external, request: None }
            }
            ReadinessCheck::Http { url, status } => {
                let url = expand(url)?;
                let uri =
                    url.expose().parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
                let authority =
                    uri.as_ref().and_then(Uri::authority).ok_or_else(|| invalid("http:// URL"))?;
                let port = match authority.port_u16() {
                    Some(port) => port,
                    None if authority.as_str().ends_with(authority.host()) => 80,
                    None => return Err(invalid("port")),
                };
                let host = Value::new(authority.host().trim_matches(['[', ']']));
                Self {
                    host,
                    port,
                    is_external,
                    request: Some(HttpRequest { url, expected_status: *status }),
                }
            }
        }))
    }

    /// Whether one of the service's own processes must listen on the port. This is true for a local
    /// address, unless the service is external.
    pub fn must_own_port(&self) -> bool {
        !self.is_external && self.is_local()
    }

    /// Whether the address is on this machine.
    pub fn is_local(&self) -> bool {
        is_this_machine(self.host.expose())
    }

    /// Whether the process `pid` could get connections that are meant for the service. `127.0.0.1`
    /// and `[::1]` compete with each other, because a browser takes either for `localhost`.
    pub fn competes_with(&self, pid: i32) -> bool {
        // Another loopback address, such as 127.0.0.2, is on this machine but does not compete.
        let answers_localhost = |ip: IpAddr| {
            ip.is_unspecified() || ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST
        };
        let asked = self.addresses();
        let competes = |ip: IpAddr| {
            let mut asked = asked.iter().map(|address| address.ip().to_canonical());
            ip.is_unspecified()
                || asked.any(|it| it == ip || (answers_localhost(it) && answers_localhost(ip)))
        };
        socket_owners(&[pid]).own.iter().any(|it| it.port() == self.port && competes(it.ip()))
    }

    /// The addresses that the host stands for. As in a browser, `localhost` is both loopback
    /// addresses, even if the system's resolver gives only one.
    fn addresses(&self) -> Vec<SocketAddr> {
        let resolved = (self.host.expose(), self.port).to_socket_addrs();
        let mut addresses: Vec<_> = resolved.into_iter().flatten().collect();
        if is_localhost(self.host.expose()) {
            for ip in [IpAddr::from(Ipv4Addr::LOCALHOST), IpAddr::from(Ipv6Addr::LOCALHOST)] {
                if addresses.iter().all(|address| address.ip() != ip) {
                    addresses.push(SocketAddr::new(ip, self.port));
                }
            }
        }
        addresses
    }

    /// Whether any program accepts a connection.
    pub fn connects(&self, timeout: Duration) -> bool {
        connects_to_any(&self.addresses(), timeout)
    }

    /// The host's addresses on which only the service's own processes can be reached. Fails if
    /// there is none.
    pub fn own_addresses(&self, members: &[i32]) -> Result<Vec<SocketAddr>, Value> {
        let port = self.port;
        let owners = socket_owners(members);
        let (own, others): (Vec<_>, Vec<_>) =
            self.addresses().into_iter().partition(|address| owners.serves(*address));
        if !own.is_empty() {
            return Ok(own);
        }
        let elsewhere: Vec<_> = owners.own.iter().filter(|socket| socket.port() == port).collect();
        Err(Value::new(if elsewhere.is_empty() {
            format!("the service did not listen on port {port}")
        } else {
            format!(
                "the service listened on {}, but did not get the connections to {}",
                comma_list(elsewhere),
                comma_list(others)
            )
        }))
    }

    /// Runs the check once. `members` are the ids of the service's processes. The reason for a
    /// failure is a `Value`, because it can contain the URL.
    pub fn check(
        &self,
        members: &[i32],
        timeout: Duration,
        is_cancelled: IsCancelled,
    ) -> StepResult {
        let own = if self.must_own_port() { Some(self.own_addresses(members)?) } else { None };
        if let Some(request) = &self.request {
            let agent = match own {
                Some(addresses) => {
                    let (config, connector) = (http_config(timeout), DefaultConnector::default());
                    ureq::Agent::with_parts(config, connector, FixedAddresses(addresses))
                }
                None => http_agent(timeout),
            };
            return request.send_unless_cancelled(agent, is_cancelled);
        }
        if connects_to_any(&own.unwrap_or_else(|| self.addresses()), timeout) {
            return Ok(());
        }
        Err(Value::new(format!("{}:{} accepted no connection", self.host.expose(), self.port)))
    }
}

fn connects_to_any(addresses: &[SocketAddr], timeout: Duration) -> bool {
    addresses.iter().any(|address| TcpStream::connect_timeout(address, timeout).is_ok())
}

/// Sends a request only to these addresses. The URL stays as it is, and so does the `Host` header.
#[derive(Debug)]
struct FixedAddresses(Vec<SocketAddr>);

impl Resolver for FixedAddresses {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        /// ureq's list of addresses has a fixed capacity.
        const CAPACITY: usize = 16;
        let mut addresses = self.empty();
        self.0.iter().take(CAPACITY).for_each(|address| addresses.push(*address));
        Ok(addresses)
    }
}

impl HttpRequest {
    /// A socket whose worker has died accepts the request and never answers. ureq cannot be
    /// interrupted, so it runs on a thread that is left to reach its timeout.
    fn send_unless_cancelled(&self, agent: ureq::Agent, is_cancelled: IsCancelled) -> StepResult {
        let (sender, receiver) = mpsc::channel();
        let request = self.clone();
        // If the thread cannot start, the channel is closed, which is reported below.
        _ = thread::Builder::new().spawn(move || _ = sender.send(request.send(&agent)));
        loop {
            match receiver.recv_timeout(CANCEL_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Value::new("the request could not be sent"));
                }
                Err(RecvTimeoutError::Timeout) if is_cancelled() => {
                    return Err(Value::new(INTERRUPTED));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn send(&self, agent: &ureq::Agent) -> StepResult {
        let url = self.url.expose();
        let Ok(response) = agent.get(url).call() else {
            return Err(Value::new(format!("GET {url} gave no answer")));
        };
        let status = response.status().as_u16();
        let is_expected = match self.expected_status {
            Some(expected) => status == expected,
            None => (200..400).contains(&status),
        };
        if is_expected { Ok(()) } else { Err(Value::new(format!("GET {url} gave {status}"))) }
    }
}

/// The local port that the service's own processes must listen on to pass the readiness check.
pub fn required_port(launch: &Launch) -> Option<u16> {
    let probe = Probe::for_launch(launch).ok()??;
    probe.must_own_port().then_some(probe.port)
}

/// An HTTP client that uses no proxy, follows no redirects and has a timeout, unlike ureq's
/// default.
pub fn http_agent(timeout: Duration) -> ureq::Agent {
    http_config(timeout).new_agent()
}

fn http_config(timeout: Duration) -> Config {
    let config = Config::builder().http_status_as_error(false).proxy(None);
    config.max_redirects(0).timeout_global(Some(timeout)).build()
}
