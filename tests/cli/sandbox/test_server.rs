//! Sets up and queries the HTTP server in `tests/data/server.py`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU16, Ordering};

use super::project::Sandbox;

impl Sandbox {
    /// A repository that declares the test server as the service `web`, and the server's port.
    pub fn with_server(env: &str) -> (Self, u16) {
        let port = free_port();
        let sandbox = Self::new(&format!("PORT={port}\n{env}"));
        sandbox.write("server.py", include_str!("../../data/server.py"));
        sandbox
            .declare_web(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#);
        (sandbox, port)
    }

    /// Declares the service `web` with these extra settings. A shell process stays between
    /// `git env` and the server, as it does with npm.
    pub fn declare_web(&self, settings: &str) {
        self.write(
            ".git-env.toml",
            format!("[services.web]\ncommand = \"python3 server.py; exit $?\"\n{settings}\n"),
        );
    }
}

/// A port that nothing listens on. It is below the range that the system assigns to outgoing
/// connections, so another test's connection cannot take the port before the server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let block = 10_000 + (std::process::id() % 200) as u16 * 100;
    let ports = std::iter::repeat_with(|| block + NEXT.fetch_add(1, Ordering::Relaxed));
    ports.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// The value of the variable `name` in the running test server, or `None` if no server answers.
/// The name `pid` gives the server's process id.
pub fn server_variable(port: u16, name: &str) -> Option<String> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    write!(stream, "GET /{name} HTTP/1.0\r\n\r\n").ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    Some(response.split_once("\r\n\r\n")?.1.to_owned())
}
