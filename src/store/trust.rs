//! The data keys that this clone has met, kept outside the repository.
//!
//! Anyone can wrap a key of their own for the team, and would then read whatever is set next. So a
//! file's first key is remembered, and a later one must prove that its maker held one that is known.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::crypto::{DataKey, digest};
use crate::error::Result;
use crate::fs::TreePath;
use crate::value::Content;

/// Enough for each work tree to have a version of its own.
const VERSIONS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Trust {
    files: BTreeMap<TreePath, Keys>,
}

#[derive(Default, Serialize, Deserialize)]
struct Keys {
    current: BTreeSet<String>,
    retired: BTreeSet<String>,
    /// Hashes of the encrypted versions whose secrets the hook knows.
    learned: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The file is new here, or its key follows from one that is current.
    New,
    Current,
    /// Somebody who was removed has it.
    Retired,
    Stranger,
}

impl Store {
    fn trust_path(&self) -> PathBuf {
        self.shared_state.join("keys.json")
    }

    fn trust(&self) -> Result<Trust> {
        Ok(record::read_replaceable(&self.trust_path())?.unwrap_or_default())
    }

    fn update_trust(&self, path: &TreePath, change: impl FnOnce(&mut Keys)) -> Result<()> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let mut trust = self.trust()?;
        change(trust.files.entry(path.clone()).or_default());
        record::write(&self.trust_path(), &trust)
    }

    pub fn standing(&self, path: &TreePath, key: &DataKey) -> Result<Standing> {
        Ok(match self.trust()?.files.get(path) {
            Some(keys) if keys.current.contains(&key.id) => Standing::Current,
            Some(keys) if keys.retired.contains(&key.id) => Standing::Retired,
            Some(keys) if key.earlier_ids().all(|id| !keys.current.contains(&id)) => {
                Standing::Stranger
            }
            _ => Standing::New,
        })
    }

    /// Also retires the keys that it replaced.
    pub fn trust_key(&self, path: &TreePath, key: &DataKey) -> Result<()> {
        self.update_trust(path, |keys| {
            keys.retired.extend(key.earlier_ids());
            keys.retired.remove(&key.id);
            keys.current.retain(|id| !keys.retired.contains(id));
            keys.current.insert(key.id.clone());
        })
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
        self.update_trust(path, |keys| {
            keys.learned.insert(0, version(content));
            keys.learned.truncate(VERSIONS);
        })
    }
}

fn version(content: &Content) -> String {
    digest(content.expose(), 16)
}
