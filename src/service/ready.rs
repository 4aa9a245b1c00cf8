//! Asks a service whether it is up.
//!
//! An answer counts only if one of the service's own processes holds the port. Otherwise an
//! orphan of the old server, or a stranger, would pass for the new one.

use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use ureq::http::Uri;

use super::launch::effective;
use crate::config::Check;
use crate::error::{Error, Kind, Result};
use crate::format::Template;
use crate::process::ports_of;
use crate::store::Launch;
use crate::value::Value;

/// A check, with its address filled in from the launch's variables.
pub struct Probe {
    host: Value,
    pub port: u16,
    /// Something else runs the service, and holds its port for it.
    is_outside: bool,
    /// The URL and the wanted status, for an HTTP check.
    request: Option<(Value, Option<u16>)>,
}

impl Probe {
    /// `None` if the service's check does not use the network.
    pub fn of(launch: &Launch) -> Result<Option<Self>> {
        let is_outside = launch.service.outside.is_some();
        let variables = effective(launch);
        let expand =
            |text| Template::parse(text).expand(&mut |name| Ok(variables.get(name).cloned()));
        let unusable =
            |what| Error::new(Kind::Service, format!("its readiness check has no valid {what}"));
        Ok(Some(match &launch.service.ready.check {
            Check::Log { .. }
            | Check::Command { .. }
            | Check::Process
            | Check::Usual
            | Check::None => return Ok(None),
            Check::Tcp { host, port } => {
                let port = expand(port)?.expose().trim().parse().map_err(|_| unusable("port"))?;
                Self { host: expand(host)?, port, is_outside, request: None }
            }
            Check::Http { url, status } => {
                let url = expand(url)?;
                let uri =
                    url.expose().parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
                let authority =
                    uri.as_ref().and_then(Uri::authority).ok_or_else(|| unusable("http:// URL"))?;
                let port = match authority.port_u16() {
                    Some(port) => port,
                    None if authority.as_str().ends_with(authority.host()) => 80,
                    None => return Err(unusable("port")),
                };
                let host = Value::new(authority.host().trim_matches(['[', ']']));
                Self { host, port, is_outside, request: Some((url, *status)) }
            }
        }))
    }

    pub fn must_be_own(&self) -> bool {
        let host = self.host.expose();
        let address =
            host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
        !self.is_outside && (address || host == "localhost" || host.ends_with(".localhost"))
    }

    pub fn connects(&self, timeout: Duration) -> bool {
        let mut addresses = (self.host.expose(), self.port).to_socket_addrs().into_iter().flatten();
        addresses.any(|address| TcpStream::connect_timeout(&address, timeout).is_ok())
    }

    /// Asks once. The reason for a no may hold the URL, and so is a `Value`.
    pub fn ask(&self, members: &[i32], timeout: Duration) -> Result<(), Value> {
        if self.must_be_own() && !ports_of(members).contains(&self.port) {
            return Err(Value::new(format!("it did not listen on port {}", self.port)));
        }
        let Some((url, wanted)) = &self.request else {
            let refused =
                || Value::new(format!("{}:{} took no connection", self.host.expose(), self.port));
            return self.connects(timeout).then_some(()).ok_or_else(refused);
        };
        let answer = match agent(timeout)
            .get(url.expose())
            .call()
            .map(|response| response.status().as_u16())
        {
            Ok(status) if wanted.map_or((200..400).contains(&status), |w| w == status) => {
                return Ok(());
            }
            Ok(status) => format!("gave {status}"),
            Err(_) => "gave no answer".to_owned(),
        };
        Err(Value::new(format!("GET {} {answer}", url.expose())))
    }
}

/// By default ureq would use a proxy, follow redirects elsewhere, and wait for ever.
pub fn agent(timeout: Duration) -> ureq::Agent {
    let config = ureq::config::Config::builder().http_status_as_error(false).proxy(None);
    config.max_redirects(0).timeout_global(Some(timeout)).build().new_agent()
}
