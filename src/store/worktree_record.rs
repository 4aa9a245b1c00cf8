//! `worktree.json`: a work tree's id, its last known path, and the name of its state directory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{record, state_directory};
use crate::fs;
use crate::git::Repo;

/// The content of `worktree.json`. Its paths are from the time of the work tree's last change.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct WorktreeRecord {
    pub id: String,
    pub root: String,
    pub common_dir: String,
    /// The name of the work tree's directory inside the repository's state directory. If this is
    /// missing, the directory is named after `root`.
    #[serde(default, rename = "folder")]
    pub directory: Option<String>,
}

impl WorktreeRecord {
    /// The path of the record for the work tree whose git directory is `git_dir`.
    pub fn path(git_dir: &Path) -> PathBuf {
        git_dir.join("env/worktree.json")
    }

    fn directory_name(&self) -> String {
        // Only the last component is used, so that the name cannot point to another directory.
        match self.directory.as_ref().and_then(|name| Path::new(name).file_name()?.to_str()) {
            Some(name) => name.to_owned(),
            None => state_directory::directory_name(self.root.as_ref()),
        }
    }
}

/// Finds this work tree's directory inside `repo_state_dir`, or chooses a name for a new directory.
pub fn find_state_dir(
    repo: &Repo,
    repo_state_dir: &Path,
    recorded: Option<&WorktreeRecord>,
) -> PathBuf {
    if let Some(recorded) = recorded
        && recorded.directory.is_some()
    {
        return repo_state_dir.join(recorded.directory_name());
    }
    let mut candidates = state_directory::dirs_named_after(repo_state_dir, &repo.root);
    if let Some(found) = candidates.find(|directory| !is_used_by_other_worktree(repo, directory)) {
        return found;
    }
    if let Some(recorded) = recorded {
        let named_after_old_root = repo_state_dir.join(recorded.directory_name());
        if named_after_old_root.is_dir() {
            return named_after_old_root;
        }
    }
    state_directory::unused_path(repo_state_dir, &repo.root)
}

fn is_used_by_other_worktree(repo: &Repo, directory: &Path) -> bool {
    let worktrees_dir = repo.common_dir.join("worktrees");
    let names = fs::list_directory(&worktrees_dir).unwrap_or_default();
    let mut git_dirs: Vec<_> = names.into_iter().map(|name| worktrees_dir.join(name)).collect();
    git_dirs.push(repo.common_dir.clone());
    git_dirs
        .iter()
        .filter(|git_dir| **git_dir != repo.git_dir)
        .filter_map(|git_dir| {
            record::read::<WorktreeRecord>(&WorktreeRecord::path(git_dir)).ok()?
        })
        .any(|other| directory.ends_with(other.directory_name()))
}
