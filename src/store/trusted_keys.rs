//! The record of the data keys that this clone trusts. A data key encrypts the values of one file.
//!
//! Anyone who can push could replace a file's key with their own key, and then read every value
//! that is set later. So each file's key is recorded, and a new key must prove that its creator had
//! a recorded key.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::crypto::{DataKey, fingerprint};
use crate::fs::TreePath;

/// `keys.json`: the ids of the known keys of each encrypted file.
#[derive(Default, Serialize, Deserialize)]
pub struct TrustedKeys {
    pub(super) files: BTreeMap<TreePath, FileKeys>,
    /// The first key of each file that was created in this clone.
    #[serde(default, rename = "made_here")]
    pub(super) created_in_this_clone: BTreeSet<String>,
    /// The keys that the merge driver made in this clone.
    #[serde(default, rename = "merged_here")]
    pub(super) made_by_merges: BTreeMap<String, MergedKeys>,
    /// For each file, the fingerprints of the public keys that `key add` added in this clone.
    #[serde(default)]
    pub(super) readers_added_here: BTreeMap<TreePath, BTreeSet<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct FileKeys {
    current: BTreeSet<String>,
    /// Keys that a newer key has replaced.
    pub(super) retired: BTreeSet<String>,
    /// Hashes of the file's versions whose secrets are in the index of past secrets, newest first.
    /// The commit hook uses that index.
    #[serde(rename = "learned")]
    pub(super) indexed_versions: Vec<String>,
}

/// The two keys that a merge has replaced with a new one.
#[derive(Serialize, Deserialize)]
pub struct MergedKeys {
    pub ids: [String; 2],
    /// Whether each of them has a reader whom the merge left out. Together, those readers could
    /// prove that they had both keys.
    pub both_lost_readers: bool,
}

/// Whether this clone trusts a key for a particular file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyTrust {
    /// The key is trusted but not recorded yet. It is the successor of a current key, or it was
    /// created in this clone.
    New,
    /// The key is trusted and recorded.
    Current,
    /// The key was replaced. A person who was removed from the file still has it.
    Retired,
    /// The file had another key before, and this key is not its successor.
    Untrusted,
    /// No key is recorded for a file with this path.
    UnknownFile,
}

impl TrustedKeys {
    /// Whether `key` is trusted for the file at `path`.
    pub fn key_trust(&self, path: &TreePath, key: &DataKey) -> KeyTrust {
        match self.files.get(path) {
            Some(keys) if keys.current.contains(&key.id) => KeyTrust::Current,
            Some(keys) if keys.retired.contains(&key.id) => KeyTrust::Retired,
            Some(keys) if key.previous_ids().any(|id| keys.current.contains(&id)) => KeyTrust::New,
            Some(keys) if keys.current.iter().any(|id| self.repeats_merge(key, id)) => {
                KeyTrust::New
            }
            // A merge of two older keys, such as in the middle of a rebase.
            Some(_) if self.is_from_merge(&key.id) => KeyTrust::Retired,
            Some(_) => KeyTrust::Untrusted,
            None if self.created_in_this_clone.contains(&key.id) && !self.is_retired(&key.id) => {
                KeyTrust::New
            }
            None => KeyTrust::UnknownFile,
        }
    }

    /// Whether the merge driver made the key `id` in this clone.
    pub fn is_from_merge(&self, id: &str) -> bool {
        self.made_by_merges.contains_key(id)
    }

    /// Whether `key` has replaced the key `id`, or else the keys that a merge made `id` from.
    pub fn stands_for(&self, key: &DataKey, id: &str) -> bool {
        self.stands_for_through(key, id, |_| true)
    }

    /// Whether `key` comes from doing the merge that made `id` again, here or in a teammate's clone.
    fn repeats_merge(&self, key: &DataKey, id: &str) -> bool {
        let is_made_here = self.is_from_merge(&key.id);
        self.stands_for_through(key, id, |merged| is_made_here || !merged.both_lost_readers)
    }

    fn stands_for_through(
        &self,
        key: &DataKey,
        id: &str,
        counts: impl Fn(&MergedKeys) -> bool,
    ) -> bool {
        let replaced: BTreeSet<_> = key.previous_ids().collect();
        let mut needed = vec![id];
        let mut seen = BTreeSet::new();
        while let Some(id) = needed.pop() {
            if replaced.contains(id) || !seen.insert(id) {
                continue;
            }
            let Some(merged) = self.made_by_merges.get(id).filter(|it| counts(it)) else {
                return false;
            };
            needed.extend(merged.ids.iter().map(String::as_str));
        }
        true
    }

    /// Whether the user has given `public_key` access to the file at `path`, in this clone.
    pub fn was_reader_added_here(&self, path: &TreePath, public_key: &str) -> bool {
        self.readers_added_here.get(path).is_some_and(|it| it.contains(&fingerprint(public_key)))
    }

    /// Whether the key `id` has been replaced in any file.
    pub fn is_retired(&self, id: &str) -> bool {
        self.files.values().any(|keys| keys.retired.contains(id))
    }

    /// Whether some file uses the key `id`, and no file has replaced it.
    pub fn is_current(&self, id: &str) -> bool {
        self.files.values().any(|keys| keys.current.contains(id)) && !self.is_retired(id)
    }

    /// Trusts `key` for the file at `path`, and retires the keys that it replaced. `root` is the
    /// root of the work tree.
    pub fn add(&mut self, root: &Path, path: &TreePath, key: &DataKey) {
        if key.previous_ids().any(|id| self.is_current(&id)) {
            self.retire_absent_files(root);
        }
        let current = self.files.get(path).into_iter().flat_map(|keys| &keys.current);
        let repeated_merges: Vec<_> =
            current.filter(|id| self.stands_for(key, id)).cloned().collect();
        let keys = self.files.entry(path.clone()).or_default();
        keys.retired.extend(key.previous_ids().chain(repeated_merges));
        keys.retired.remove(&key.id);
        keys.current.retain(|id| !keys.retired.contains(id));
        keys.current.insert(key.id.clone());
    }

    /// Retires each key that is used only by files that are missing from the work tree.
    ///
    /// Removing a reader changes the keys of existing files only. That reader still has the key of
    /// a file that was deleted or is on another branch, and could bring the file back.
    fn retire_absent_files(&mut self, root: &Path) {
        let (existing, absent): (Vec<_>, Vec<_>) =
            self.files.iter_mut().partition(|(path, _)| path.to_path(root).exists());
        let in_use: BTreeSet<_> = existing.iter().flat_map(|(_, keys)| &keys.current).collect();
        for (_, keys) in absent {
            keys.retired.extend(keys.current.extract_if(.., |id| !in_use.contains(id)));
        }
    }
}
