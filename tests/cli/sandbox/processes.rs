//! Starts a server without `git env`, and checks whether a process is still running.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::project::Sandbox;
use super::test_server::server_variable;
use super::wait::wait_until;

/// A server that the test started from a shell, as a user would. Dropping it kills the shell's
/// process group.
pub struct ManualServer(pub Child);

impl ManualServer {
    /// Runs `script` in a new process group, and waits until a server answers on `port`.
    pub fn start(project: &Sandbox, script: &str, port: u16) -> Self {
        let mut shell = project.command("sh");
        shell.process_group(0).args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self(shell.spawn().unwrap());
        wait_until("the server listens", || server_variable(port, "pid").is_some());
        server
    }

    pub fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for ManualServer {
    fn drop(&mut self) {
        _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        _ = self.0.wait();
    }
}

/// Whether the process exists and is not a zombie.
pub fn is_alive(project: &Sandbox, pid: &str) -> bool {
    let script = format!(
        "import os, sys; os.getsid({pid}); \
         sys.exit(os.path.exists('/proc/1') and ') Z ' in open('/proc/{pid}/stat').read())"
    );
    project.try_run("python3", ["-c", &script]).code == 0
}
