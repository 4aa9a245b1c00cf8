//! What a watch reports to its front end.

use serde::Serialize;

use super::edits::Edit;
use crate::check::Problem;
use crate::diagnostic::{Hint, Note};
use crate::error::Error;
use crate::service::{ControlOutcome, Report};

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Every save from now on is noticed.
    Watching {
        directories: usize,
    },
    /// Another command holds the lock, so nothing can be recorded until that command ends.
    Waiting,
    Edit(Edit),
    /// `check` has found the new `problems`, or its last error is gone. `errors` counts all errors.
    Check {
        problems: Vec<Problem>,
        errors: usize,
    },
    /// An edit affects these services, but they were left as they are.
    NotRestarted {
        services: Vec<Report>,
    },
    Restarting {
        services: Vec<String>,
    },
    /// A restart has ended, with or without success.
    Restart(ControlOutcome),
    /// The watch continues after this error.
    Error {
        error: Error,
    },
    Notes {
        notes: Vec<Note>,
        hints: Vec<Hint>,
    },
}
