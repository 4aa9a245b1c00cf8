//! The messages that wake the watch, and the delay that turns a burst of writes into one save.

use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

/// A save is complete when no config file has been written for this long.
pub const QUIET_TIME: Duration = Duration::from_millis(100);
/// The quiet time if the file is missing or empty. An editor may be about to write its new content.
pub const QUIET_TIME_WITHOUT_CONTENT: Duration = Duration::from_millis(500);
/// The files are recorded this long after the first write, even if the writes go on.
const MAX_DELAY: Duration = Duration::from_millis(600);

pub enum Message {
    FileSystem(notify::Result<notify::Event>),
    RestartEnded,
    Stop,
}

pub struct Inbox {
    pub sender: Sender<Message>,
    receiver: Receiver<Message>,
    /// When the next refresh is due. `None` while there is nothing to do.
    due: Option<Instant>,
    /// The writes that are not known to be complete yet.
    burst: Option<Burst>,
}

#[derive(Clone, Copy)]
struct Burst {
    record_by: Instant,
    quiet_at: Instant,
}

impl Inbox {
    pub fn new(sender: Sender<Message>, receiver: Receiver<Message>) -> Self {
        Self { sender, receiver, due: None, burst: None }
    }

    /// Waits for a message. Returns `None` when it is time for a refresh.
    pub fn wait(&mut self) -> Option<Message> {
        let burst_due = self.burst.map(|burst| burst.quiet_at.min(burst.record_by));
        // A burst comes first, so that nothing else causes a file to be read in mid-save.
        let Some(due) = burst_due.or(self.due) else { return self.receiver.recv().ok() };
        // Messages that have already arrived are handled first, but they cannot delay the refresh forever.
        let deadline = self.burst.map_or(due + MAX_DELAY, |burst| burst.record_by);
        let time_left = due.saturating_duration_since(Instant::now());
        if Instant::now() < deadline
            && let Ok(message) = self.receiver.recv_timeout(time_left)
        {
            return Some(message);
        }
        let now = Instant::now();
        self.due = None;
        self.burst = self.burst.filter(|burst| burst.quiet_at > now);
        if let Some(burst) = &mut self.burst {
            burst.record_by = now + MAX_DELAY;
        }
        None
    }

    /// Returns the messages that have arrived, without waiting for more.
    pub fn take_arrived(&self) -> Vec<Message> {
        self.receiver.try_iter().collect()
    }

    /// Notes that a config file was written, and that the save is complete after `quiet_time`.
    pub fn file_written(&mut self, quiet_time: Duration) {
        let now = Instant::now();
        let record_by = self.burst.map_or(now + MAX_DELAY, |burst| burst.record_by);
        self.burst = Some(Burst { record_by, quiet_at: now + quiet_time });
    }

    /// Whether a config file is still being written, or was written after the last refresh.
    pub fn is_saving(&self) -> bool {
        self.burst.is_some()
    }

    /// Asks for a refresh after `delay` at the latest.
    pub fn schedule_refresh(&mut self, delay: Duration) {
        let due = Instant::now() + delay;
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }
}
