//! What `git env direnv` needs from the store: the files to watch, and `reveals.json`, which says
//! when each value's reveal was last written to the audit log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{AuditItem, Store, StoreFile, record};
use crate::crypto::{digest, random_id};
use crate::error::Result;
use crate::value::Value;

/// After this time, the reveal of an unchanged value is logged again.
const LOG_AGAIN_AFTER: SignedDuration = SignedDuration::from_hours(24);

/// The reveals that were logged recently. It holds only keyed hashes.
#[derive(Serialize, Deserialize)]
pub struct LoggedReveals {
    key: String,
    /// By the hash of the work tree, the file and the variable.
    reveals: BTreeMap<String, LoggedReveal>,
}

#[derive(Serialize, Deserialize)]
struct LoggedReveal {
    value_hash: String,
    logged: Timestamp,
}

impl LoggedReveals {
    /// Adds a reveal, and returns whether it is new and must be logged.
    pub fn add(&mut self, store: &Store, item: &AuditItem, value: &Value) -> bool {
        let hash = |text: &str| digest(format!("{}\0{text}", self.key).as_bytes(), 32);
        let place = serde_json::json!([store.repo.root.to_string_lossy(), item]).to_string();
        let (place, value_hash) = (hash(&place), hash(&format!("{place}\0{}", value.expose())));
        if self.reveals.get(&place).is_some_and(|reveal| reveal.value_hash == value_hash) {
            return false;
        }
        self.reveals.insert(place, LoggedReveal { value_hash, logged: Timestamp::now() });
        true
    }
}

impl Store {
    fn logged_reveals_path(&self) -> PathBuf {
        self.repo_state_dir.join("reveals.json")
    }

    /// A record that cannot be read counts as empty, so that every reveal is logged.
    pub fn logged_reveals(&self) -> Result<LoggedReveals> {
        let Ok(Some(mut logged)) = record::read::<LoggedReveals>(&self.logged_reveals_path())
        else {
            return Ok(LoggedReveals { key: random_id::<32>()?, reveals: BTreeMap::new() });
        };
        let now = Timestamp::now();
        let recent = SignedDuration::ZERO..LOG_AGAIN_AFTER;
        logged.reveals.retain(|_, reveal| recent.contains(&now.duration_since(reveal.logged)));
        Ok(logged)
    }

    pub fn write_logged_reveals(&self, logged: &LoggedReveals) -> Result<()> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        record::write(&self.logged_reveals_path(), logged)
    }

    /// The store's files that the resolved values depend on.
    pub fn value_input_paths(&self) -> [PathBuf; 3] {
        [
            self.store_file_path(StoreFile::Environment),
            self.store_file_path(StoreFile::Overrides),
            self.borrowed_settings_path(),
        ]
    }

    /// The files that change when the user trusts a key, or allows a file or a reference.
    pub fn consent_paths(&self) -> [PathBuf; 3] {
        let keys = self.repo_state_dir.join(super::trust::KEYS_FILE);
        [keys, self.allowed_files_path(), self.known_references_path()]
    }
}
