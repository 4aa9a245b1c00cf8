//! Reads a named pipe, such as the `.env` that 1Password serves, within a time limit.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};

use crate::value::{Content, SIZE_LIMIT};

const POLL_MILLISECONDS: u8 = 10;

pub enum PipeError {
    /// No program opened the pipe for writing.
    NoWriter,
    /// The writer did not finish, or another reader did not.
    TimedOut,
    Io(io::Error),
}

/// Whether `path` is a named pipe, or a symlink to one. This does not open it.
pub fn is_named_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

/// Everything that one writer sends. `real_path` must have no symlinks. The wait for other readers
/// and the read each get the `timeout`.
pub fn read_named_pipe(real_path: &Path, timeout: Duration) -> Result<Content, PipeError> {
    let _turn = wait_for_turn(real_path, timeout)?;
    let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOFOLLOW;
    let pipe = File::options().read(true).custom_flags(flags).open(real_path);
    let pipe = pipe.map_err(PipeError::Io)?;
    let start = Instant::now();
    let mut bytes = Vec::new();
    let mut has_seen_writer = false;
    loop {
        let mut polled = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
        _ = poll(&mut polled, POLL_MILLISECONDS);
        // Only Linux reports a hang-up no earlier than when a writer has come and gone.
        has_seen_writer |= cfg!(target_os = "linux")
            && polled[0].revents().is_some_and(|events| events.contains(PollFlags::POLLHUP));
        let room = (SIZE_LIMIT + 1 - bytes.len()) as u64;
        match (&pipe).take(room).read_to_end(&mut bytes) {
            _ if bytes.len() > SIZE_LIMIT => {
                return Err(PipeError::Io(ErrorKind::FileTooLarge.into()));
            }
            Ok(_) if has_seen_writer || !bytes.is_empty() => return Ok(Content::new(bytes)),
            // Until a writer arrives, a read finds the end of the file, and `poll` may not wait.
            Ok(_) => sleep(Duration::from_millis(1)),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => has_seen_writer = true,
            Err(cause) => return Err(PipeError::Io(cause)),
        }
        if start.elapsed() >= timeout {
            return Err(if has_seen_writer { PipeError::TimedOut } else { PipeError::NoWriter });
        }
    }
}

/// Two readers at once would each get a part. The lock is on the pipe's directory, because to open
/// the pipe is to become a reader, and because several repositories may link to one pipe.
fn wait_for_turn(real_path: &Path, timeout: Duration) -> Result<File, PipeError> {
    let directory = File::open(real_path.parent().unwrap_or(real_path)).map_err(PipeError::Io)?;
    let start = Instant::now();
    // A file system that cannot lock a directory must not make the pipe unusable.
    while matches!(directory.try_lock(), Err(TryLockError::WouldBlock)) {
        if start.elapsed() >= timeout {
            return Err(PipeError::TimedOut);
        }
        sleep(Duration::from_millis(POLL_MILLISECONDS.into()));
    }
    Ok(directory)
}
