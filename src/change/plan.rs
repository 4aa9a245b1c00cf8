//! What an operation hands to the executor, and what comes back.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Diff};
use crate::error::Result;
use crate::fs::{Lock, TreePath};
use crate::service::Report;
use crate::store::{Backup, Edit, LinkChanges, Operation, State, Status};
use crate::value::Content;
use crate::workspace::{Progress, Workspace};

pub struct Plan {
    pub operation: Operation,
    pub before: State,
    pub after: State,
    pub links: LinkChanges,
    /// What stays staged, if the stage changes.
    pub stage: Option<Vec<Edit>>,
    /// The audit entries that this takes back.
    pub undoes: Vec<String>,
    /// For a caller who gave none: that of the staged edits.
    pub correlation_id: Option<String>,
}

impl Plan {
    pub fn new(operation: Operation, before: State, after: State) -> Self {
        Self {
            operation,
            before,
            after,
            links: LinkChanges::new(),
            stage: None,
            undoes: Vec::new(),
            correlation_id: None,
        }
    }

    /// The bytes of a file before and after the change. A symlink that is made or removed has none.
    pub(super) fn versions(&self, path: &TreePath) -> [Option<&Content>; 2] {
        if self.links.contains_key(path) {
            return [None, None];
        }
        [self.before.content(path), self.after.content(path)]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restart {
    /// Restart the affected services that git env runs.
    #[default]
    Affected,
    /// The user wants the new values live: also stale services, and say so if that cannot be done.
    Required,
    Skip,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub dry_run: bool,
    pub restart: Restart,
    pub git_add: bool,
    /// Lifts the refusal to write a secret where git could commit it.
    pub allow_tracked: bool,
    /// Lifts the refusal of a change that brings in an error.
    pub allow_invalid: bool,
    pub allow_read_only: bool,
    /// The dry run is the first step of a change that is meant, so its refusal is audited.
    pub is_preview: bool,
}

impl Options {
    pub fn preview(self) -> Self {
        Self { dry_run: true, is_preview: true, ..self }
    }

    pub fn is_meant(&self) -> bool {
        !self.dry_run || self.is_preview
    }

    pub fn lock(&self, workspace: &Workspace, progress: &mut dyn Progress) -> Result<Option<Lock>> {
        workspace.lock_unless(self.dry_run, progress)
    }
}

/// Follows a change as it happens.
pub trait Observer: Progress {
    /// The change is valid, and is about to be made. Restarts can take a while after this.
    fn planned(&mut self, diff: &Diff);
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
    pub dry_run: bool,
    pub changes: Vec<Change>,
    #[schemars(with = "String")]
    pub diff: Diff,
    /// In order. After a failure, the restarts of the rollback follow.
    pub restarts: Vec<Report>,
    /// The snapshot of the state before the change.
    pub snapshot: Option<String>,
    pub snapshot_after: Option<String>,
    /// The versions that were overwritten or removed.
    pub backups: Vec<Backup>,
    pub git_staged: Vec<TreePath>,
    pub correlation_id: Option<String>,
    /// The id of the snapshot or backup that was restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored: Option<String>,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        !matches!(self.status, Status::RolledBack | Status::AppliedNotRestarted)
    }

    pub(super) fn new(status: Status, options: &Options, changes: Vec<Change>, diff: Diff) -> Self {
        Self {
            status,
            dry_run: options.dry_run,
            changes,
            diff,
            restarts: Vec::new(),
            snapshot: None,
            snapshot_after: None,
            backups: Vec::new(),
            git_staged: Vec::new(),
            correlation_id: None,
            restored: None,
        }
    }
}
