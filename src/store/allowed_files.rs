//! The list of files outside the work tree that a tracked symlink or `$file:` may point to.
//!
//! The list is kept outside the repository, because its paths can be parts of values, and so that a
//! clone cannot bring a list of its own.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;
use crate::fs::real_path;

#[derive(Default, Serialize, Deserialize)]
struct AllowedFiles {
    paths: BTreeSet<PathBuf>,
}

impl Store {
    pub(super) fn allowed_files_path(&self) -> PathBuf {
        self.repo_state_dir.join("allowed.json")
    }

    /// The files outside the work tree that the user has allowed.
    pub fn allowed_files(&self) -> Result<BTreeSet<PathBuf>> {
        let allowed = record::read_unless_damaged::<AllowedFiles>(&self.allowed_files_path())?;
        Ok(allowed.unwrap_or_default().paths)
    }

    /// Whether the real path `path` is an allowed file, or is at or below one of the absolute paths
    /// in `GIT_ENV_ALLOW_FILES`. That variable is for an image, which cannot store a list.
    pub fn is_file_allowed(&self, path: &Path) -> Result<bool> {
        let named = env::var_os("GIT_ENV_ALLOW_FILES").unwrap_or_default();
        let covers = |named: PathBuf| named.is_absolute() && path.starts_with(real_path(&named));
        Ok(env::split_paths(&named).any(covers) || self.allowed_files()?.contains(path))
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
