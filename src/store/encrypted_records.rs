//! Encrypts and decrypts records with the user's identity.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, record};
use crate::diagnostic::StoreNote;
use crate::error::{Error, Kind, Result};
use crate::fs;

impl Store {
    pub(super) fn encrypt_record(&self, body: &impl Serialize) -> Result<Vec<u8>> {
        self.keyring.encrypt(&record::encode(body)?)
    }

    /// Decrypts and parses a record. `description` names it in error messages.
    pub(super) fn decrypt_record<T: DeserializeOwned>(
        &self,
        ciphertext: &[u8],
        description: &str,
    ) -> Result<T> {
        record::decode(&self.decrypt(ciphertext, description)?, description)
    }

    /// Decrypts bytes. An error without a hint gets the hint that points to the backups.
    pub(super) fn decrypt(&self, ciphertext: &[u8], description: &str) -> Result<Vec<u8>> {
        match self.keyring.decrypt(ciphertext, description) {
            Err(error) if error.hint.is_none() => Err(error.hint(self.backups_hint())),
            result => result,
        }
    }

    /// Reads an encrypted record. Returns the default if the file is missing. If the file is
    /// damaged or its identity is lost, it also returns the default, and reports a note.
    pub(super) fn read_encrypted_or_default<T: DeserializeOwned + Default>(
        &self,
        path: &Path,
        description: &str,
    ) -> Result<T> {
        let Some(ciphertext) = fs::read(path)? else { return Ok(T::default()) };
        match self.decrypt_record(&ciphertext, description) {
            Err(error) if error.is_data_loss() => {
                self.notes.note(StoreNote::UnreadableDataSkipped { cause: error.message });
                Ok(T::default())
            }
            result => result,
        }
    }
}

impl Error {
    /// Whether stored data is damaged or cannot be decrypted, so that the command has to continue
    /// without that data.
    pub fn is_data_loss(&self) -> bool {
        matches!(self.kind, Kind::Identity | Kind::Damaged)
    }
}
