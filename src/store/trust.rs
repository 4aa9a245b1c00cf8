//! The data keys that this clone trusts.
//!
//! Anyone who can push can wrap a key of their own for the team, and would then read whatever is set
//! next. So each file's key is remembered, and a later one must prove that its maker held one that is
//! known. The record is kept in the state folder, which outlives the clone, and in the git directory,
//! which goes wherever the repository goes. No clone or fetch can bring either.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::crypto::{DataKey, digest};
use crate::error::Result;
use crate::fs::TreePath;
use crate::value::Content;

const FILE: &str = "keys.json";
/// Enough for each work tree to have a version of its own.
const VERSIONS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Trust {
    files: BTreeMap<TreePath, Keys>,
    /// The first keys of the files that were made in this clone.
    #[serde(default)]
    made_here: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Keys {
    current: BTreeSet<String>,
    retired: BTreeSet<String>,
    /// Hashes of the encrypted versions whose secrets the hook knows.
    learned: Vec<String>,
}

/// What a clone started from. It trusts the encrypted files that it had then.
pub enum CloneStart {
    Commit(String),
    NoCommitYet,
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct FirstCommit {
    commit: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Trusted, and not recorded yet: the key follows from one that is current, or was made here.
    New,
    Current,
    /// Somebody who was removed has it.
    Retired,
    /// The file had another key, and this one does not follow from it.
    Stranger,
    /// No key is recorded for a file of this name.
    UnknownFile,
}

impl Trust {
    pub fn standing(&self, path: &TreePath, key: &DataKey) -> Standing {
        match self.files.get(path) {
            Some(keys) if keys.current.contains(&key.id) => Standing::Current,
            Some(keys) if keys.retired.contains(&key.id) => Standing::Retired,
            Some(keys) if key.earlier_ids().any(|id| keys.current.contains(&id)) => Standing::New,
            Some(_) => Standing::Stranger,
            None if self.made_here.contains(&key.id) && !self.is_retired(&key.id) => Standing::New,
            None => Standing::UnknownFile,
        }
    }

    /// Whether a key has been replaced, in a file of any name.
    pub fn is_retired(&self, id: &str) -> bool {
        self.files.values().any(|keys| keys.retired.contains(id))
    }

    /// Whether a key is in use in a file of any name, and replaced in none.
    pub fn is_current(&self, id: &str) -> bool {
        self.files.values().any(|keys| keys.current.contains(id)) && !self.is_retired(id)
    }

    /// Also retires the keys that `key` replaced. `root` is that of the work tree.
    pub fn add(&mut self, root: &Path, path: &TreePath, key: &DataKey) {
        if key.earlier_ids().any(|id| self.is_current(&id)) {
            self.retire_absent_files(root);
        }
        let keys = self.files.entry(path.clone()).or_default();
        keys.retired.extend(key.earlier_ids());
        keys.retired.remove(&key.id);
        keys.current.retain(|id| !keys.retired.contains(id));
        keys.current.insert(key.id.clone());
    }

    /// A removal changes the keys of only the files that are there. Whoever was removed still holds the
    /// key of a file that was deleted or is on another branch, and could bring it back.
    fn retire_absent_files(&mut self, root: &Path) {
        let (present, absent): (Vec<_>, Vec<_>) =
            self.files.iter_mut().partition(|(path, _)| path.under(root).exists());
        let in_use: BTreeSet<_> = present.iter().flat_map(|(_, keys)| &keys.current).collect();
        for (_, keys) in absent {
            keys.retired.extend(keys.current.extract_if(.., |id| !in_use.contains(id)));
        }
    }
}

impl Store {
    fn trust_path(&self) -> PathBuf {
        self.shared_state.join(FILE)
    }

    pub fn trust(&self) -> Result<Trust> {
        match record::read_replaceable(&self.trust_path())? {
            Some(trust) => Ok(trust),
            None => Ok(record::read_replaceable(&self.shared.join(FILE))?.unwrap_or_default()),
        }
    }

    fn update_trust(&self, change: impl FnOnce(&mut Trust)) -> Result<()> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let mut trust = self.trust()?;
        change(&mut trust);
        record::write(&self.trust_path(), &trust)?;
        self.write_repository_copy(trust)
    }

    pub(super) fn copy_trust_to_repository(&self) -> Result<()> {
        match record::read_replaceable(&self.trust_path())? {
            Some(trust) => self.write_repository_copy(trust),
            None => Ok(()),
        }
    }

    fn write_repository_copy(&self, mut trust: Trust) -> Result<()> {
        if !self.owns_repository() {
            return Ok(());
        }
        // What the hook has learned is in the state folder, and is lost with it.
        trust.files.values_mut().for_each(|keys| keys.learned.clear());
        record::write(&self.shared.join(FILE), &trust)
    }

    pub fn standing(&self, path: &TreePath, key: &DataKey) -> Result<Standing> {
        Ok(self.trust()?.standing(path, key))
    }

    /// Also retires the keys that it replaced.
    pub fn trust_key(&self, path: &TreePath, key: &DataKey) -> Result<()> {
        self.update_trust(|trust| trust.add(&self.repo.root, path, key))
    }

    /// Records the key of a file that is about to be made, whether or not the change then succeeds.
    pub fn note_made_here(&self, key: &DataKey) -> Result<()> {
        self.update_trust(|trust| _ = trust.made_here.insert(key.id.clone()))
    }

    /// Records the answer, since git's reflog expires.
    pub fn clone_start(&self) -> Result<CloneStart> {
        let path = self.shared.join("first-commit.json");
        if let Some(FirstCommit { commit }) = record::read_replaceable(&path)? {
            return Ok(CloneStart::Commit(commit));
        }
        let Some(head) = self.repo.commit(false)? else { return Ok(CloneStart::NoCommitYet) };
        let commit = match self.repo.oldest_in_reflog()? {
            Some(oldest) => oldest,
            // The present commit may have come long after the clone.
            None if self.was_used() => return Ok(CloneStart::Unknown),
            None => head,
        };
        // Reading goes on where nothing can be written, as in a container.
        if self.owns_repository()
            && let Ok(_lock) = self.lock_shared()
        {
            _ = record::write(&path, &FirstCommit { commit: commit.clone() });
        }
        Ok(CloneStart::Commit(commit))
    }

    /// Whether an encrypted file of ours has been read under this name.
    pub fn has_met(&self, path: &TreePath) -> bool {
        self.trust().is_ok_and(|trust| trust.files.contains_key(path))
    }

    /// Whether the index of past secrets has those of this version of the file.
    pub fn has_learned(&self, path: &TreePath, content: &Content) -> bool {
        let is_in = |keys: &Keys| keys.learned.contains(&version(content));
        self.trust().is_ok_and(|trust| trust.files.get(path).is_some_and(is_in))
    }

    pub fn note_learned(&self, path: &TreePath, content: &Content) -> Result<()> {
        self.update_trust(|trust| {
            if let Some(keys) = trust.files.get_mut(path) {
                keys.learned.insert(0, version(content));
                keys.learned.truncate(VERSIONS);
            }
        })
    }
}

fn version(content: &Content) -> String {
    digest(content.expose(), 16)
}
