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

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::output_queue::{Item, OutputQueue};
use super::supervisor::{FLUSH, MATCHED, READY};

/// A command that writes to a pipe without a reader is killed. So a shell waits on its stdin until
/// the supervisor is gone, and then reads the pipe, which is its stdout, in the supervisor's place.
const STANDBY_SCRIPT: &str = r#"read -r line
(printf '\n%s\n' "$2" >> "$1")
exec cat <&1 > /dev/null"#;
const STANDBY_NOTICE: &str =
    "git env: the supervisor was killed, so output is discarded until the service is restarted";

pub enum OutputEvent {
    Bytes(Vec<u8>),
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
    queue: Arc<OutputQueue>,
    owes_flush_answer: bool,
    standby: Option<Child>,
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
            queue: Arc::default(),
            owes_flush_answer: false,
            standby: None,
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
        if let Some(control) = &self.control {
            self.queue.fill_from(self.pipe.try_clone()?, control.try_clone()?)?;
        }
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
    pub fn next(&mut self, silence: Option<Duration>) -> io::Result<OutputEvent> {
        if std::mem::take(&mut self.owes_flush_answer) {
            self.send(FLUSH);
        }
        loop {
            match self.queue.pop(silence) {
                Some(Item::Bytes(bytes)) => return Ok(OutputEvent::Bytes(bytes)),
                Some(Item::Flush) if self.queue.is_empty() => {
                    self.owes_flush_answer = true;
                    return Ok(OutputEvent::Silence);
                }
                Some(Item::Flush) => self.send(FLUSH),
                Some(Item::Unwatched) => self.control = None,
                Some(Item::End(result)) => return result.map(|()| OutputEvent::End),
                None => return Ok(OutputEvent::Silence),
            }
        }
    }

    /// Ends the standby shell. Call it only after `OutputEvent::End`.
    pub fn finish(self) {
        if let Some(mut standby) = self.standby {
            _ = standby.kill().and_then(|()| standby.wait());
        }
    }

    fn send(&mut self, answer: u8) {
        self.control.take_if(|control| control.write_all(&[answer]).is_err());
    }
}
