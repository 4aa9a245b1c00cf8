//! The list of files outside the work tree that a tracked symlink or `$file:` may point to.
//!
//! The list is kept outside the repository, because its paths can be parts of values, and so that a
//! clone cannot bring a list of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;

#[derive(Default, Serialize, Deserialize)]
struct AllowedFiles {
    paths: BTreeSet<PathBuf>,
}

impl Store {
    fn allowed_files_path(&self) -> PathBuf {
        self.repo_state_dir.join("allowed.json")
    }

    /// The files outside the work tree that the user has allowed.
    pub fn allowed_files(&self) -> Result<BTreeSet<PathBuf>> {
        let allowed = record::read_unless_damaged::<AllowedFiles>(&self.allowed_files_path())?;
        Ok(allowed.unwrap_or_default().paths)
    }

    /// Adds `path` to the allowed files, or removes it.
    pub fn set_file_allowed(&self, path: &Path, is_allowed: bool) -> Result<()> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let mut paths = self.allowed_files()?;
        if is_allowed {
            paths.insert(path.to_owned());
        } else {
            paths.remove(path);
        }
        record::write(&self.allowed_files_path(), &AllowedFiles { paths })
    }
}
