//! Runs operations on other threads, and brings what they found back to the one that draws.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::app::{App, Tone};
use crate::change::{Diff, Observer};
use crate::error::Result;
use crate::notes::{Notes, Remarks};
use crate::workspace::{Caller, Progress, Workspace};

type Update = Box<dyn FnOnce(&mut App) + Send>;

pub struct Worker {
    sender: Sender<Update>,
    updates: Receiver<Update>,
    /// The one operation that may write.
    writer: Option<JoinHandle<()>>,
}

/// Tells the screen of each step.
pub struct Reporter {
    sender: Sender<Update>,
    /// The user was asked before the operation began.
    pub has_leave: bool,
}

impl Progress for Reporter {
    fn step(&mut self, what: &str) {
        let line = (Tone::Faint, format!("{what}..."));
        _ = self.sender.send(Box::new(|app| app.messages.push(line)));
    }

    fn count(&mut self, _: &str, _: usize, _: usize) {}

    fn permits(&mut self, _: &str) -> bool {
        self.has_leave
    }
}

impl Observer for Reporter {
    fn planned(&mut self, _: &Diff) {}
}

impl Worker {
    pub fn new() -> Self {
        let (sender, updates) = channel();
        Self { sender, updates, writer: None }
    }

    /// `then` gets what `job` returned, and the remarks that it made.
    pub fn start<T: Send + 'static>(
        &self,
        caller: Caller,
        job: impl FnOnce(&mut Workspace, &mut Reporter) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut App, Result<T>, Remarks) + Send + 'static,
    ) -> JoinHandle<()> {
        let mut reporter = Reporter { sender: self.sender.clone(), has_leave: false };
        std::thread::spawn(move || {
            let notes = Notes::default();
            let result = Workspace::open(caller, notes.clone(), true)
                .and_then(|mut workspace| job(&mut workspace, &mut reporter));
            let remarks = notes.take();
            // The user may have quit meanwhile.
            _ = reporter.sender.send(Box::new(|app| then(app, result, remarks)));
        })
    }

    pub fn hold(&mut self, writer: JoinHandle<()>) {
        self.writer = Some(writer);
    }

    pub fn is_writing(&self) -> bool {
        self.writer.is_some()
    }

    /// Waits for the writer, if there is one.
    pub fn finish(&mut self) {
        _ = self.writer.take().map(JoinHandle::join);
    }

    pub fn updates(&self) -> Vec<Update> {
        self.updates.try_iter().collect()
    }
}

/// However the screen ends, a change in progress finishes or rolls back, and is not cut off.
impl Drop for Worker {
    fn drop(&mut self) {
        self.finish();
    }
}
