//! Lists the repository's other work trees, and opens them for a look.

use std::path::{Path, PathBuf};

use super::Project;
use crate::diagnostic::TreeName;
use crate::error::Result;

pub struct OtherTree {
    /// The name that `hub list` shows.
    pub name: String,
    pub root: PathBuf,
}

impl OtherTree {
    pub fn label(&self) -> TreeName {
        TreeName { name: self.name.clone(), path: self.root.to_string_lossy().into_owned() }
    }
}

/// The name of the directory `root`, or its full path if another of `all_roots` has that name.
pub fn member_name(root: &Path, all_roots: &[PathBuf]) -> String {
    let same_name = all_roots.iter().filter(|other| other.file_name() == root.file_name());
    let name = match root.file_name() {
        Some(name) if same_name.count() == 1 => name,
        _ => root.as_os_str(),
    };
    name.to_string_lossy().into_owned()
}

impl Project {
    /// Whether the repository has a linked work tree. It starts no process.
    pub fn has_other_trees(&self) -> bool {
        self.repo().common_dir.join("worktrees").is_dir()
    }

    /// The other work trees, also those that were moved or deleted.
    pub fn other_trees(&self) -> Result<Vec<OtherTree>> {
        if !self.has_other_trees() {
            return Ok(Vec::new());
        }
        let trees: Vec<_> = self.repo().worktrees()?.into_iter().map(|tree| tree.root).collect();
        let added = self.store.hub_repositories()?.into_iter().filter(|it| !trees.contains(it));
        let all_roots: Vec<_> = trees.iter().cloned().chain(added).collect();
        let others = trees.into_iter().filter(|root| *root != self.repo().root);
        Ok(others.map(|root| OtherTree { name: member_name(&root, &all_roots), root }).collect())
    }
}
