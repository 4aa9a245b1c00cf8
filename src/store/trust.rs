//! Reads and writes the record of the data keys that this clone trusts.
//!
//! The record is stored twice: in the state directory, which survives the clone, and in the git
//! directory, which moves with the repository. A clone or a fetch cannot write to either place.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::trusted_keys::{KeyTrust, MergedKeys, TrustedKeys};
use super::{Store, record};
use crate::crypto::{DataKey, digest, fingerprint};
use crate::error::Result;
use crate::format::Envelope;
use crate::fs::{self, TreePath};
use crate::value::Content;

pub(super) const KEYS_FILE: &str = "keys.json";
/// The limit for `FileKeys::indexed_versions`. It allows each work tree to have its own version.
const MAX_INDEXED_VERSIONS: usize = 16;

/// The commit that a clone started from. The encrypted files in that commit are trusted.
pub enum InitialCommit {
    Commit(String),
    NoCommitYet,
    /// The reflog has no entries, and the commit was not recorded earlier.
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct InitialCommitRecord {
    commit: String,
}

impl Store {
    fn trusted_keys_path(&self) -> PathBuf {
        self.repo_state_dir.join(KEYS_FILE)
    }

    fn trusted_keys_copy_path(&self) -> PathBuf {
        self.repo.trust_dir().join("env").join(KEYS_FILE)
    }

    /// Whether this clone has ever read an encrypted file.
    pub(super) fn has_trusted_keys(&self) -> bool {
        self.trusted_keys_copy_path().exists()
    }

    /// Reads the trusted keys from the state directory, or else from the copy in the git directory.
    pub fn trusted_keys(&self) -> Result<TrustedKeys> {
        if let Some(keys) = record::read_unless_damaged(&self.trusted_keys_path())? {
            return Ok(keys);
        }
        Ok(record::read_unless_damaged(&self.trusted_keys_copy_path())?.unwrap_or_default())
    }

    fn update_trusted_keys(&self, update: impl FnOnce(&mut TrustedKeys)) -> Result<()> {
        // Without a usable HOME, as in a container, only the copy in the git directory is kept.
        let only_copy = !self.repo.lacks_git()
            && self.user_owns_repo()
            && !self.trusted_keys_path().exists()
            && !fs::is_writable_directory(&self.repo_state_dir);
        if !only_copy {
            self.create_state_dir()?;
        }
        let _lock = self.lock_shared()?;
        let mut trusted = self.trusted_keys()?;
        update(&mut trusted);
        if !only_copy {
            record::write(&self.trusted_keys_path(), &trusted)?;
        }
        self.write_trusted_keys_copy(trusted)
    }

    pub(super) fn copy_trusted_keys_to_git_dir(&self) -> Result<()> {
        match record::read_unless_damaged(&self.trusted_keys_path())? {
            Some(trusted) => self.write_trusted_keys_copy(trusted),
            None => Ok(()),
        }
    }

    fn write_trusted_keys_copy(&self, mut trusted: TrustedKeys) -> Result<()> {
        if !self.user_owns_repo() {
            return Ok(());
        }
        // The copy is read when the state directory is lost. The index of past secrets is then lost
        // too, so the copy must not say that any version is in that index.
        for keys in trusted.files.values_mut() {
            keys.indexed_versions.clear();
        }
        record::write(&self.trusted_keys_copy_path(), &trusted)
    }

    /// Whether `key` is trusted for the file at `path`.
    pub fn key_trust(&self, path: &TreePath, key: &DataKey) -> Result<KeyTrust> {
        Ok(self.trusted_keys()?.key_trust(path, key))
    }

    /// Trusts `key` for the file at `path`, and retires the keys that it replaced.
    pub fn trust_key(&self, path: &TreePath, key: &DataKey) -> Result<()> {
        self.update_trusted_keys(|trusted| trusted.add(&self.repo.root, path, key))
    }

    /// Records the key of a file that is about to be created. It stays recorded if the change
    /// fails.
    pub fn record_created_key(&self, key: &DataKey) -> Result<()> {
        self.update_trusted_keys(|trusted| {
            trusted.created_in_this_clone.insert(key.id.clone());
        })
    }

    /// Records that the merge driver has made `key` from the `merged` keys. This does not make the
    /// key current.
    pub fn record_merged_key(&self, key: &DataKey, merged: MergedKeys) -> Result<()> {
        self.update_trusted_keys(|trusted| {
            _ = trusted.made_by_merges.insert(key.id.clone(), merged)
        })
    }

    /// Records `key` as retired for the file at `path`, which allows reading it but not writing.
    pub fn record_retired_key(&self, path: &TreePath, key: &DataKey) -> Result<()> {
        self.update_trusted_keys(|trusted| {
            if let Some(keys) = trusted.files.get_mut(path) {
                keys.retired.insert(key.id.clone());
            }
        })
    }

    /// Records that the user has given `public_key` access to the files at `paths`.
    pub fn record_added_reader(&self, paths: &[TreePath], public_key: &str) -> Result<()> {
        self.update_trusted_keys(|trusted| {
            for path in paths {
                let added = trusted.readers_added_here.entry(path.clone()).or_default();
                added.insert(fingerprint(public_key));
            }
        })
    }

    /// Trusts a key that a file in the work tree has, unless a merge made it that is not committed
    /// yet. Trusting that key would retire the key that an abort or a reset brings back.
    pub fn trust_key_in_use(&self, path: &TreePath, key: &DataKey) -> Result<()> {
        if self.trusted_keys()?.is_from_merge(&key.id) && !self.is_committed(path, key)? {
            return Ok(());
        }
        self.trust_key(path, key)
    }

    fn is_committed(&self, path: &TreePath, key: &DataKey) -> Result<bool> {
        let blob = self.repo.object_reader()?.read(&format!("HEAD:{path}"))?;
        let content = Content::new(blob.map(|blob| blob.bytes).unwrap_or_default());
        let envelope = Envelope::parse(path, &content).ok().flatten();
        Ok(envelope.is_some_and(|it| it.key.name == key.id)
            && !self.repo.has_unfinished_operation())
    }

    /// The commit that this clone started from. The first call reads it from git's reflog and
    /// records it, because the reflog expires.
    pub fn initial_commit(&self) -> Result<InitialCommit> {
        if self.repo.lacks_git() {
            // The first commit cannot be read, so only a copy without records is like a fresh clone.
            let is_fresh = self.trusted_keys()?.files.is_empty()
                && !self.repo.trust_dir().join("env/first-commit.json").exists();
            return Ok(if is_fresh { InitialCommit::NoCommitYet } else { InitialCommit::Unknown });
        }
        let path = self.common_env_dir.join("first-commit.json");
        if let Some(InitialCommitRecord { commit }) = record::read_unless_damaged(&path)? {
            return Ok(InitialCommit::Commit(commit));
        }
        let Some(head) = self.repo.head_commit(false)? else {
            return Ok(InitialCommit::NoCommitYet);
        };
        let commit = match self.repo.oldest_in_reflog()? {
            Some(oldest) => oldest,
            // The current commit may be much newer than the clone.
            None if self.has_history() => return Ok(InitialCommit::Unknown),
            None => head,
        };
        // Errors are ignored: reading must also work where nothing can be written, as in a
        // container.
        if self.user_owns_repo()
            && let Ok(_lock) = self.lock_shared()
        {
            _ = record::write(&path, &InitialCommitRecord { commit: commit.clone() });
        }
        Ok(InitialCommit::Commit(commit))
    }

    /// Whether a key is recorded for `path`, which means that it has been an encrypted file.
    pub fn has_recorded_key(&self, path: &TreePath) -> bool {
        self.trusted_keys().is_ok_and(|trusted| trusted.files.contains_key(path))
    }

    /// Whether the secrets in this version of an encrypted file are in the index of past secrets.
    pub fn is_version_indexed(&self, path: &TreePath, content: &Content) -> bool {
        let Ok(trusted) = self.trusted_keys() else { return false };
        let Some(keys) = trusted.files.get(path) else { return false };
        keys.indexed_versions.contains(&version_hash(content))
    }

    /// Records that the secrets in this version of the file are in the index of past secrets.
    pub fn mark_version_indexed(&self, path: &TreePath, content: &Content) -> Result<()> {
        self.update_trusted_keys(|trusted| {
            if let Some(keys) = trusted.files.get_mut(path) {
                keys.indexed_versions.insert(0, version_hash(content));
                keys.indexed_versions.truncate(MAX_INDEXED_VERSIONS);
            }
        })
    }
}

fn version_hash(content: &Content) -> String {
    digest(content.expose(), 16)
}
