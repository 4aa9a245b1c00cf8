//! The result of `init`.

use serde::Serialize;

use super::findings::{DetectedFact, FoundVariable};
use crate::fs::TreePath;
use crate::secret::Redacted;
use crate::template::BlankVariable;

#[derive(Debug, Serialize)]
pub struct InitOutcome {
    pub dry_run: bool,
    /// The facts that were detected about each package.
    pub conclusions: Vec<DetectedFact>,
    pub variables: Vec<FoundVariable>,
    /// The lines that are added to the settings file.
    pub settings: Redacted,
    /// The steps that were done, or that would be done without `dry_run`.
    pub steps: Vec<Step>,
    /// The variables that still need a real value.
    pub blanks: Vec<BlankVariable>,
    /// The names of all services that are declared after `init`.
    pub services: Vec<String>,
    /// The id of the first snapshot, if this run created it.
    pub snapshot: Option<String>,
    /// Guesses that the user should check.
    pub assumptions: Vec<Redacted>,
    /// Tasks that `init` leaves to the user.
    pub todos: Vec<Redacted>,
}

/// One change that `init` makes, such as writing a file.
#[derive(Debug, Serialize)]
pub struct Step {
    /// `settings`, `ignore`, `create`, `fill`, `hook` or `snapshot`.
    pub action: &'static str,
    pub file: Option<TreePath>,
    /// The text that follows a verb such as "wrote" or "would create".
    pub description: String,
}

impl Step {
    pub(super) fn new(action: &'static str, file: Option<&TreePath>, description: String) -> Self {
        Self { action, file: file.cloned(), description }
    }
}
