//! The work trees of this repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::{attempt, fields, foreign_git, run};
use crate::error::Result;
use crate::fs::real_path;

pub struct Worktree {
    pub root: PathBuf,
    pub branch: Option<String>,
    pub is_main: bool,
}

fn branch_of(name: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(name.strip_prefix(b"refs/heads/")?.trim_ascii_end()).into_owned())
}

impl Repo {
    /// A bare repository has no main work tree, and the one on its own branch stands in.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let output = run(self.git().args(["worktree", "list", "--porcelain", "-z"]), b"")?;
        let mut trees = Vec::<Worktree>::new();
        for field in fields(&output) {
            if let Some(root) = field.strip_prefix(b"worktree ") {
                let root = real_path(Path::new(OsStr::from_bytes(root)));
                trees.push(Worktree { root, branch: None, is_main: trees.is_empty() });
            } else if let Some((name, tree)) = field.strip_prefix(b"branch ").zip(trees.last_mut())
            {
                tree.branch = branch_of(name);
            }
        }
        if fields(&output).any(|field| field == b"bare") {
            let head = attempt(
                foreign_git(&self.common_dir).args(["--git-dir=.", "symbolic-ref", "HEAD"]),
                b"",
            )?;
            trees.remove(0);
            trees.iter_mut().for_each(|tree| {
                tree.is_main = tree.branch.is_some() && tree.branch == branch_of(&head.stdout)
            });
        } else if let Some(main) = trees.first_mut().filter(|_| !self.is_linked()) {
            // Of a submodule, git lists the git directory in place of the work tree.
            main.root.clone_from(&self.root);
        }
        Ok(trees)
    }

    /// Whether `git worktree add` made this one.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }
}
