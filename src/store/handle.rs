//! The `Store` type. The other files of this module add its methods, one kind of data in each file.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use super::recorded_files::RecordedFiles;
use super::snapshot_catalog::Catalog;
use crate::crypto::Keyring;
use crate::diagnostic::Notes;
use crate::fs::Lock;
use crate::git::Repo;
use crate::secret::{PastSecrets, Secrets};

/// Access to the stored data of one work tree and its repository.
pub struct Store {
    pub repo: Repo,
    pub notes: Notes,
    pub keyring: Rc<Keyring>,
    /// `env/` in the common git directory, which all work trees share.
    pub(super) common_env_dir: PathBuf,
    /// `env/` in this work tree's git directory.
    pub(super) worktree_env_dir: PathBuf,
    /// The repository's directory inside the user's state directory.
    pub(super) repo_state_dir: PathBuf,
    /// This work tree's directory inside `repo_state_dir`.
    pub(super) worktree_state_dir: PathBuf,
    /// More state directories of this repository, whose backups can still be restored and purged.
    pub(super) extra_state_dirs: Vec<PathBuf>,
    /// True if `repo_state_dir` belongs to another repository, because no state directory could be
    /// created for this repository. Also true without git.
    pub(super) is_state_read_only: bool,
    /// A random id that the first writer creates. The work tree's name would not do, because git
    /// reuses the names of removed work trees.
    pub(super) worktree_id: OnceCell<String>,
    pub(super) cached_past_secrets: Cell<Option<Rc<PastSecrets>>>,
    /// The secrets and the secret names of a change that is not staged or applied yet.
    pub(super) pending_secrets: RefCell<Option<(Secrets, Vec<String>)>>,
    pub(super) cached_catalog: Cell<Option<Rc<Catalog>>>,
    pub(super) cached_recorded_files: Cell<Option<Rc<RecordedFiles>>>,
    /// The work tree's lock, while a `StoreWriter` of this store holds it.
    pub(super) held_lock: RefCell<Weak<Lock>>,
    /// The targets of the symlinks that git tracks. Loaded when a link first leaves the work tree.
    pub(super) tracked_link_targets: OnceCell<HashSet<PathBuf>>,
}

impl Store {
    /// This work tree's id. It is empty until something has been written from this work tree.
    pub fn worktree_id(&self) -> &str {
        self.worktree_id.get().map_or("", String::as_str)
    }

    /// Whether anything has been changed or recorded in this work tree.
    pub fn has_history(&self) -> bool {
        self.worktree_id.get().is_some()
    }

    /// Paths to watch: whenever a command changes something in this work tree, one of them changes.
    pub fn paths_to_watch(&self) -> [PathBuf; 3] {
        [
            self.worktree_env_dir.clone(),
            self.worktree_env_dir.join("services"),
            self.common_env_dir.join("audit.jsonl"),
        ]
    }
}
