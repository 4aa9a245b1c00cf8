//! Reads and writes `recorded.json`, and reads the versions that it names from the backups.

use std::path::PathBuf;
use std::rc::Rc;

use super::{RecordedFile, RecordedFiles, Store, StoreWriter, record};
use crate::error::Result;
use crate::fs::{FileData, TreePath};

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
        Ok(self.read_backup(path, id)?.map(|content| FileData { content, mode: file.mode }))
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
