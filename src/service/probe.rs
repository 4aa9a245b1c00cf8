//! The TCP and HTTP readiness checks.
//!
//! A response counts only if one of the service's own processes listens on the port. Otherwise a
//! leftover process of the old server, or an unrelated program, could pass the check.

use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use ureq::http::Uri;

use super::launch::effective_environment;
use crate::config::ReadinessCheck;
use crate::error::{Error, Kind, Result};
use crate::format::Template;
use crate::process::ports_of;
use crate::store::Launch;
use crate::value::Value;

/// A network check, with the launch's variables substituted into its address.
pub struct Probe {
    host: Value,
    pub port: u16,
    /// Another program runs the service, and may listen on the port in the service's place.
    is_external: bool,
    /// `None` for a TCP check.
    request: Option<HttpRequest>,
}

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
        let host = self.host.expose();
        let is_local_ip =
            host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
        !self.is_external && (is_local_ip || host == "localhost" || host.ends_with(".localhost"))
    }

    pub fn connects(&self, timeout: Duration) -> bool {
        let mut addresses = (self.host.expose(), self.port).to_socket_addrs().into_iter().flatten();
        addresses.any(|address| TcpStream::connect_timeout(&address, timeout).is_ok())
    }

    /// Runs the check once. `members` are the ids of the service's processes. The reason for a
    /// failure is a `Value`, because it can contain the URL.
    pub fn check(&self, members: &[i32], timeout: Duration) -> Result<(), Value> {
        let port = self.port;
        if self.must_own_port() && !ports_of(members).contains(&port) {
            return Err(Value::new(format!("the service did not listen on port {port}")));
        }
        match &self.request {
            Some(request) => request.send(timeout),
            None if self.connects(timeout) => Ok(()),
            None => {
                Err(Value::new(format!("{}:{port} accepted no connection", self.host.expose())))
            }
        }
    }
}

impl HttpRequest {
    fn send(&self, timeout: Duration) -> Result<(), Value> {
        let url = self.url.expose();
        let Ok(response) = http_agent(timeout).get(url).call() else {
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
    let config = ureq::config::Config::builder().http_status_as_error(false).proxy(None);
    config.max_redirects(0).timeout_global(Some(timeout)).build().new_agent()
}
