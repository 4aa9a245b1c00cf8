//! Stores the index with which the commit hook finds env files. It can always be made again, so a
//! failure to read or write it only costs time.

use std::path::PathBuf;

use super::{Store, record};
use crate::fs;
use crate::git::DirectoryIndex;

impl Store {
    fn directory_index_path(&self) -> PathBuf {
        self.worktree_env_dir.join("directories.json")
    }

    /// The stored index, or an empty one.
    pub fn directory_index(&self) -> DirectoryIndex {
        record::read(&self.directory_index_path()).ok().flatten().unwrap_or_default()
    }

    pub fn write_directory_index(&self, index: &DirectoryIndex) {
        if let Ok(bytes) = record::encode(index) {
            _ = fs::write_private_unsynced(&self.directory_index_path(), &bytes);
        }
    }
}
