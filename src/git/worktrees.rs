//! Lists the work trees of this repository.

use std::path::PathBuf;

use super::Repo;
use super::command::{fields, git_for_other_repository, run, run_unchecked};
use crate::error::Result;
use crate::fs::{path_from_bytes, real_path};

/// One entry of `git worktree list`.
pub struct Worktree {
    pub root: PathBuf,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    pub is_main: bool,
}

/// The short name of a branch ref. `None` for any other ref.
fn branch_name(name: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(name.strip_prefix(b"refs/heads/")?.trim_ascii_end()).into_owned())
}

impl Repo {
    /// Lists all work trees. A bare repository has no main work tree, so the work tree that has the
    /// bare repository's HEAD branch checked out counts as main.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        if self.lacks_git() {
            return Ok(Vec::new());
        }
        let output = run(self.git().args(["worktree", "list", "--porcelain", "-z"]), b"")?;
        let mut trees = Vec::<Worktree>::new();
        for field in fields(&output) {
            if let Some(root) = field.strip_prefix(b"worktree ") {
                let root = real_path(&path_from_bytes(root));
                trees.push(Worktree { root, branch: None, is_main: trees.is_empty() });
            } else if let Some(name) = field.strip_prefix(b"branch ")
                && let Some(tree) = trees.last_mut()
            {
                tree.branch = branch_name(name);
            }
        }
        if fields(&output).any(|field| field == b"bare") {
            let head = run_unchecked(
                git_for_other_repository(&self.common_dir).args([
                    "--git-dir=.",
                    "symbolic-ref",
                    "HEAD",
                ]),
                b"",
            )?;
            trees.remove(0);
            let head_branch = branch_name(&head.stdout);
            for tree in &mut trees {
                tree.is_main = tree.branch.is_some() && tree.branch == head_branch;
            }
        } else if !self.is_linked()
            && let Some(main) = trees.first_mut()
        {
            // For a submodule, git lists the git directory instead of the work tree.
            main.root.clone_from(&self.root);
        }
        Ok(trees)
    }

    /// Whether this work tree was created by `git worktree add`.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }
}
