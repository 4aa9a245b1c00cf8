//! Runs `check` after each save, and tells its new errors from those that were there before.

use super::event::Event;
use crate::check::{CheckOptions, Problem, Severity, check, is_same_error};
use crate::error::Result;
use crate::project::{Project, Selection};

#[derive(Default)]
pub struct KnownErrors {
    /// The errors that were there when the watch started, and have not been fixed since.
    initial: Vec<Problem>,
    /// The errors that have been reported, and have not been fixed since.
    pub introduced: Vec<Problem>,
}

impl KnownErrors {
    pub fn at_start(project: &Project, selection: &Selection) -> Result<Self> {
        Ok(Self { initial: check_errors(project, selection)?, introduced: Vec::new() })
    }

    /// Takes the `current` errors. Returns an event if one is new, or if the last error is gone.
    pub fn update(&mut self, mut current: Vec<Problem>) -> Option<Event> {
        let errors = current.len();
        let are_all_fixed = errors == 0 && self.initial.len() + self.introduced.len() > 0;
        // A file that does not parse hides other errors. They are not new when they appear again.
        let may_hide_errors = current.iter().any(|error| error.variable.is_none());
        self.initial
            .retain(|old| contains(&current, old) || (may_hide_errors && old.variable.is_some()));
        current.retain(|error| !contains(&self.initial, error));

        let is_new = |error: &&Problem| !contains(&self.introduced, error);
        let problems: Vec<_> = current.iter().filter(is_new).cloned().collect();
        self.introduced = current;
        (are_all_fixed || !problems.is_empty()).then_some(Event::Check { problems, errors })
    }
}

/// The errors that `git env check` reports.
pub fn check_errors(project: &Project, selection: &Selection) -> Result<Vec<Problem>> {
    let mut problems =
        project.notes.muted(|| check(project, selection, CheckOptions::default()))?.problems;
    problems.retain(|problem| problem.severity == Severity::Error);
    Ok(problems)
}

/// An error that has only moved to another line is the same error.
fn contains(errors: &[Problem], error: &Problem) -> bool {
    errors.iter().any(|other| {
        is_same_error(other, error)
            && (error.variable.is_some()
                || (other.file == error.file && other.message == error.message))
    })
}
