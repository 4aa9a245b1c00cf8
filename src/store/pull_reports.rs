//! `pulls.json`: what the recent pulls changed in the shared config. It has names, and no values.
//!
//! These files are written without the lock of the work tree, because a watch may hold that lock
//! while git runs its hooks. If two commands write together, a pull is only reported twice.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;
use crate::fs::{self, TreePath};

#[derive(Default, Serialize, Deserialize)]
pub struct PullReports {
    /// Identifies the newest entry of HEAD's reflog that has been examined.
    pub reflog_position: String,
    /// When that entry was examined.
    pub examined: Timestamp,
    /// What `Repo::reflog_stamp` returned before that.
    #[serde(default)]
    pub reflog_stamp: String,
    /// Oldest first.
    pub pulls: Vec<PullReport>,
}

/// A public key that lost its access to `file` in `commit`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemovedReader {
    pub file: TreePath,
    pub fingerprint: String,
    pub commit: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullReport {
    /// When git env noticed the pull.
    pub noticed: Timestamp,
    /// When HEAD moved.
    #[serde(default)]
    pub arrived: Timestamp,
    /// HEAD before and after the pull.
    pub from: String,
    pub to: String,
    /// The newest commit that arrived.
    pub base: String,
    pub files: Vec<PulledFile>,
    pub reversals: Vec<Reversal>,
    /// The encrypted files of which some earlier versions could not be read.
    pub partly_checked: Vec<TreePath>,
    #[serde(default)]
    pub removed_readers: Vec<RemovedReader>,
}

/// How a pull changed one file. If nothing is listed, the keys could not be compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PulledFile {
    pub file: TreePath,
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub readers_added: Vec<String>,
    /// The readers who have another public key, or whose lines were altered.
    pub readers_changed: Vec<String>,
    pub readers_removed: Vec<String>,
    /// The readers whose new lines give no access, as a merge can leave them.
    #[serde(default)]
    pub readers_without_access: Vec<String>,
    /// The file has another data key.
    pub rotated: bool,
    /// The two versions could not be decrypted, so it is not known which values changed.
    pub values_unknown: bool,
}

/// A change to an encrypted file that somebody without its key could have made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    pub file: TreePath,
    pub kind: ReversalKind,
    /// The variable or the reader. `None` if the change is about the whole file.
    pub name: Option<String>,
    pub commit: CommitLabel,
    /// The commit that had replaced what was put back.
    pub replaced_by: Option<CommitLabel>,
    /// The commit that has the newer version. `None` if there is nothing to restore.
    pub restore_from: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReversalKind {
    ValuePutBack,
    ValueDeleted,
    /// A reader's line was deleted, and the file kept its data key.
    ReaderDeleted,
    /// The file has a data key that had been replaced.
    FilePutBack,
    FileDeleted,
    /// The variable has its newest value again, as after a repair.
    ValueRestored,
    /// The file has its newest data key again.
    FileRestored,
}

impl ReversalKind {
    pub fn is_restoration(self) -> bool {
        matches!(self, Self::ValueRestored | Self::FileRestored)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommitLabel {
    pub id: String,
    pub author: String,
    pub timestamp: Timestamp,
}

impl Store {
    fn pull_reports_path(&self) -> PathBuf {
        self.worktree_env_dir.join("pulls.json")
    }

    fn unreported_pull_path(&self) -> PathBuf {
        self.worktree_env_dir.join("unreported-pull")
    }

    /// Whether this work tree keeps reports. A clone that only reads plain files stores nothing.
    pub fn keeps_pull_reports(&self) -> bool {
        self.has_history() || self.has_trusted_keys()
    }

    /// Whether it is worth starting git to look for a pull. An encrypted file needs no mark from
    /// the recorder: it may have its old bytes again, and a clone that only reads records nothing.
    pub fn may_have_unreported_pull(&self) -> bool {
        let has_head_moved = || match self.pull_reports() {
            Ok(Some(reports)) => reports.reflog_stamp != self.repo.reflog_stamp(),
            Ok(None) => true,
            Err(_) => false,
        };
        // A notice that cannot be stored would be repeated by every command.
        (self.has_unreported_pull()
            || (self.has_trusted_keys() && has_head_moved() && self.can_keep_state()))
            && self.may_record()
    }

    /// Whether a pull has changed a config file since the reports were written.
    pub fn has_unreported_pull(&self) -> bool {
        self.unreported_pull_path().exists()
    }

    pub fn mark_unreported_pull(&self) -> Result<()> {
        fs::write_private(&self.unreported_pull_path(), b"")
    }

    pub fn clear_unreported_pull(&self) -> Result<()> {
        fs::remove(&self.unreported_pull_path())
    }

    pub fn pull_reports(&self) -> Result<Option<PullReports>> {
        record::read_unless_damaged(&self.pull_reports_path())
    }

    pub fn write_pull_reports(&self, reports: &PullReports) -> Result<()> {
        record::write(&self.pull_reports_path(), reports)
    }
}
