//! Compares two states for display, with their secrets redacted.

use serde::Serialize;

use super::diff::Diff;
use crate::error::Result;
use crate::project::{Change, Project, Selection, list_changes, without_values};
use crate::secret::Redactor;
use crate::service;
use crate::store::State;

/// The differences between two states, as a list of changes and as a diff.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub changes: Vec<Change>,
    pub diff: Diff,
}

impl Comparison {
    pub fn new(before: &State, after: &State, redactor: &Redactor) -> Self {
        Self {
            changes: list_changes(before, after, redactor),
            diff: Diff::new(before, after, redactor),
        }
    }
}

/// Returns a redactor that knows the secrets of both states. With `--reveal`, the redactor shows
/// secrets, and the audit log records which changed variables were revealed.
pub fn comparison_redactor(
    project: &Project,
    selection: &Selection,
    before: &State,
    after: &State,
) -> Result<Redactor> {
    let with_new_settings = project.with_changed_settings(before, after);
    let project = with_new_settings.as_ref().unwrap_or(project);
    let redactor =
        project.redactor(&service::collect_secrets(project, selection, &[before, after]))?;
    let revealed = if project.caller.reveal {
        without_values(&list_changes(before, after, &redactor))
    } else {
        Vec::new()
    };
    project.reveal(redactor, revealed, Vec::new())
}
