//! Runs a restart on its own thread, so that saves are still recorded while a service starts.

use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};

use super::inbox::Message;
use crate::diagnostic::Diagnostics;
use crate::error::{Error, Kind, Result};
use crate::project::{Unattended, WriteSession};
use crate::service::{ControlOutcome, PlannedRestart};
use crate::store::HeldLock;

pub struct RunningRestart {
    /// The restart needs the work tree's lock, and the watch records with the same lock meanwhile.
    /// The two do not collide, because the restart neither reads nor records a config file.
    pub lock: HeldLock,
    thread: JoinHandle<Result<(ControlOutcome, Diagnostics)>>,
}

/// Sends `RestartEnded` when it is dropped, so the message also follows a panic.
struct EndNotice(Sender<Message>);

impl Drop for EndNotice {
    fn drop(&mut self) {
        _ = self.0.send(Message::RestartEnded);
    }
}

impl RunningRestart {
    pub fn start(
        session: &WriteSession,
        restart: PlannedRestart,
        messages: Sender<Message>,
    ) -> Result<Self> {
        let lock = session.store()?.held_lock();
        let seed = session.project.seed();
        let thread = thread::spawn(move || {
            let _notice = EndNotice(messages);
            let project = seed.open()?;
            Ok((restart.run(&project, &mut Unattended), project.notes.take()))
        });
        Ok(Self { lock, thread })
    }

    /// Waits for the restart, and returns its outcome with its notes.
    pub fn wait(self) -> Result<(ControlOutcome, Diagnostics)> {
        let result = self.thread.join();
        result.unwrap_or_else(|_| Err(Error::new(Kind::Io, "internal error in a restart")))
    }
}
