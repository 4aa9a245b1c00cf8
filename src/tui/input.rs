//! Reads the keys on a separate thread, because crossterm loops forever after a hang-up.
//!
//! The thread reads only when it is asked to, so it never takes keys that are meant for an editor.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use ratatui::crossterm::event::{self, Event};

/// How long to wait for a key before checking for signals and for results of other threads.
const KEY_TIMEOUT: Duration = Duration::from_millis(40);
/// The most events that are handled between two frames.
const MAX_EVENTS: usize = 1024;

pub struct Input {
    requests: Sender<()>,
    answers: Receiver<io::Result<Vec<Event>>>,
    /// The thread has not answered the last request yet.
    is_reading: bool,
}

impl Input {
    pub fn start() -> Self {
        let (requests, incoming) = channel();
        let (outgoing, answers) = channel();
        std::thread::spawn(move || {
            while incoming.recv().is_ok() && outgoing.send(read_waiting_events()).is_ok() {}
        });
        Self { requests, answers, is_reading: false }
    }

    /// Waits a short time for events, and returns all that have arrived. If it returns any, nothing
    /// reads from the terminal until the next call.
    pub fn next_events(&mut self) -> io::Result<Vec<Event>> {
        if !self.is_reading {
            _ = self.requests.send(());
        }
        let answer = self.answers.recv_timeout(KEY_TIMEOUT * 2);
        self.is_reading = answer.is_err();
        answer.unwrap_or(Ok(Vec::new()))
    }
}

/// Reads all waiting events, because a held arrow key sends many between two frames.
fn read_waiting_events() -> io::Result<Vec<Event>> {
    let mut events = Vec::new();
    let mut timeout = KEY_TIMEOUT;
    while events.len() < MAX_EVENTS && event::poll(timeout)? {
        events.push(event::read()?);
        timeout = Duration::ZERO;
    }
    Ok(events)
}
