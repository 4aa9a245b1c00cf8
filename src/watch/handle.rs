//! `Watch`: starts and stops the thread that watches, and receives its events.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use super::engine::Engine;
use super::event::Event;
use super::inbox::{Inbox, Message};
use crate::error::{Error, Kind, Result};
use crate::process::{InterruptGuard, on_interrupt};
use crate::project::{Project, Selection};

/// A running watch. Dropping it stops the watch, and waits for a restart that is in progress.
pub struct Watch {
    /// Disconnected once the watch has ended.
    pub events: Receiver<Event>,
    messages: Sender<Message>,
    thread: Option<JoinHandle<Result<()>>>,
    _interrupt: InterruptGuard,
}

impl Watch {
    /// Watches the whole work tree until `stop` is called. Ctrl-C only cancels a restart.
    pub fn start(project: &Project, selection: &Selection) -> Self {
        let interrupt = InterruptGuard::catch();
        let (messages, received) = channel();
        let (event_sender, events) = channel();
        let inbox = Inbox::new(messages.clone(), received);
        let seed = project.seed();
        let selection =
            Selection { environment: selection.environment.clone(), ..Selection::root() };
        let thread =
            thread::spawn(move || Engine::new(seed, selection, inbox, event_sender)?.run());
        Self { events, messages, thread: Some(thread), _interrupt: interrupt }
    }

    /// Like `start`, but Ctrl-C and similar signals also stop the watch.
    pub fn until_interrupted(project: &Project, selection: &Selection) -> Result<Self> {
        let watch = Self::start(project, selection);
        let messages = watch.messages.clone();
        on_interrupt(move || _ = messages.send(Message::Stop))?;
        Ok(watch)
    }

    /// Asks the watch to end. A restart that is in progress still finishes, and is reported.
    pub fn stop(&self) {
        // Sending fails only if the watch has already ended.
        _ = self.messages.send(Message::Stop);
    }

    /// Stops the watch and waits for it. Returns the error that had ended it earlier, if any.
    pub fn finish(&mut self) -> Result<()> {
        self.stop();
        let Some(thread) = self.thread.take() else { return Ok(()) };
        thread.join().unwrap_or_else(|_| Err(Error::new(Kind::Io, "internal error in the watch")))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.finish();
    }
}
