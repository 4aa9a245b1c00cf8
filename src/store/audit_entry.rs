//! One entry of the audit log. It holds names and outcomes, but never values.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rename::Rename;
use crate::display::variant_name;
use crate::fs::TreePath;
use crate::git::GitAction;

/// One event: a change, or another operation that is logged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    pub id: String,
    pub timestamp: Timestamp,
    pub operation: Operation,
    pub status: Status,
    /// Groups the entries that belong to one task.
    pub correlation_id: String,
    pub author: String,
    /// The id of the work tree.
    pub worktree: String,
    pub changes: Vec<AuditItem>,
    pub services: Vec<String>,
    /// The id of the snapshot from before the change, or of the snapshot that the command created.
    pub snapshot: Option<String>,
    /// The ids of the entries that this event undid.
    pub undoes: Vec<String>,
    /// The read-only environments that this event changed, or was not allowed to change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_only: Vec<String>,
    /// For `Operation::Git`: the commit from which git wrote the files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// For `Operation::Git`: whether git only wrote the files again, as `git restore` does, and
    /// HEAD's version of them did not change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_commit: bool,
    /// For `Operation::Git`: what the user did, unless new commits have brought the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_action: Option<GitAction>,
    /// For a recording of several files: when a file was written, if that was before `timestamp`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub file_times: BTreeMap<TreePath, Timestamp>,
    /// For a recording: the files that became a symlink, or a symlink to another target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub relinked: Vec<TreePath>,
    /// For a restart by a watch: the id of the newest entry when the restart was planned. The
    /// services did not get the edits that were logged after that entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned_after: Option<String>,
    /// The keys that the change renamed. `replay` renames them again, and copies no value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renames: Vec<Rename>,
}

impl AuditEntry {
    /// When the event changed `file`.
    pub fn time_of(&self, file: Option<&TreePath>) -> Timestamp {
        file.and_then(|file| self.file_times.get(file)).copied().unwrap_or(self.timestamp)
    }

    /// When the first of the entry's files was written.
    pub fn earliest_time(&self) -> Timestamp {
        self.file_times.values().copied().min().unwrap_or(self.timestamp)
    }

    /// Whether the event left the files, the overrides or the environment changed. Such an entry
    /// has a change record, until that expires.
    pub fn changed_config(&self) -> bool {
        let is_applied = matches!(self.status, Status::Applied | Status::AppliedNotRestarted);
        (is_applied || self.operation.is_recording()) && !self.changes.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Set,
    Unset,
    Write,
    Apply,
    Reset,
    Undo,
    Use,
    Restore,
    BackupRestore,
    BackupPurge,
    SnapshotCreate,
    SnapshotDelete,
    SnapshotPrune,
    ServiceStart,
    ServiceStop,
    ServiceRestart,
    Reveal,
    Template,
    Encrypt,
    Decrypt,
    KeyAdd,
    KeyRemove,
    KeyRotate,
    KeyTrust,
    Sync,
    Replay,
    Export,
    Request,
    HandEdit,
    Git,
    Bisect,
    Rename,
    Import,
    Resolve,
    /// An operation that a newer release added.
    #[serde(other)]
    Unknown,
}

impl Operation {
    /// The name of the operation in every text for the user.
    pub fn label(self) -> String {
        if self == Self::HandEdit { "manual edit".into() } else { variant_name(&self) }
    }

    /// Whether the operation changes who can read an encrypted file.
    pub fn changes_access(self) -> bool {
        matches!(self, Self::KeyAdd | Self::KeyRemove | Self::KeyRotate)
    }

    /// Whether git env only recorded a change that the user or git had made.
    pub fn is_recording(self) -> bool {
        matches!(self, Self::HandEdit | Self::Git)
    }

    /// Whether the operation returns to an earlier state, and so introduces nothing new.
    pub fn restores_earlier_state(self) -> bool {
        matches!(
            self,
            Self::Undo | Self::Restore | Self::BackupRestore | Self::Reset | Self::Bisect
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Staged,
    Applied,
    AppliedNotRestarted,
    Unchanged,
    RolledBack,
    /// The change was interrupted, and a later command rolled it back.
    Recovered,
    /// The change was a dry run, so nothing was applied.
    Planned,
    Done,
    Failed,
    /// The change would have modified a read-only environment.
    Refused,
}

/// A file or variable that an event affected. Without `file`, it is a temporary override or the
/// selected environment. Without `variable`, it is a whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditItem {
    pub file: Option<TreePath>,
    pub variable: Option<String>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Changed,
    Removed,
    Revealed,
    Purged,
    Requested,
}
