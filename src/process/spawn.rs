//! Starts a command that keeps running after the terminal closes and this program exits.

use std::env;
use std::io::{self, PipeWriter, Write};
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

/// Waits for a line, and then becomes the shell that runs the script, with the same pid. If the pipe
/// closes first, it exits. The pipe is in the place of stdout, because stdin is the script's own.
const HOLD_SCRIPT: &str = r#"read -r GIT_ENV_RELEASE <&1 && exec /bin/sh -c "$1" >&2"#;

/// What a command gets when it reads its standard input.
#[derive(Clone, Copy)]
pub enum Input {
    /// The end of the input, at once.
    Empty,
    /// Nothing, ever. Watchers such as esbuild and Tailwind exit when their input ends.
    Idle,
}

impl Input {
    fn open(self) -> io::Result<Stdio> {
        let Self::Idle = self else { return Ok(Stdio::null()) };
        let name = format!("git-env-input-{}", random_id::<8>().map_err(io::Error::other)?);
        // Without a directory for temporary files, most commands still work.
        Ok(fs::open_idle_input(&env::temp_dir().join(name)).map_or(Stdio::null(), Stdio::from))
    }
}

/// A command that `spawn_detached` has started.
pub struct DetachedProcess {
    pub tree: ProcessTree,
    child: Option<Child>,
}

impl Drop for DetachedProcess {
    fn drop(&mut self) {
        if let Some(child) = self.child.take() {
            reap_in_background(child);
        }
    }
}

/// The MCP server and the terminal UI can run longer than the services that they start. A thread
/// waits for the child, so that it does not remain as a zombie.
pub(super) fn reap_in_background(mut child: Child) {
    if matches!(child.try_wait(), Ok(None)) {
        _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}

impl DetachedProcess {
    /// The exit status of the command, or `None` if it still runs. Its children may run longer.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok().flatten()
    }
}

/// A process that has its pid, but has not begun to run its script. If this value is dropped, or
/// this program is killed, the script never runs.
pub struct HeldProcess {
    gate: PipeWriter,
    process: DetachedProcess,
}

impl HeldProcess {
    pub fn tree(&self) -> &ProcessTree {
        &self.process.tree
    }

    /// Lets the script run.
    pub fn release(mut self) -> DetachedProcess {
        // The write fails only if the process has been killed, which its exit status then shows.
        _ = self.gate.write_all(b"\n");
        self.process
    }
}

/// Makes `command` start in its own process group, where Ctrl-C in the terminal does not reach it.
pub fn use_own_process_group(command: &mut Command) {
    command.process_group(0);
}

/// Runs `script` with `sh` in a session of its own, with `variables` as its whole environment.
/// Without an `output`, its output is discarded.
pub fn spawn_detached(
    script: &str,
    directory: &Path,
    variables: &Variables,
    output: Option<PipeWriter>,
) -> Result<DetachedProcess> {
    let spawn = || {
        let mut command = shell(&["-c", script], directory, variables);
        let copy = output.as_ref().map(PipeWriter::try_clone).transpose()?;
        command.stdin(Stdio::null()).stdout(or_null(copy)).stderr(or_null(output));
        spawn_in_own_session(command)
    };
    spawn().map_err(|cause| spawn_error(directory, &cause))
}

/// Like `spawn_detached`, but the script waits until it is released.
pub fn spawn_held(
    script: &str,
    directory: &Path,
    variables: &Variables,
    input: Input,
    output: Option<PipeWriter>,
) -> Result<HeldProcess> {
    let spawn = || {
        let (waiting, gate) = io::pipe()?;
        let mut command = shell(&["-c", HOLD_SCRIPT, "sh", script], directory, variables);
        command.stdin(input.open()?).stdout(waiting).stderr(or_null(output));
        Ok(HeldProcess { gate, process: spawn_in_own_session(command)? })
    };
    spawn().map_err(|cause| spawn_error(directory, &cause))
}

fn shell(arguments: &[&str], directory: &Path, variables: &Variables) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(arguments).current_dir(directory).env_clear();
    // Variables that are not UTF-8 cannot be part of `variables`, so they are passed on unchanged.
    command
        .envs(env::vars_os().filter(|(name, value)| name.to_str().and(value.to_str()).is_none()));
    command.envs(variables.iter().map(|(name, value)| (name, value.expose())));
    command
}

fn or_null(output: Option<PipeWriter>) -> Stdio {
    output.map_or(Stdio::null(), Stdio::from)
}

fn spawn_error(directory: &Path, cause: &io::Error) -> Error {
    Error::new(Kind::Service, format!("cannot start a command in {}: {cause}", directory.display()))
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
