//! Starts a command that outlives the terminal and this program.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::libc;

use super::tree::MARK;
use super::{ProcessId, Tree, system};
use crate::crypto::random_id;
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::value::Variables;

pub struct Started {
    pub tree: Tree,
    child: Option<Child>,
}

/// The MCP server and the terminal UI outlive the services that they start, and must leave no zombies.
impl Drop for Started {
    fn drop(&mut self) {
        if let Some(mut child) = self.exit().is_none().then(|| self.child.take()).flatten() {
            _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}

impl Started {
    /// How the command itself ended, if it has. What it started may still run.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok().flatten()
    }
}

/// Runs `script` with `sh` in a session of its own, with `variables` as its whole environment and
/// its output appended to `log`.
pub fn spawn_detached(
    script: &str,
    folder: &Path,
    variables: &Variables,
    log: &Path,
) -> Result<Started> {
    let mark = random_id::<8>()?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(folder).env_clear();
    // What is not UTF-8 cannot be recorded with the rest, so it passes straight through.
    command
        .envs(env::vars_os().filter(|(name, value)| name.to_str().and(value.to_str()).is_none()));
    command.envs(variables.iter().map(|(name, value)| (name, value.expose()))).env(MARK, &mark);
    command.stdin(Stdio::null()).stdout(fs::open_log(log)?).stderr(fs::open_log(log)?);
    // A lock or pipe that our caller holds open must not live on in the service.
    let open = fs::list(Path::new("/dev/fd")).unwrap_or_default();
    let inherited: Vec<i32> =
        open.iter().filter_map(|fd| fd.parse().ok()).filter(|fd| *fd > 2).collect();
    #[expect(unsafe_code, reason = "the standard library has no stable way to start a session")]
    // SAFETY: fcntl and setsid are async-signal-safe, and the closure neither allocates nor locks.
    // A descriptor that has been closed since it was listed only makes fcntl fail.
    unsafe {
        command.pre_exec(move || {
            for fd in &inherited {
                libc::fcntl(*fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            nix::unistd::setsid().map(drop).map_err(Into::into)
        });
    }
    let child = command.spawn().map_err(|cause| {
        Error::new(
            Kind::Service,
            format!("cannot start a command in {}: {cause}", folder.display()),
        )
    })?;
    let pid = child.id() as i32;
    // A command that has already ended has no start time, and matches no process.
    let leader = system::process(pid).map_or(ProcessId { pid, started: 0 }, |process| process.id);
    Ok(Started { tree: Tree::new(leader, mark), child: Some(child) })
}
