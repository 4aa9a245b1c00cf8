//! Reads the manual edits and git's changes from the audit log, as they are added to it.

use jiff::Timestamp;
use serde::Serialize;

use crate::error::Result;
use crate::project::{Change, Project, Selection, list_changes, without_values};
use crate::service::collect_secrets;
use crate::store::{AuditEntry, ChangeRecord, Operation, State};

/// A recorded change that git env did not make.
#[derive(Serialize)]
pub struct Edit {
    /// The id of the log entry.
    pub entry: String,
    pub timestamp: Timestamp,
    pub operation: Operation,
    /// The commit from which git wrote the files. `None` for a manual edit.
    pub commit: Option<String>,
    pub changes: Vec<Change>,
}

/// How far this work tree's entries have been read.
#[derive(PartialEq)]
pub struct LogPosition {
    /// The id of the newest entry that was read. `None` if there was no entry.
    last_read: Option<String>,
}

impl LogPosition {
    pub fn at_end(project: &Project) -> Result<Self> {
        let worktree = project.store.worktree_id();
        let mut last_read = None;
        project.store.visit_audit_entries(worktree, |entry| {
            if entry.worktree == worktree {
                last_read = Some(entry.id);
            }
            last_read.is_none()
        })?;
        Ok(Self { last_read })
    }

    /// The recordings since the last call, oldest first.
    pub fn take_new(&mut self, project: &Project) -> Result<Vec<AuditEntry>> {
        let is_read = |entry: &AuditEntry| Some(&entry.id) == self.last_read.as_ref();
        let entries = project.store.audit_entries_after(is_read)?;
        if let Some(newest) = entries.first() {
            self.last_read = Some(newest.id.clone());
        }
        Ok(entries.into_iter().rev().filter(|entry| entry.operation.is_recording()).collect())
    }
}

impl Edit {
    pub fn without_values(entry: AuditEntry) -> Self {
        let AuditEntry { id, timestamp, operation, commit, changes, .. } = entry;
        let changes = changes.into_iter().map(Change::from_item).collect();
        Self { entry: id, timestamp, operation, commit, changes }
    }

    /// Adds the redacted values from the entry's `record`. `current` has all config files.
    pub fn add_values(
        &mut self,
        project: &Project,
        selection: &Selection,
        record: &ChangeRecord,
        current: &State,
    ) -> Result<()> {
        let ChangeRecord { before, after, .. } = record;
        for path in before.differing_files(after) {
            if let Err(error) = project.check_format(&path) {
                before.set_document_error(&path, error.clone());
                after.set_document_error(&path, error);
            }
        }
        let redactor =
            project.redactor(&collect_secrets(project, selection, &[current, before, after]))?;
        let mut changes = list_changes(before, after, &redactor);
        if project.caller.reveal {
            let redactor = project.reveal(redactor, without_values(&changes), Vec::new())?;
            changes = list_changes(before, after, &redactor);
        }
        // If a version does not parse, only the entry may know which keys changed.
        if changes.iter().any(|change| change.item.variable.is_some()) {
            self.changes = changes;
        }
        Ok(())
    }
}
