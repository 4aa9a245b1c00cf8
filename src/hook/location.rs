//! Finds out where git looks for this repository's hooks.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs::real_path;
use crate::git::Repo;

/// The directory from which git runs hooks.
pub enum HookLocation {
    /// In the git directory, so the hooks belong to this clone only.
    GitDir(PathBuf),
    /// In the work tree, so the hooks are committed. With husky, git runs the files in
    /// `husky_shims`, which call the files in `scripts`.
    Committed { scripts: PathBuf, husky_shims: Option<PathBuf> },
    /// Outside the repository, so other repositories may use the same hooks.
    External(PathBuf),
}

impl HookLocation {
    pub fn find(repo: &Repo) -> Result<Self> {
        let directory = real_path(&repo.hooks_directory()?);
        if directory.starts_with(&repo.common_dir) {
            return Ok(Self::GitDir(directory));
        }
        if !directory.starts_with(&repo.root) {
            return Ok(Self::External(directory));
        }
        // husky points git at `.husky/_`, and keeps the user's scripts in `.husky`.
        if directory.ends_with("_")
            && let Some(parent) = directory.parent()
        {
            let scripts = parent.to_owned();
            return Ok(Self::Committed { scripts, husky_shims: Some(directory) });
        }
        Ok(Self::Committed { scripts: directory, husky_shims: None })
    }

    /// The directory with the hook scripts that a user would edit.
    pub fn scripts_directory(&self) -> &Path {
        match self {
            Self::GitDir(directory) | Self::External(directory) => directory,
            Self::Committed { scripts, .. } => scripts,
        }
    }
}
