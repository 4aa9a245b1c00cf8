//! Where a work tree's data lies, and the locks on it.
//!
//! State folders are named after the path of the clone, so that a new clone in the same place
//! finds the backups of the old one. When a clone moves, they are renamed after it.

use std::cell::OnceCell;
use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use super::record::{self, Empty};
use crate::crypto::{Keyring, digest, random_id};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock};
use crate::git::Repo;
use crate::notes::Notes;

/// Who this work tree is, and where it was last seen.
#[derive(PartialEq, Serialize, Deserialize)]
struct Worktree {
    id: String,
    root: String,
    common_dir: String,
}

impl Store {
    /// Creates nothing.
    pub fn open(repo: Repo, notes: Notes) -> Result<Self> {
        let states = user_folder("XDG_STATE_HOME", ".local/state")?;
        let own = repo.git_dir.join("env");
        let shared_state = states.join(folder_name(&repo.common_dir));
        let own_state = shared_state.join(folder_name(&repo.root));
        let worktree_id = OnceCell::new();
        if let Some(seen) = record::read_replaceable::<Worktree>(&own.join("worktree.json"))? {
            follow_move(Path::new(&seen.common_dir), &repo.common_dir, &shared_state);
            follow_move(Path::new(&seen.root), &repo.root, &own_state);
            worktree_id.get_or_init(|| seen.id);
        }
        let keyring = own_keyring()?.into();
        let shared = repo.common_dir.join("env");
        Ok(Self {
            repo,
            notes,
            keyring,
            shared,
            own,
            shared_state,
            own_state,
            worktree_id,
            past: Default::default(),
            gits: Default::default(),
            index: Default::default(),
        })
    }

    /// What changes when any command changes something in this work tree.
    pub fn landmarks(&self) -> [PathBuf; 3] {
        [self.own.clone(), self.own.join("services"), self.shared.join("audit.jsonl")]
    }

    /// Empty until something has been written from this work tree.
    pub fn worktree_id(&self) -> &str {
        self.worktree_id.get().map_or("", String::as_str)
    }

    /// Takes the lock that this work tree's writers queue on. `waiting` is called if it is held.
    pub fn lock(&self, waiting: impl FnOnce()) -> Result<Lock> {
        let lock = match self.try_lock()? {
            Some(lock) => lock,
            None => {
                waiting();
                Lock::acquire(&self.own.join("lock"))?
            }
        };
        self.check_audit_format()?;
        let path = self.own.join("worktree.json");
        let seen = record::read_replaceable::<Worktree>(&path)?;
        let now = Worktree {
            id: seen.as_ref().map_or_else(random_id::<8>, |seen| Ok(seen.id.clone()))?,
            root: self.repo.root.to_string_lossy().into_owned(),
            common_dir: self.repo.common_dir.to_string_lossy().into_owned(),
        };
        if seen.as_ref() != Some(&now) {
            record::write(&path, &now)?;
        }
        self.worktree_id.get_or_init(|| now.id);
        Ok(lock)
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.own.join("lock"))
    }

    /// The lock on what all work trees share. It is held briefly, and never while a service starts.
    pub(super) fn lock_shared(&self) -> Result<Lock> {
        Lock::acquire(&self.shared.join("shared.lock"))
    }

    /// Whether the state folder exists. One in a newer format is refused.
    pub(super) fn has_state_folder(&self) -> Result<bool> {
        Ok(record::read_replaceable::<Empty>(&self.shared_state.join("format.json"))?.is_some())
    }

    pub(super) fn make_state_folder(&self) -> Result<()> {
        if self.has_state_folder()? {
            return Ok(());
        }
        let _lock = self.lock_shared()?;
        // A home folder can itself be a work tree.
        fs::write_private(&self.shared_state.join(".gitignore"), b"*\n")?;
        record::write(&self.shared_state.join("format.json"), &Empty {})
    }
}

pub fn own_keyring() -> Result<Keyring> {
    user_folder("XDG_DATA_HOME", ".local/share").map(Keyring::new)
}

/// One of the XDG base folders.
pub fn user_base(variable: &str, default: &str) -> Result<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(default));
    named
        .or_else(usual)
        .ok_or_else(|| Error::new(Kind::Io, format!("neither HOME nor {variable} is set")))
}

fn user_folder(variable: &str, default: &str) -> Result<PathBuf> {
    Ok(user_base(variable, default)?.join("git-env"))
}

/// `shop-3f9a1c0b72de`: a name for people, and a hash of the path.
fn folder_name(path: &Path) -> String {
    let named = if path.ends_with(".git") { path.parent().unwrap_or(path) } else { path };
    let name = named.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{name}-{}", digest(path.as_os_str().as_bytes(), 12))
}

/// If the old place still exists, this is a copy, and the state stays with the original.
fn follow_move(old: &Path, new: &Path, state: &Path) {
    if old != new && !old.exists() && !state.exists() {
        // There may be nothing to rename, as when a container sees the clone at another path.
        _ = fs::rename(&state.with_file_name(folder_name(old)), state);
    }
}
