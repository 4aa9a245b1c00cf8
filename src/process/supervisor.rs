//! Starts a supervisor: a second git env process that reads the output of one command.
//!
//! A supervisor is not the command's parent, and is in neither its session nor its directory. So it
//! has no part in the command's pid, signals or exit status, and is never taken for a service.
//!
//! Its stdin is the pipe that the command writes to. Its stdout is one end of a socket pair, over
//! which it receives its setup and answers the process that started it.

use std::env;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::id::ProcessId;
use super::output_queue::enlarge_pipe;
use super::own_program::own_program;
use super::session::use_own_session;
use super::spawn::reap_in_background;
use super::system;

/// The first argument of a supervisor. The second is the name of its service, for `ps` to show.
pub const SUPERVISOR_ARGUMENT: &str = "--supervise-service";

/// The supervisor has understood its setup.
pub(super) const READY: u8 = b'R';
/// The output has matched the pattern.
pub(super) const MATCHED: u8 = b'M';
/// As a request: handle the output so far. As an answer: that is done.
pub(super) const FLUSH: u8 = b'F';

const START_TIMEOUT: Duration = Duration::from_secs(30);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// A running supervisor. It does not end with this value, but when its pipe has no writer left.
pub struct Supervisor {
    control: UnixStream,
    has_matched: AtomicBool,
    child: Option<Child>,
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(child) = self.child.take() {
            reap_in_background(child);
        }
    }
}

impl Supervisor {
    /// Starts a supervisor, and waits until it has accepted `setup`. Also returns its pipe.
    pub fn start(service: &str, setup: &[u8]) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        enlarge_pipe(&writer);
        let (control, other_end) = UnixStream::pair()?;
        let mut command = own_program();
        command.arg0("git-env").args([SUPERVISOR_ARGUMENT, service]).current_dir("/");
        command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.stdin(reader).stdout(OwnedFd::from(other_end)).stderr(Stdio::null());
        use_own_session(&mut command);
        let child = Some(command.spawn()?);
        // The command holds the other end of the socket, which would hide the supervisor's exit.
        drop(command);
        let supervisor = Self { control, has_matched: AtomicBool::new(false), child };
        (&supervisor.control).write_all(&(setup.len() as u64).to_be_bytes())?;
        (&supervisor.control).write_all(setup)?;
        if !supervisor.wait_for(READY, START_TIMEOUT) {
            return Err(io::Error::other("it did not answer"));
        }
        Ok((supervisor, writer))
    }

    /// `None` if the supervisor has ended.
    pub fn id(&self) -> Option<ProcessId> {
        Some(system::process(self.child.as_ref()?.id() as i32)?.id)
    }

    /// Waits until the supervisor has handled everything that was written to its pipe so far.
    pub fn flush(&self) {
        // The write fails if the supervisor has ended, and then there is nothing to wait for.
        _ = (&self.control).write_all(&[FLUSH]);
        self.wait_for(FLUSH, FLUSH_TIMEOUT);
    }

    /// Whether the output has matched the pattern in the setup.
    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Ordering::SeqCst) || self.wait_for(MATCHED, Duration::ZERO)
    }

    /// Returns false on timeout, and if the supervisor has ended.
    fn wait_for(&self, wanted: u8, timeout: Duration) -> bool {
        let began = Instant::now();
        loop {
            let time_left = timeout.saturating_sub(began.elapsed());
            let mut socket = [PollFd::new(self.control.as_fd(), PollFlags::POLLIN)];
            let mut answer = [0];
            match poll(&mut socket, PollTimeout::try_from(time_left).unwrap_or(PollTimeout::MAX)) {
                Err(Errno::EINTR) => continue,
                Ok(1) if (&self.control).read_exact(&mut answer).is_ok() => {}
                _ => return false,
            }
            self.has_matched.fetch_or(answer == [MATCHED], Ordering::SeqCst);
            if answer == [wanted] {
                return true;
            }
        }
    }
}
