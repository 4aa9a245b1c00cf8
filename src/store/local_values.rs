//! What `hub sync` stores for a linked work tree: the settings that it borrows, and the fingerprints
//! of its derived values and of the overrides that make committed values follow its ports.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::config::{Config, SETTINGS_FILE};
use crate::crypto::digest;
use crate::diagnostic::HubHint;
use crate::error::{Error, Kind, Result};
use crate::fs::Lock;

#[derive(Serialize, Deserialize)]
pub struct BorrowedSettings {
    pub text: String,
    /// The root of the work tree that has these settings in its file.
    #[serde(default)]
    pub source: String,
    /// The hash of the work tree's own settings file. `None` if it had no such file.
    replaces: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct PortOverrides {
    fingerprints: BTreeSet<String>,
}

impl Store {
    pub(super) fn borrowed_settings_path(&self) -> PathBuf {
        self.worktree_env_dir.join("borrowed-settings.json")
    }

    fn settings_file_hash(&self) -> Result<Option<String>> {
        Ok(self.read_file(&Config::path())?.map(|content| digest(content.expose(), 64)))
    }

    /// The settings that another work tree has lent to this one. They apply only while this work
    /// tree's own settings file is as it was then.
    pub fn borrowed_settings(&self) -> Result<Option<BorrowedSettings>> {
        if !self.repo.is_linked() {
            return Ok(None);
        }
        match record::read_unless_damaged::<BorrowedSettings>(&self.borrowed_settings_path())? {
            Some(borrowed) if borrowed.replaces == self.settings_file_hash()? => Ok(Some(borrowed)),
            _ => Ok(None),
        }
    }

    /// Fails while the settings are borrowed. A change of the file would end the loan, and so drop
    /// every borrowed setting.
    pub fn check_settings_are_own(&self) -> Result<()> {
        let Some(BorrowedSettings { source, .. }) = self.borrowed_settings()? else {
            return Ok(());
        };
        let message = format!(
            "this work tree borrows its settings from {source}, and a change of {SETTINGS_FILE} \
             here would drop them; nothing was changed"
        );
        Err(Error::new(Kind::Refused, message).hint(HubHint::ChangeSettingsInSource))
    }

    pub fn borrow_settings(&self, text: String, source: String) -> Result<()> {
        let borrowed = BorrowedSettings { text, source, replaces: self.settings_file_hash()? };
        record::write(&self.borrowed_settings_path(), &borrowed)
    }

    fn port_overrides_path(&self) -> PathBuf {
        self.worktree_env_dir.join("port-overrides.json")
    }

    pub fn local_fingerprints(&self) -> Result<BTreeSet<String>> {
        let overrides = record::read_unless_damaged::<PortOverrides>(&self.port_overrides_path())?;
        Ok(overrides.unwrap_or_default().fingerprints)
    }

    /// The earlier fingerprints stay, because an undo can bring their overrides back.
    pub fn add_local_fingerprints(&self, mut fingerprints: BTreeSet<String>) -> Result<()> {
        let known = self.local_fingerprints()?;
        if fingerprints.is_subset(&known) {
            return Ok(());
        }
        fingerprints.extend(known);
        record::write(&self.port_overrides_path(), &PortOverrides { fingerprints })
    }

    /// Keeps two work trees from choosing their ports at the same time.
    pub fn lock_ports(&self) -> Result<Lock> {
        Lock::acquire(&self.common_env_dir.join("ports.lock"))
    }
}
