//! The encrypted cache of values that were fetched from secret managers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::fs::{self, Lock};
use crate::value::{Value, sealed};

#[derive(Default, Serialize, Deserialize)]
pub struct SecretCache {
    /// By a hash of the reference and of everything else that decides its value.
    pub secrets: BTreeMap<String, CachedSecret>,
    /// The files of git's config that decided the commands of the user's own providers. With this
    /// list, a changed command is noticed without starting git.
    pub config_files: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct CachedSecret {
    #[serde(with = "sealed")]
    pub value: Value,
    pub fetched: Timestamp,
    pub expires: Timestamp,
}

impl SecretCache {
    /// Returns whether any value had expired. So has a value from the future, since the clock has
    /// been set back and its age is not known.
    fn remove_expired(&mut self) -> bool {
        let (now, count) = (Timestamp::now(), self.secrets.len());
        self.secrets.retain(|_, secret| (secret.fetched..secret.expires).contains(&now));
        self.secrets.len() < count
    }
}

impl Store {
    pub(super) fn references_dir(&self) -> PathBuf {
        self.repo_state_dir.join("references")
    }

    fn secret_cache_path(&self) -> PathBuf {
        self.references_dir().join("cache.age")
    }

    /// Reads the cache, and removes its expired values from the disk.
    pub fn secret_cache(&self) -> SecretCache {
        let mut cache = self.read_secret_cache().unwrap_or_default();
        if cache.remove_expired() {
            // Nobody uses these values, and the next command tries again.
            _ = self.update_secret_cache(|_| {});
        }
        cache
    }

    /// A cache that is damaged, or whose identity is lost, counts as empty.
    fn read_secret_cache(&self) -> Result<SecretCache> {
        let Some(bytes) = fs::read(&self.secret_cache_path())? else {
            return Ok(SecretCache::default());
        };
        match self.decrypt_record(&bytes, "the cache of fetched values") {
            Err(error) if error.is_data_loss() => Ok(SecretCache::default()),
            result => result,
        }
    }

    pub fn update_secret_cache(&self, update: impl FnOnce(&mut SecretCache)) -> Result<()> {
        if !self.may_record() || !self.can_keep_state() {
            return Ok(());
        }
        self.create_state_dir()?;
        let _lock = self.lock_secret_cache()?;
        let mut cache = self.read_secret_cache()?;
        update(&mut cache);
        cache.remove_expired();
        if cache.secrets.is_empty() {
            return fs::remove(&self.secret_cache_path());
        }
        fs::write_private(&self.secret_cache_path(), &self.encrypt_record(&cache)?)
    }

    /// Removes the cache without decrypting it.
    pub fn remove_secret_cache(&self) -> Result<()> {
        if !self.secret_cache_path().exists() || !self.may_record() {
            return Ok(());
        }
        let _lock = self.lock_secret_cache()?;
        fs::remove(&self.secret_cache_path())
    }

    /// Removes every fetched value that this repository has stored. Returns whether there was any.
    pub fn clear_secret_cache(&self) -> Result<bool> {
        let directory = self.references_dir();
        if !directory.is_dir() {
            return Ok(false);
        }
        let _lock = self.lock_secret_cache()?;
        let mut had_values = false;
        // The temporary file of a command that was killed has this text in its name too.
        for name in fs::list_directory(&directory)?.iter().filter(|name| name.contains(".age")) {
            fs::remove(&directory.join(name))?;
            had_values = true;
        }
        Ok(had_values)
    }

    fn lock_secret_cache(&self) -> Result<Lock> {
        Lock::acquire(&self.references_dir().join("cache.lock"))
    }
}
