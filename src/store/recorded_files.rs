//! `recorded.json`: the version of each config file that git env saw last. A file that differs from
//! this version has been changed by the user or by git.
//!
//! The record refers to backups, so it holds no value, and a comparison needs no key.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, StoreWriter, record};
use crate::error::Result;
use crate::fs::{self, FileData, TreePath};
use crate::value::Content;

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

impl Store {
    fn recorded_files_path(&self) -> PathBuf {
        self.worktree_env_dir.join("recorded.json")
    }

    /// Returns `None` if nothing has been recorded yet. The result is cached until the next lock.
    pub fn recorded_files(&self) -> Result<Option<Rc<RecordedFiles>>> {
        let recorded = match self.cached_recorded_files.take() {
            Some(cached) => Some(cached),
            None => record::read_unless_damaged(&self.recorded_files_path())?,
        };
        self.cached_recorded_files.set(recorded.clone());
        Ok(recorded)
    }

    /// Reads the recorded version of the file at `path`. Returns `None` if its backup is gone.
    pub fn read_recorded(&self, path: &TreePath, file: &RecordedFile) -> Result<Option<FileData>> {
        let Some(id) = &file.backup else { return Ok(None) };
        let bytes = fs::read(&path.to_path(&self.backups_dir()).join(id.replace('/', "")))?;
        Ok(bytes.map(|bytes| FileData { content: Content::new(bytes), mode: file.mode }))
    }

    /// The target of `path`, if it is a symlink.
    pub fn link_target(&self, path: &TreePath) -> Option<String> {
        Some(path.to_path(&self.repo.root).read_link().ok()?.display().to_string())
    }
}

impl StoreWriter<'_> {
    pub fn write_recorded_files(&self, recorded: RecordedFiles) -> Result<()> {
        record::write(&self.recorded_files_path(), &recorded)?;
        self.cached_recorded_files.set(Some(Rc::new(recorded)));
        Ok(())
    }
}
