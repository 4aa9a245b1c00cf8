//! The work trees of this repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::{fields, run};
use crate::error::Result;
use crate::fs::real_path;

impl Repo {
    /// Each one's root and branch, the main one first. A bare repository is none.
    pub fn worktrees(&self) -> Result<Vec<(PathBuf, Option<String>)>> {
        let output = run(self.git().args(["worktree", "list", "--porcelain", "-z"]), b"")?;
        let mut trees = Vec::<(PathBuf, _)>::new();
        for field in fields(&output) {
            if let Some(root) = field.strip_prefix(b"worktree ") {
                trees.push((real_path(Path::new(OsStr::from_bytes(root))), None));
            } else if field == b"bare" {
                trees.pop();
            } else if let Some((name, (_, branch))) =
                field.strip_prefix(b"branch refs/heads/").zip(trees.last_mut())
            {
                *branch = Some(String::from_utf8_lossy(name).into_owned());
            }
        }
        // Of a submodule, git lists the git directory in place of the main work tree.
        if let Some((root, _)) = trees.first_mut().filter(|_| !self.is_linked()) {
            root.clone_from(&self.root);
        }
        Ok(trees)
    }

    /// Whether `git worktree add` made this one.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }
}
