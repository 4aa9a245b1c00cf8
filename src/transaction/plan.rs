//! The input of the executor (`Plan`, `Options`) and its result (`Outcome`).

use schemars::JsonSchema;
use serde::Serialize;

use super::diff::Diff;
use crate::fs::TreePath;
use crate::project::{Change, Progress, Project, Unattended};
use crate::service::Report;
use crate::store::{
    Backup, BeforeAndAfter, LinkChanges, Operation, ReferenceId, Rename, StagedEdit, State, Status,
};
use crate::value::Content;

/// A change, described as the state before it and the state after it.
pub struct Plan {
    pub operation: Operation,
    pub before: State,
    pub after: State,
    /// The symlinks to create or remove, each with its target.
    pub links: LinkChanges,
    /// The edits that remain staged after the change. `None` leaves the stage as it is.
    pub stage: Option<Vec<StagedEdit>>,
    /// The ids of the audit entries that this change undoes.
    pub undoes: Vec<String>,
    /// The correlation id of the staged edits. It is used if the caller gave no correlation id.
    pub correlation_id: Option<String>,
    /// The keys that the change renames.
    pub renames: Vec<Rename>,
    /// The renames that the change takes back.
    pub undone_renames: Vec<Rename>,
    /// The references that the user typed. They are allowed once the plan has passed its checks.
    pub typed_references: Vec<ReferenceId>,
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
            renames: Vec::new(),
            undone_renames: Vec::new(),
            typed_references: Vec::new(),
        }
    }

    /// The old and new names of the renamed keys that the settings of `project` declare secret.
    pub fn renamed_secrets(&self, project: &Project) -> Vec<String> {
        let names = self.renames.iter().flat_map(|rename| [&rename.old, &rename.new]);
        names.filter(|name| project.config.secrets.get(*name) == Some(&true)).cloned().collect()
    }

    /// Returns the content of a file before and after the change. Both are `None` for a symlink
    /// that the plan creates or removes.
    pub fn versions(&self, path: &TreePath) -> BeforeAndAfter<&Content> {
        if self.links.contains_key(path) {
            return BeforeAndAfter { before: None, after: None };
        }
        BeforeAndAfter { before: self.before.content(path), after: self.after.content(path) }
    }
}

/// Which services a change restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restart {
    /// Restart the affected services that git env runs.
    #[default]
    Affected,
    /// Also restart services that already had outdated values, or that git env did not start. The
    /// change does not count as a success if an affected service cannot be restarted.
    Required,
    /// Restart no service.
    Skip,
}

/// How the executor applies a plan, and which safety checks the user has overridden.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub dry_run: bool,
    pub restart: Restart,
    /// Run `git add` on each changed file that git tracks.
    pub git_add: bool,
    /// Write a secret even to a file that git could commit.
    pub allow_tracked: bool,
    /// Apply the change even if it introduces a validation error.
    pub allow_invalid: bool,
    /// Apply the change even to a read-only environment.
    pub allow_read_only: bool,
    /// Put a plain value in place of a reference to a secret manager.
    pub allow_plain: bool,
    /// This dry run is the first step of a real change. An attempt to change a read-only
    /// environment is therefore audited.
    pub is_preview: bool,
}

impl Options {
    /// Returns the options for a dry run that comes before the real change.
    pub fn preview(self) -> Self {
        Self { dry_run: true, is_preview: true, ..self }
    }

    /// Whether this is a real change or its preview, and not only a dry run.
    pub fn intends_to_apply(&self) -> bool {
        !self.dry_run || self.is_preview
    }
}

/// Receives progress reports while a change is applied.
pub trait Observer: Progress {
    /// Called when the change has passed its checks, before the restarts, which can be slow.
    fn planned(&mut self, diff: &Diff);
}

impl Observer for Unattended {
    fn planned(&mut self, _: &Diff) {}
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
    /// The renamed keys, if the change does nothing else.
    #[serde(skip)]
    pub renames: Vec<Rename>,
}

impl Outcome {
    /// Whether the change was kept and no restart failed or was missed.
    pub fn is_success(&self) -> bool {
        !matches!(self.status, Status::RolledBack | Status::AppliedNotRestarted)
    }

    pub fn new(status: Status, options: &Options, changes: Vec<Change>, diff: Diff) -> Self {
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
            renames: Vec::new(),
        }
    }
}
