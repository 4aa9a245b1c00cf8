//! `recorded.json`: the version of each config file that git env saw last. A file that differs from
//! this version has been changed by the user or by git.
//!
//! The record refers to backups, so it holds no value, and a comparison needs no key.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fs::TreePath;

/// The content of `recorded.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedFiles {
    /// When the files were first recorded.
    pub started: Timestamp,
    /// When the files were last recorded or changed.
    pub updated: Timestamp,
    /// Identifies the newest entry of HEAD's reflog at the last recording.
    pub reflog_position: String,
    /// `None` means that the file did not exist.
    pub files: BTreeMap<TreePath, Option<RecordedFile>>,
    /// The ignored files that git has overwritten, each with the snapshot of the user's version.
    pub overwritten: BTreeMap<TreePath, String>,
    /// The `files` that a search has found as ignored config. They stay recorded once they are gone.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub found: BTreeSet<TreePath>,
}

/// The last recorded version of one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedFile {
    /// The id of the backup with the content. `None` if only the newest snapshot has the content.
    pub backup: Option<String>,
    pub mode: u32,
    /// The target, if the file is a symlink.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}
