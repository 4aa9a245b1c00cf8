//! Runs operations on background threads, and passes their results to the thread that draws.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::diagnostic::Notes;
use crate::error::Result;
use crate::project::{Caller, LockWait, Progress, Project, Selection};
use crate::transaction::{Diff, Observer};
use crate::wording::Messages;

/// What a background thread sends to the thread that draws. `State` is the state of the UI.
pub enum Update<State> {
    /// The operation has started the step with this description.
    Step(String),
    /// The operation has ended. The function stores its result in the state.
    Finished(Box<dyn FnOnce(&mut State) + Send>),
}

pub struct Worker<State> {
    sender: Sender<Update<State>>,
    updates: Receiver<Update<State>>,
    /// The thread of the operation that may write. There is at most one at a time.
    writer: Option<JoinHandle<()>>,
    /// The writer's wait for another command.
    pub lock_wait: LockWait,
}

/// Sends each step of an operation to the screen.
pub struct Reporter {
    send_step: Box<dyn Fn(&str) + Send>,
    /// The answer to every request for consent. An operation cannot open a dialog, so the user
    /// is asked before it starts.
    pub has_consent: bool,
    pub lock_wait: Option<LockWait>,
}

impl Reporter {
    pub fn new(send_step: impl Fn(&str) + Send + 'static) -> Self {
        Self { send_step: Box::new(send_step), has_consent: false, lock_wait: None }
    }
}

impl Progress for Reporter {
    fn step(&mut self, description: &str) {
        (self.send_step)(description);
    }

    fn count(&mut self, _: &str, _: usize, _: usize) {}

    fn ask_consent(&mut self, _: &str) -> bool {
        self.has_consent
    }

    fn lock_wait(&self) -> Option<LockWait> {
        self.lock_wait.clone()
    }
}

impl Observer for Reporter {
    fn planned(&mut self, _: &Diff) {}
}

impl<State: 'static> Worker<State> {
    pub fn new() -> Self {
        let (sender, updates) = channel();
        Self { sender, updates, writer: None, lock_wait: LockWait::default() }
    }

    /// Opens the project and runs `job` on a new thread. Later, the thread that draws calls
    /// `on_finish` with the job's result, notes and hints.
    pub fn start<T: Send + 'static>(
        &self,
        caller: Caller,
        environment: Option<String>,
        job: impl FnOnce(&Project, &Selection, &mut Reporter) -> Result<T> + Send + 'static,
        on_finish: impl FnOnce(&mut State, Result<T>, Messages) + Send + 'static,
    ) -> JoinHandle<()> {
        // Sending fails only if the user has already quit, so errors from `send` are ignored.
        let step_sender = self.sender.clone();
        let send_step = move |step: &str| _ = step_sender.send(Update::Step(step.to_owned()));
        let mut reporter = Reporter::new(send_step);
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let notes = Notes::default();
            let result = Project::open(caller, notes.clone(), true)
                .and_then(|project| job(&project, &project.select(environment)?, &mut reporter));
            let messages = Messages::new(notes.take());
            _ = sender.send(Update::Finished(Box::new(|state| on_finish(state, result, messages))));
        })
    }
}

impl<State> Worker<State> {
    /// Returns the wait for the next writer.
    pub fn new_lock_wait(&mut self) -> LockWait {
        self.lock_wait = LockWait::default();
        self.lock_wait.clone()
    }

    pub fn set_writer(&mut self, writer: JoinHandle<()>) {
        self.writer = Some(writer);
    }

    pub fn is_writing(&self) -> bool {
        self.writer.is_some()
    }

    pub fn wait_for_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            _ = writer.join();
        }
    }

    /// Returns the updates that have arrived, without waiting for more.
    pub fn take_updates(&self) -> Vec<Update<State>> {
        self.updates.try_iter().collect()
    }
}

/// However the UI ends, a change in progress finishes or rolls back. It is never cut off.
impl<State> Drop for Worker<State> {
    fn drop(&mut self) {
        self.wait_for_writer();
    }
}
