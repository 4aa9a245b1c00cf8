//! Starts a command that keeps running after the terminal closes and this program exits.

use std::env;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use super::guard::{self, Message};
use super::id::ProcessId;
use super::index::LAUNCH_ID_VARIABLE;
use super::session::use_own_session;
use super::{ProcessTree, system};
use crate::crypto::random_id;
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::value::Variables;

/// A command that `spawn_detached` has started.
pub struct DetachedProcess {
    pub tree: ProcessTree,
    child: Option<Child>,
}

/// The MCP server and the terminal UI can run longer than the services that they start. A thread
/// waits for the child, so that it does not remain as a zombie.
impl Drop for DetachedProcess {
    fn drop(&mut self) {
        if self.exit_status().is_none()
            && let Some(mut child) = self.child.take()
        {
            _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}

impl DetachedProcess {
    /// The exit status of the command, or `None` if it still runs. Its children may run longer.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok().flatten()
    }
}

/// Makes `command` start in its own process group, where Ctrl-C in the terminal does not reach it.
pub fn use_own_process_group(command: &mut Command) {
    command.process_group(0);
}

/// Runs `script` with `sh` in a session of its own, with `variables` as its whole environment and
/// its output appended to `log`.
pub fn spawn_detached(
    script: &str,
    directory: &Path,
    variables: &Variables,
    log: &Path,
) -> Result<DetachedProcess> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(directory).env_clear();
    // Variables that are not UTF-8 cannot be part of `variables`, so they are passed on unchanged.
    command
        .envs(env::vars_os().filter(|(name, value)| name.to_str().and(value.to_str()).is_none()));
    command.envs(variables.iter().map(|(name, value)| (name, value.expose())));
    command
        .stdin(Stdio::null())
        .stdout(fs::open_for_append(log)?)
        .stderr(fs::open_for_append(log)?);
    spawn_in_own_session(command).map_err(|cause| {
        Error::new(
            Kind::Service,
            format!("cannot start a command in {}: {cause}", directory.display()),
        )
    })
}

/// Starts `command` with a new launch id, and tells the guard about it if there is one.
pub(super) fn spawn_in_own_session(mut command: Command) -> io::Result<DetachedProcess> {
    let launch_id = random_id::<8>().map_err(io::Error::other)?;
    command.env(LAUNCH_ID_VARIABLE, &launch_id);
    use_own_session(&mut command);
    guard::send(&Message::Starting { launch_id: launch_id.clone() });
    let child = command.spawn()?;
    let pid = child.id() as i32;
    // A command that has already ended has no start time, and matches no process.
    let leader = system::process(pid).map_or(ProcessId { pid, started: 0 }, |process| process.id);
    let tree = ProcessTree::new(leader, launch_id.clone());
    guard::send(&Message::Started { launch_id, tree: tree.clone() });
    Ok(DetachedProcess { tree, child: Some(child) })
}
