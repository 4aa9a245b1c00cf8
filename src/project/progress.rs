//! How an operation reports progress and asks questions. Each front end implements these traits.

use super::lock_wait::LockWait;
use crate::error::Result;
use crate::value::Value;

/// Receives progress reports and consent questions from a running operation.
pub trait Progress {
    /// Reports what the operation is doing or waiting for.
    fn step(&mut self, description: &str);

    /// Reports that `done` of `total` items are finished. This is called very often, so the
    /// implementation must limit how often it shows anything.
    fn count(&mut self, description: &str, done: usize, total: usize);

    /// Asks the user a yes-or-no question. Without a terminal, only `--yes` gives consent.
    fn ask_consent(&mut self, question: &str) -> bool;

    /// Called several times a second while services start or stop.
    fn still_waiting(&mut self) {}

    /// How the user can cancel a wait for the lock. `None` if Ctrl-C simply ends the program.
    fn lock_wait(&self) -> Option<LockWait> {
        None
    }
}

/// Ignores progress, and refuses everything that requires consent, because no user can be asked.
pub struct Unattended;

impl Progress for Unattended {
    fn step(&mut self, _: &str) {}

    fn count(&mut self, _: &str, _: usize, _: usize) {}

    fn ask_consent(&mut self, _: &str) -> bool {
        false
    }
}

/// Asks the user for text or for a choice.
pub trait Questions {
    /// Whether a user is there to answer. If not, the other methods are not called.
    fn can_ask(&self) -> bool;

    /// Asks for one line of text. Returns `None` if the answer is empty.
    fn ask_line(&mut self, question: &str) -> Result<Option<Value>>;

    /// Asks for one line of text without showing what is typed. Returns `None` if it is empty.
    fn ask_hidden_line(&mut self, question: &str) -> Result<Option<Value>>;

    /// Asks for one of `choices`, and returns its first letter. Enter selects the last choice.
    fn choose(&mut self, question: &str, choices: &[&str]) -> Result<char>;
}
