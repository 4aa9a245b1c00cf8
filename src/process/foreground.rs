//! Runs the user's command, either in place of this process or as a child.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};

use super::child_signals::{ChildSignals, end_with_parent};
use super::spawn::spawn_in_own_session;
use crate::value::Value;

/// Milliseconds without output that count as a pause.
const PAUSE_MILLISECONDS: u8 = 40;
/// The limit on reads after the command has exited. The command may have left a background process
/// that never stops writing.
const MAX_READS_AFTER_EXIT: usize = 64;

/// A command to run, and its environment.
pub struct Program {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Changes to the inherited environment. `None` removes a variable.
    pub variables: BTreeMap<String, Option<Value>>,
    /// Whether to pass on inherited values that are not UTF-8. They cannot be checked for secrets,
    /// so a run without secrets removes them.
    pub keeps_non_utf8: bool,
}

/// One of the two output streams of a command.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Receives the output of a command that `Program::run_filtered` runs.
pub trait OutputSink {
    /// Whether both streams have the same destination. To keep their order, all output then
    /// arrives as `Stream::Stdout`.
    fn is_joined(&self) -> bool;

    /// Receives the next bytes of `stream`. An error means that the destination is closed.
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()>;

    /// Called while the command writes nothing, for example because it waits at a prompt. An error
    /// means that the destination is closed.
    fn pause(&mut self, stream: Stream) -> io::Result<()>;

    /// Called once for each stream, after the last output.
    fn end(&mut self, stream: Stream);
}

/// An open pipe from which one output stream of the command is read.
struct OutputPipe {
    stream: Stream,
    reader: PipeReader,
}

impl Program {
    fn build(&self) -> Command {
        let mut command = Command::new(self.command.first().cloned().unwrap_or_default());
        command.args(self.command.iter().skip(1));
        remove_git_additions(&mut command);
        if !self.keeps_non_utf8 {
            for (name, value) in env::vars_os() {
                if value.to_str().is_none() {
                    command.env_remove(name);
                }
            }
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value.expose()),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Replaces this process with the command. Returns only if the command cannot be started.
    pub fn exec(&self) -> io::Error {
        self.build().exec()
    }

    /// Runs the command as a child with this process's streams, and forwards signals to it.
    pub fn run_as_child(&self) -> io::Result<ExitStatus> {
        let mut signals = ChildSignals::catch()?;
        let mut command = self.build();
        end_with_parent(&mut command);
        signals.wait_for(&mut command.spawn()?)
    }

    /// Runs the command as a child, forwards signals to it, and sends its output to `output`.
    pub fn run_filtered(&self, output: &mut dyn OutputSink) -> io::Result<ExitStatus> {
        let mut signals = ChildSignals::catch()?;
        let (stdout_reader, stdout_writer) = io::pipe()?;
        let mut pipes = vec![OutputPipe { stream: Stream::Stdout, reader: stdout_reader }];
        let stderr_writer = if output.is_joined() {
            stdout_writer.try_clone()?
        } else {
            let (reader, writer) = io::pipe()?;
            pipes.push(OutputPipe { stream: Stream::Stderr, reader });
            writer
        };
        let mut child = self.build().stdout(stdout_writer).stderr(stderr_writer).spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            signals.forward(&child);
            forward_output(&mut pipes, output);
        };
        forward_remaining_output(&mut pipes, output);
        output.end(Stream::Stdout);
        output.end(Stream::Stderr);
        Ok(status)
    }

    /// Runs the command without a terminal or input, and sends both of its streams to `output` as
    /// `Stream::Stdout`. Returns `None` if it was cancelled. The processes that remain in its
    /// session are stopped, and are killed after `grace_period`.
    pub fn run_detached(
        &self,
        output: &mut dyn OutputSink,
        is_cancelled: &dyn Fn() -> bool,
        grace_period: Duration,
    ) -> io::Result<Option<ExitStatus>> {
        let (reader, writer) = io::pipe()?;
        let mut pipes = vec![OutputPipe { stream: Stream::Stdout, reader }];
        let mut command = self.build();
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut process = spawn_in_own_session(command)?;
        let mut status = None;
        while status.is_none() && !is_cancelled() {
            forward_output(&mut pipes, output);
            status = process.exit_status();
        }
        let stopped = process.tree.stop(grace_period);
        forward_remaining_output(&mut pipes, output);
        output.end(Stream::Stdout);
        stopped.map_err(io::Error::other)?;
        Ok(status)
    }
}

/// Removes what git adds for its subcommands: `GIT_EXEC_PATH`, `GIT_PREFIX`, and the first entry
/// of `PATH`, which is the same directory as `GIT_EXEC_PATH`.
fn remove_git_additions(command: &mut Command) {
    let git_exec_path = env::var_os("GIT_EXEC_PATH").map(PathBuf::from);
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    if let Some((first, rest)) = path.split_first()
        && Some(first) == git_exec_path.as_ref()
    {
        if let Ok(original_path) = env::join_paths(rest) {
            command.env("PATH", original_path);
        }
        command.env_remove("GIT_EXEC_PATH").env_remove("GIT_PREFIX");
    }
}

fn forward_remaining_output(pipes: &mut Vec<OutputPipe>, output: &mut dyn OutputSink) {
    for _ in 0..MAX_READS_AFTER_EXIT {
        if !forward_output(pipes, output) {
            break;
        }
    }
}

/// Waits briefly for output and passes it on. Returns false if no pipe had anything to read.
///
/// If the destination of a stream is closed, its pipe is closed too. The command then gets the same
/// broken pipe as it would get without git env.
fn forward_output(pipes: &mut Vec<OutputPipe>, output: &mut dyn OutputSink) -> bool {
    let mut poll_fds: Vec<_> =
        pipes.iter().map(|pipe| PollFd::new(pipe.reader.as_fd(), PollFlags::POLLIN)).collect();
    let timeout = if poll_fds.is_empty() { 1 } else { PAUSE_MILLISECONDS };
    if poll(&mut poll_fds, timeout).is_err() {
        return true;
    }
    let ready: Vec<_> = poll_fds.iter().map(|fd| fd.any().unwrap_or(true)).collect();
    let is_any_ready = ready.contains(&true);
    let mut buffer = [0; 1 << 16];
    for (mut pipe, is_ready) in std::mem::take(pipes).into_iter().zip(ready) {
        let stays_open = if is_ready {
            match pipe.reader.read(&mut buffer) {
                Ok(0) => false,
                Ok(count) => output.write(pipe.stream, &buffer[..count]).is_ok(),
                Err(cause) => cause.kind() == io::ErrorKind::Interrupted,
            }
        } else if is_any_ready {
            true
        } else {
            // Both streams are silent, so report a pause.
            output.pause(pipe.stream).is_ok()
        };
        if stays_open {
            pipes.push(pipe);
        }
    }
    is_any_ready
}
