//! Empties a supervisor's pipe on a thread of its own, so that masking does not hold up the reading.
//!
//! Node makes the pipe non-blocking for every process that shares it. A write to a full pipe then
//! fails instead of waiting, so the pipe must be full as rarely as possible.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const READ_SIZE: usize = 64 << 10;
/// The largest pipe that Linux allows by default.
const PIPE_SIZE: usize = 1 << 20;
/// While this many bytes wait to be masked, the pipe is not read.
const QUEUE_LIMIT: usize = 8 << 20;

/// Makes the pipe larger where the system allows that.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn enlarge_pipe(pipe: &PipeWriter) {
    #[cfg(target_os = "linux")]
    let _ = nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(PIPE_SIZE as i32));
}

pub enum Item {
    Bytes(Vec<u8>),
    /// A flush was requested, and everything that was written before it is in earlier items.
    Flush,
    /// The process that started the supervisor has closed its socket.
    Unwatched,
    /// Every process has closed the pipe, or it cannot be read.
    End(io::Result<()>),
}

#[derive(Default)]
struct Waiting {
    items: VecDeque<Item>,
    byte_count: usize,
}

#[derive(Default)]
pub struct OutputQueue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

impl OutputQueue {
    /// Starts the thread that fills the queue from `pipe` and from the requests on `control`.
    pub fn fill_from(self: &Arc<Self>, pipe: File, control: UnixStream) -> io::Result<()> {
        let queue = Arc::clone(self);
        let read_all = move || queue.push(Item::End(queue.read_to_end(&pipe, control)));
        thread::Builder::new().spawn(read_all).map(drop)
    }

    /// Returns `None` after `timeout`. Without one, it waits for as long as it takes.
    pub fn pop(&self, timeout: Option<Duration>) -> Option<Item> {
        let is_empty = |waiting: &mut Waiting| waiting.items.is_empty();
        let mut waiting = match timeout {
            Some(timeout) => {
                let result = self.changed.wait_timeout_while(self.lock(), timeout, is_empty);
                result.unwrap_or_else(PoisonError::into_inner).0
            }
            None => self.wait_while(is_empty),
        };
        let item = waiting.items.pop_front()?;
        if let Item::Bytes(bytes) = &item {
            waiting.byte_count -= bytes.len();
            self.changed.notify_all();
        }
        Some(item)
    }

    pub fn is_empty(&self) -> bool {
        self.lock().items.is_empty()
    }

    fn read_to_end(&self, mut pipe: &File, control: UnixStream) -> io::Result<()> {
        let mut control = Some(control);
        let mut buffer = vec![0; READ_SIZE];
        // A flush reads no more than the pipe can hold, because the command may never stop writing.
        let mut left_to_flush: Option<usize> = None;
        loop {
            let timeout = left_to_flush.map_or(PollTimeout::NONE, |_| PollTimeout::ZERO);
            let (has_output, has_request) = wait_for_input(pipe, control.as_ref(), timeout)?;
            if has_request {
                if control.as_mut().is_some_and(|control| control.read_exact(&mut [0]).is_ok()) {
                    left_to_flush = Some(PIPE_SIZE);
                } else {
                    control = None;
                    self.push(Item::Unwatched);
                }
                continue;
            }
            if has_output {
                let count = pipe.read(&mut buffer)?;
                if count == 0 {
                    return Ok(());
                }
                self.push_bytes(&buffer[..count]);
                left_to_flush = left_to_flush.map(|left| left.saturating_sub(count));
            }
            if left_to_flush.take_if(|left| *left == 0 || !has_output).is_some() {
                self.push(Item::Flush);
            }
        }
    }

    fn push(&self, item: Item) {
        self.lock().items.push_back(item);
        self.changed.notify_all();
    }

    fn push_bytes(&self, bytes: &[u8]) {
        let mut waiting = self.wait_while(|waiting| waiting.byte_count >= QUEUE_LIMIT);
        waiting.byte_count += bytes.len();
        match waiting.items.back_mut() {
            // Small writes are joined, because each item costs memory and a write to the log.
            Some(Item::Bytes(last)) if last.len() + bytes.len() <= READ_SIZE => last.extend(bytes),
            _ => waiting.items.push_back(Item::Bytes(bytes.to_vec())),
        }
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, condition: impl FnMut(&mut Waiting) -> bool) -> MutexGuard<'_, Waiting> {
        self.changed.wait_while(self.lock(), condition).unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns whether the pipe can be read, and whether the socket can.
fn wait_for_input(
    pipe: &File,
    control: Option<&UnixStream>,
    timeout: PollTimeout,
) -> io::Result<(bool, bool)> {
    let sources = [Some(pipe.as_fd()), control.map(AsFd::as_fd)];
    let mut sources: Vec<_> =
        sources.into_iter().flatten().map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    while let Err(cause) = poll(&mut sources, timeout) {
        if cause != Errno::EINTR {
            return Err(cause.into());
        }
    }
    let is_ready = |at: usize| sources.get(at).is_some_and(|fd| fd.any().unwrap_or(true));
    Ok((is_ready(0), is_ready(1)))
}
