//! Checks the encryption key of an encrypted file when it is read, records that key and the
//! secrets, and creates the file when it is first written.

use std::rc::Rc;

use super::Project;
use crate::crypto::IdentityStore;
use crate::diagnostic::{ContainerHint, ProjectHint, ProjectNote};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, FileFormat, damaged_line_error, is_reader_name};
use crate::fs::TreePath;
use crate::secret::Secrets;
use crate::store::{EncryptedEnvFile, KeyTrust, State};

impl Project {
    /// Checks the key of an encrypted file, and marks the file as unreadable in `state` if the key
    /// is not trusted. Returns `None` if the file is not encrypted, is refused or cannot be opened.
    pub(super) fn check_encrypted_file(&self, state: &State, path: &TreePath) -> Option<KeyTrust> {
        if !FileFormat::of(path).has_envelope() {
            return None;
        }
        let Some(encrypted_file) = state.key_and_readers(path).ok()? else {
            if self.store.has_recorded_key(path) {
                let cause =
                    "git env had encrypted this file, but it is now empty or in another format";
                state.set_document_error(path, damaged_line_error(path, 1, cause));
            }
            return None;
        };
        encrypted_file.key().ok()?;
        let key_trust = match self.require_trusted_key(path, &encrypted_file) {
            Ok(key_trust) => key_trust,
            Err(error) => {
                state.set_document_error(path, error);
                return None;
            }
        };
        for (line, name, cause) in encrypted_file.invalid_access_lines() {
            let (file, name) = (path.to_string(), name.to_owned());
            self.notes.note(ProjectNote::InvalidReader { file, line, name, cause });
        }
        state.document(path).ok()?;
        if key_trust == KeyTrust::Retired {
            self.notes.note(ProjectNote::RetiredKey { file: path.to_string() });
        }
        Some(key_trust)
    }

    fn require_trusted_key(
        &self,
        path: &TreePath,
        encrypted_file: &EncryptedEnvFile,
    ) -> Result<KeyTrust> {
        match self.evaluate_key_trust(path, encrypted_file)? {
            KeyTrust::UnknownFile if self.repo().lacks_git() => {
                Err(unknown_file_error(path, encrypted_file).hint(ContainerHint::OpenFileWithGit))
            }
            KeyTrust::UnknownFile => Err(unknown_file_error(path, encrypted_file)),
            KeyTrust::Untrusted => Err(replaced_key_error(path, encrypted_file)),
            trusted => Ok(trusted),
        }
    }

    /// Records the keys and the secrets of the encrypted files among `paths` that passed the check.
    ///
    /// Commands that only read do this too. The records are outside the work tree, and do not need
    /// its lock. A key must be recorded before a later pull can replace it, and the pre-commit hook
    /// must know the secrets that came with a pull.
    pub(super) fn remember_encrypted_files(&self, state: &State, paths: &[TreePath]) {
        for path in paths.iter().filter(|path| FileFormat::of(path).has_envelope()) {
            self.install_merge_driver_once(state, path);
            // Errors are ignored, because reading must work on a read-only file system.
            _ = self.remember_encrypted_file(state, path);
        }
    }

    fn remember_encrypted_file(&self, state: &State, path: &TreePath) -> Result<()> {
        if let Some(file) = state.conflicted_file(path) {
            return self.remember_conflicted_file(state, &file);
        }
        let document = state.readable_document(path)?;
        let (Some(encrypted_file), Some(content)) =
            (state.encrypted_file(path)?, state.content(path))
        else {
            return Ok(());
        };
        if self.store.key_trust(path, encrypted_file.key()?)? != KeyTrust::Current {
            // Check again, because recording the previous file may have retired this key.
            match self.check_encrypted_file(state, path) {
                Some(KeyTrust::New) => self.store.trust_key_in_use(path, encrypted_file.key()?)?,
                Some(_) => {}
                None => return Ok(()),
            }
        }
        if self.store.is_version_indexed(path, content) {
            return Ok(());
        }
        let mut secrets = Secrets::default();
        secrets.collect_from_document(&self.classifier, &document);
        self.store.remember_secrets(&secrets)?;
        self.store.mark_version_indexed(path, content)
    }

    /// Records the secrets of the encrypted files that changed since they were last read, such as
    /// by a pull. This is for the scanner, whose `state` has no identity. Nothing is decrypted if
    /// the identity is in the keychain.
    pub fn record_pulled_secrets(&self, state: &State) {
        let keyring = &self.store.keyring;
        for (path, file) in &state.files {
            if !FileFormat::of(path).has_envelope()
                || self.store.is_version_indexed(path, &file.content)
            {
                continue;
            }
            if keyring.identity_store() == IdentityStore::Keychain {
                if self.store.has_recorded_key(path) {
                    self.notes.note(ProjectNote::NewSecretsNotScanned { file: path.to_string() });
                }
                continue;
            }
            let with_identity = State {
                files: state.files.clone(),
                keyring: Some(Rc::clone(keyring)),
                ..State::default()
            };
            self.notes.muted(|| {
                self.check_encrypted_file(&with_identity, path);
                self.remember_encrypted_files(&with_identity, std::slice::from_ref(path));
            });
        }
    }

    /// Calls `State::put_document`. If the file is an encrypted file that is missing or empty, it
    /// first gets a new key, with the user as its only reader.
    pub fn put_document(&self, state: &mut State, document: Rc<Document>) -> Result<()> {
        let path = &document.path;
        if FileFormat::of(path).has_envelope()
            && state.content(path).is_none_or(|old| old.expose().is_empty())
        {
            state.set_content(
                path,
                EncryptedEnvFile::initial_content(
                    path,
                    &self.own_reader_name()?,
                    &self.store.keyring,
                )?,
            );
            self.vouch_for(state, path)?;
        }
        state.set_document(document)
    }

    /// The name under which an encrypted file lists the user. It tells teammates whom to ask for
    /// access.
    pub fn own_reader_name(&self) -> Result<String> {
        let repo = self.repo();
        let login = std::env::var("USER").ok();
        let names = [repo.config_value("user.name")?, repo.config_value("user.email")?, login];
        let mut names = names.into_iter().flatten().map(|name| name.replace(' ', "-"));
        Ok(names.find(|name| is_reader_name(name)).unwrap_or("owner".into()))
    }
}

fn replaced_key_error(path: &TreePath, encrypted_file: &EncryptedEnvFile) -> Error {
    let cause = "the file's encryption key was replaced, and there is no proof that the person who \
        replaced it had the previous key";
    Error::at(Kind::Damaged, path, encrypted_file.key_line(), cause)
        .hint(ProjectHint::ReviewReplacedKey)
}

fn unknown_file_error(path: &TreePath, encrypted_file: &EncryptedEnvFile) -> Error {
    let cause = "this file is new in this clone, and there is no proof that a person you trust \
        created it; its creator could read any value that you set in it";
    Error::at(Kind::Damaged, path, encrypted_file.key_line(), cause)
        .hint(ProjectHint::ReviewUnknownEncryptedFile)
}
