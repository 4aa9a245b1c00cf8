//! Finds the services that still run after their work tree was removed.
//!
//! `git worktree remove` deletes the services' records with the work tree's git directory, so their
//! processes are also written to the state directory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::handle::Store;
use super::record;
use super::worktree_record::WorktreeRecord;
use crate::error::Result;
use crate::fs;
use crate::process::ProcessTree;

const DIRECTORY: &str = "processes";

#[derive(Serialize, Deserialize)]
struct StartedProcesses {
    name: String,
    root: String,
    git_dir: String,
    /// A new work tree can have the path and the git directory of a removed one, but not its id.
    worktree: String,
    tree: ProcessTree,
}

#[derive(Debug, Serialize)]
pub struct LeftoverService {
    pub name: String,
    /// Where the work tree was.
    pub path: String,
    pub pids: Vec<i32>,
}

impl Store {
    /// The next start of the service in this work tree replaces the file. Until then it may name
    /// ended processes.
    pub(super) fn remember_processes(&self, name: &str, tree: &ProcessTree) -> Result<()> {
        if !self.repo.is_linked() || self.is_state_read_only || tree.is_empty() {
            return Ok(());
        }
        let [root, git_dir] =
            [&self.repo.root, &self.repo.git_dir].map(|it| it.to_string_lossy().into_owned());
        let (name, worktree) = (name.to_owned(), self.worktree_id().to_owned());
        let path = self.worktree_state_dir.join(DIRECTORY).join(format!("{name}.{worktree}.json"));
        let started = StartedProcesses { name, root, git_dir, worktree, tree: tree.clone() };
        fs::write_private_unsynced(&path, &record::encode(&started)?)
    }

    /// A record that cannot be read is skipped.
    pub fn leftover_services(&self) -> Vec<LeftoverService> {
        let entries = |directory: &Path| -> Vec<PathBuf> {
            let names = fs::list_directory(directory).unwrap_or_default();
            names.iter().map(|name| directory.join(name)).filter(|it| !it.is_symlink()).collect()
        };
        let mut services = Vec::new();
        for path in entries(&self.repo_state_dir).iter().flat_map(|it| entries(&it.join(DIRECTORY)))
        {
            let Ok(Some(StartedProcesses { name, root, git_dir, worktree, mut tree })) =
                record::read(&path)
            else {
                continue;
            };
            // A work tree that has only moved still has its git directory.
            let git_dir = Path::new(&git_dir);
            let is_removed = || {
                let current = record::read::<WorktreeRecord>(&WorktreeRecord::path(git_dir));
                current.is_ok_and(|current| current.is_none_or(|it| it.id != worktree))
            };
            if git_dir.starts_with(&self.repo.common_dir) && is_removed() {
                services.push(LeftoverService { name, path: root, pids: tree.members() });
            }
        }
        services.retain(|service| !service.pids.is_empty());
        services
    }
}
