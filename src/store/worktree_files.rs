//! The small files that the store keeps for each work tree: the temporary overrides, the selected
//! environment, and the lists of managed and exported files. The format of the stage is in
//! `stage.rs`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Overrides, Store, StoreWriter, record};
use crate::config::SETTINGS_FILE;
use crate::crypto::random_id;
use crate::diagnostic::StoreNote;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::value::sealed;

/// A file of the store that a transaction writes and rolls back together with the user's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoreFile {
    Stage,
    Overrides,
    Environment,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOverrides {
    #[serde(with = "sealed")]
    overrides: Overrides,
}

#[derive(Serialize, Deserialize)]
struct SelectedEnvironment {
    environment: String,
}

#[derive(Default, Serialize, Deserialize)]
struct ManagedFiles {
    files: BTreeSet<TreePath>,
}

impl Store {
    pub(super) fn store_file_path(&self, file: StoreFile) -> PathBuf {
        self.worktree_env_dir.join(match file {
            StoreFile::Stage => "stage.age",
            StoreFile::Overrides => "overrides.age",
            StoreFile::Environment => "environment.json",
        })
    }

    fn managed_files_path(&self) -> PathBuf {
        self.worktree_env_dir.join("managed.json")
    }

    fn exported_files_path(&self) -> PathBuf {
        self.worktree_env_dir.join("exported.json")
    }

    /// Reads the temporary overrides.
    pub fn overrides(&self) -> Result<Overrides> {
        let path = self.store_file_path(StoreFile::Overrides);
        let stored: StoredOverrides =
            self.read_encrypted_or_default(&path, "the temporary overrides")?;
        Ok(stored.overrides)
    }

    /// Whether temporary overrides are stored, even if they cannot be decrypted.
    pub fn has_overrides(&self) -> bool {
        self.store_file_path(StoreFile::Overrides).exists()
    }

    /// Reads the environment that the user selected with `use`.
    pub fn environment(&self) -> Result<Option<String>> {
        let path = self.store_file_path(StoreFile::Environment);
        let selected = record::read_unless_damaged::<SelectedEnvironment>(&path)?;
        Ok(selected.map(|selected| selected.environment))
    }

    /// Every file that was ever changed from this work tree. They are recorded because the search
    /// for config files might not find them again.
    pub fn managed_files(&self) -> Result<BTreeSet<TreePath>> {
        let managed = record::read_unless_damaged::<ManagedFiles>(&self.managed_files_path())?;
        Ok(managed.unwrap_or_default().files)
    }

    /// The files that `export` has written in this work tree.
    pub fn exported_files(&self) -> Result<BTreeSet<TreePath>> {
        let exported = record::read_unless_damaged::<ManagedFiles>(&self.exported_files_path())?;
        Ok(exported.unwrap_or_default().files)
    }
}

impl StoreWriter<'_> {
    /// Writes `file`, or deletes it if `bytes` is `None`.
    pub(super) fn write_store_file(&self, file: StoreFile, bytes: Option<&[u8]>) -> Result<()> {
        let path = self.store_file_path(file);
        match bytes {
            Some(bytes) => fs::write_private(&path, bytes),
            None => fs::remove(&path),
        }
    }

    /// Encrypts `body` into `file`, or deletes the file if `body` is `None`. An existing file that
    /// cannot be decrypted is renamed first, because the user may find its identity again.
    pub(super) fn write_encrypted_store_file(
        &self,
        file: StoreFile,
        body: Option<&impl Serialize>,
    ) -> Result<()> {
        let ciphertext = match body {
            Some(body) => Some(self.encrypt_record(body)?),
            None => None,
        };
        let path = self.store_file_path(file);
        if fs::read(&path)?.is_some_and(|old| self.keyring.decrypt(&old, "").is_err()) {
            let new_path = path.with_extension(format!("unopened-{}.age", random_id::<4>()?));
            fs::rename(&path, &new_path)?;
            let path = new_path.display().to_string();
            self.notes.note(StoreNote::UndecryptableFileKept { path });
        }
        self.write_store_file(file, ciphertext.as_deref())
    }

    /// Replaces all temporary overrides.
    pub fn write_overrides(&self, overrides: &Overrides) -> Result<()> {
        let stored = if overrides.is_empty() {
            None
        } else {
            Some(StoredOverrides { overrides: overrides.clone() })
        };
        self.write_encrypted_store_file(StoreFile::Overrides, stored.as_ref())
    }

    /// Stores the selected environment. `None` clears the selection.
    pub fn write_environment(&self, environment: Option<&str>) -> Result<()> {
        let bytes = match environment {
            Some(name) => Some(record::encode(&SelectedEnvironment { environment: name.into() })?),
            None => None,
        };
        self.write_store_file(StoreFile::Environment, bytes.as_deref())
    }

    /// Adds `path` to the list that `exported_files` returns.
    pub fn add_exported_file(&self, path: &TreePath) -> Result<()> {
        let mut files = self.exported_files()?;
        if !files.insert(path.clone()) {
            return Ok(());
        }
        record::write(&self.exported_files_path(), &ManagedFiles { files })
    }

    /// Adds `paths` to the list that `managed_files` returns.
    pub fn add_managed_files(&self, paths: &BTreeSet<TreePath>) -> Result<()> {
        let managed = self.managed_files()?;
        // A rename changes the settings too, but that does not make them a config file.
        let files: BTreeSet<_> =
            managed.union(paths).filter(|path| path.as_str() != SETTINGS_FILE).cloned().collect();
        if files == managed {
            return Ok(());
        }
        record::write(&self.managed_files_path(), &ManagedFiles { files })
    }
}
