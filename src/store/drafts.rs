//! Drafts: the private copies of config files that `edit` opens in an editor. Each draft has its
//! own directory, so that the editor's swap and backup files are deleted together with the draft.

use std::path::{Path, PathBuf};

use super::Store;
use crate::crypto::random_id;
use crate::error::Result;
use crate::fs;

impl Store {
    fn drafts_dir(&self) -> PathBuf {
        self.worktree_state_dir.join("drafts")
    }

    /// Writes a draft and returns its path. `name` is the config file's name, from which the editor
    /// detects the syntax.
    pub fn new_draft(&self, name: &str, text: &[u8]) -> Result<PathBuf> {
        self.create_state_dir()?;
        let path = self.drafts_dir().join(random_id::<4>()?).join(name);
        fs::write_private(&path, text)?;
        Ok(path)
    }

    /// Deletes the draft at `path` with its directory. Does nothing if `path` is not a draft.
    pub fn remove_draft(&self, path: &Path) -> Result<()> {
        match path.parent() {
            Some(directory) if directory.starts_with(self.drafts_dir()) => {
                fs::remove_directory(directory)
            }
            _ => Ok(()),
        }
    }
}
