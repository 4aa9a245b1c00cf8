//! Runs the user's command in this program's place, or beneath it when its output must be filtered.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Command;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use crate::value::Value;

/// Milliseconds without output that count as a pause.
const PAUSE: u8 = 40;
/// Reads after the command has ended. It may have left behind a process that never stops writing.
const LAST_READS: usize = 64;

pub struct Program {
    pub command: Vec<OsString>,
    /// Over the inherited ones. `None` takes a name away.
    pub variables: BTreeMap<String, Option<Value>>,
    /// An inherited value that is not UTF-8 cannot be judged, so it is no part of a run without secrets.
    pub keeps_undecodable: bool,
}

/// Where a filtered command's output goes. Stream 0 is stdout, and 1 stderr.
pub trait Output {
    /// Whether both streams lead to one place, and so must keep their order.
    fn is_joined(&self) -> bool;

    /// No bytes are a pause, and `None` the end. Says whether anyone is still reading.
    fn take(&mut self, stream: usize, bytes: Option<&[u8]>) -> bool;
}

impl Program {
    fn build(&self) -> Command {
        let mut command = Command::new(self.command.first().cloned().unwrap_or_default());
        command.args(self.command.iter().skip(1));
        // Git adds these two for its subcommands, and puts the first on PATH.
        let own = env::var_os("GIT_EXEC_PATH").map(PathBuf::from);
        let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        if let Some((_, rest)) =
            path.split_first().filter(|(first, _)| Some(*first) == own.as_ref())
        {
            command
                .envs(env::join_paths(rest).map(|rest| ("PATH", rest)))
                .env_remove("GIT_EXEC_PATH")
                .env_remove("GIT_PREFIX");
        }
        for (name, _) in
            env::vars_os().filter(|(_, value)| !self.keeps_undecodable && value.to_str().is_none())
        {
            command.env_remove(name);
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value.expose()),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Returns only if it could not be started.
    pub fn replace_us(&self) -> io::Error {
        self.build().exec()
    }

    /// Passes signals on to it, and ends as it does: with the status that is returned, or by its signal.
    pub fn filter(&self, output: &mut dyn Output) -> io::Result<u8> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
        let ((out, to_out), (err, to_err)) = (io::pipe()?, io::pipe()?);
        let to_err = if output.is_joined() { to_out.try_clone()? } else { to_err };
        let mut child = self.build().stdout(to_out).stderr(to_err).spawn()?;
        let mut pipes = [Some(out), Some(err).filter(|_| !output.is_joined())];
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            // The terminal sends these two to the whole foreground group, so it has had them already.
            let is_news = |signal: &i32| ![SIGINT, SIGQUIT].contains(signal) || !is_in_foreground();
            for signal in
                signals.pending().filter(is_news).filter_map(|signal| Signal::try_from(signal).ok())
            {
                _ = kill(Pid::from_raw(child.id() as i32), signal);
            }
            pump(&mut pipes, output, PAUSE);
        };
        _ = (0..LAST_READS).find(|_| !pump(&mut pipes, output, PAUSE));
        (0..pipes.len()).for_each(|stream| _ = output.take(stream, None));
        status
            .signal()
            .inspect(|signal| _ = signal_hook::low_level::emulate_default_handler(*signal));
        Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    }
}

fn is_in_foreground() -> bool {
    std::fs::File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

/// Moves what there is, waiting up to `patience` milliseconds, and says whether there was any. A pipe
/// that nobody reads from is closed, so that the command learns of it as it would without us.
fn pump(pipes: &mut [Option<PipeReader>; 2], output: &mut dyn Output, patience: u8) -> bool {
    let mut waits: Vec<_> =
        pipes.iter().flatten().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
    let patience = if waits.is_empty() { 1 } else { patience };
    if poll(&mut waits, patience).is_err() {
        return true;
    }
    let ready: Vec<_> = waits.iter().map(|wait| wait.any().unwrap_or(true)).collect();
    let (mut buffer, open) =
        ([0; 1 << 16], pipes.iter_mut().enumerate().filter(|(_, pipe)| pipe.is_some()));
    for ((stream, pipe), is_ready) in open.zip(&ready) {
        let is_open = match pipe.as_mut().filter(|_| *is_ready).map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(0)) => false,
            Some(Ok(count)) => output.take(stream, Some(&buffer[..count])),
            Some(Err(cause)) => cause.kind() == io::ErrorKind::Interrupted,
            None => ready.contains(&true) || output.take(stream, Some(&[])),
        };
        pipe.take_if(|_| !is_open);
    }
    ready.contains(&true)
}
