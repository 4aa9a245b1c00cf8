//! The inside of a supervisor: waits for a command's output, and for requests from the git env
//! process that started it. `supervisor.rs` is the other side.

use std::fs::File;
use std::io::{self, Read, Stdout, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::supervisor::{FLUSH, MATCHED, READY};

const READ_SIZE: usize = 64 << 10;
/// A flush reads at most this often, because the command may never stop writing.
const MAX_READS_IN_FLUSH: usize = 4;

/// A command that writes to a pipe without a reader is killed. So a shell waits on its stdin until
/// the supervisor is gone, and then reads the pipe, which is its stdout, in the supervisor's place.
const STANDBY_SCRIPT: &str = r#"read -r line
(printf '\n%s\n' "$2" >> "$1")
exec cat <&1 > /dev/null"#;
const STANDBY_NOTICE: &str =
    "git env: the supervisor was killed, so output is discarded until the service is restarted";

pub enum OutputEvent<'a> {
    Bytes(&'a [u8]),
    /// Nothing was written for the time that the caller gave, or a flush has emptied the pipe.
    Silence,
    /// Every process has closed the pipe.
    End,
}

/// The pipe and the socket of this process, which is a supervisor.
pub struct SupervisedOutput {
    pipe: File,
    /// `None` once the process that started the supervisor has closed its end.
    control: Option<UnixStream>,
    /// During a flush, how many more reads it may take.
    flush_reads_left: Option<usize>,
    owes_flush_answer: bool,
    standby: Option<Child>,
    buffer: Vec<u8>,
}

impl SupervisedOutput {
    /// Also returns the setup. Fails if git env did not start this process as a supervisor.
    pub fn inherit(stdout: Stdout) -> io::Result<(Self, Vec<u8>)> {
        let mut control = UnixStream::from(stdout.as_fd().try_clone_to_owned()?);
        control.take_error()?;
        let mut length = [0; 8];
        control.read_exact(&mut length)?;
        let mut setup = Vec::new();
        (&control).take(u64::from_be_bytes(length)).read_to_end(&mut setup)?;
        let output = Self {
            pipe: File::from(io::stdin().as_fd().try_clone_to_owned()?),
            control: Some(control),
            flush_reads_left: None,
            owes_flush_answer: false,
            standby: None,
            buffer: vec![0; READ_SIZE],
        };
        Ok((output, setup))
    }

    /// Promises that the pipe is read from now on, whatever happens to this process.
    pub fn accept(&mut self, log: &Path) -> io::Result<()> {
        // A signal to all git env processes, or to all of a user's processes at a shutdown, must not
        // lose the service's last output. SIGXFSZ comes from a limit on the size of files.
        for signal in [SIGHUP, SIGINT, SIGTERM, SIGXFSZ] {
            signal_hook::flag::register(signal, Arc::default())?;
        }
        let mut standby = Command::new("/bin/sh");
        standby.args(["-c", STANDBY_SCRIPT, "sh"]).arg(log).arg(STANDBY_NOTICE);
        self.standby = Some(standby.stdin(Stdio::piped()).stdout(self.pipe.try_clone()?).spawn()?);
        self.send(READY);
        Ok(())
    }

    /// Whether the process that started the supervisor still listens.
    pub fn is_watched(&self) -> bool {
        self.control.is_some()
    }

    pub fn report_match(&mut self) {
        self.send(MATCHED);
    }

    /// Waits for the next event. Without a `silence`, it waits for as long as it takes. The caller
    /// must have handled the previous event completely.
    pub fn next(&mut self, silence: Option<Duration>) -> io::Result<OutputEvent<'_>> {
        if std::mem::take(&mut self.owes_flush_answer) {
            self.send(FLUSH);
        }
        loop {
            let is_flushing = self.flush_reads_left.is_some();
            let (has_output, has_request) =
                self.wait(if is_flushing { Some(Duration::ZERO) } else { silence })?;
            if has_request {
                self.read_request();
                continue;
            }
            if !has_output {
                self.owes_flush_answer = self.flush_reads_left.take().is_some();
                return Ok(OutputEvent::Silence);
            }
            self.flush_reads_left = self.flush_reads_left.and_then(|left| left.checked_sub(1));
            self.owes_flush_answer = is_flushing && self.flush_reads_left.is_none();
            return Ok(match self.pipe.read(&mut self.buffer)? {
                0 => OutputEvent::End,
                count => OutputEvent::Bytes(&self.buffer[..count]),
            });
        }
    }

    /// Ends the standby shell. Call it only after `OutputEvent::End`.
    pub fn finish(self) {
        if let Some(mut standby) = self.standby {
            _ = standby.kill().and_then(|()| standby.wait());
        }
    }

    /// Returns whether the pipe can be read, and whether the socket can.
    fn wait(&self, timeout: Option<Duration>) -> io::Result<(bool, bool)> {
        let timeout = timeout.and_then(|timeout| PollTimeout::try_from(timeout).ok());
        let sources = [Some(self.pipe.as_fd()), self.control.as_ref().map(AsFd::as_fd)];
        let mut sources: Vec<_> =
            sources.into_iter().flatten().map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        while let Err(cause) = poll(&mut sources, timeout.unwrap_or(PollTimeout::NONE)) {
            if cause != Errno::EINTR {
                return Err(cause.into());
            }
        }
        let is_ready = |at: usize| sources.get(at).is_some_and(|fd| fd.any().unwrap_or(true));
        Ok((is_ready(0), is_ready(1)))
    }

    fn read_request(&mut self) {
        match self.control.as_mut().map(|control| control.read_exact(&mut [0])) {
            Some(Ok(())) => self.flush_reads_left = Some(MAX_READS_IN_FLUSH),
            _ => self.control = None,
        }
    }

    fn send(&mut self, answer: u8) {
        self.control.take_if(|control| control.write_all(&[answer]).is_err());
    }
}
