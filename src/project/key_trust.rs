//! Decides whether the encryption key of an encrypted file can be trusted.
//!
//! A file that is new to this clone is trusted if it was in the commit that was cloned, or if a
//! trusted key vouches for its key. A vouch is a proof in the file that its writer had both keys.

use super::Project;
use crate::crypto::DataKey;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::store::{ConflictedFile, EncryptedEnvFile, InitialCommit, KeyTrust, State, TrustedKeys};
use crate::value::Content;

impl Project {
    /// How far the key of a file is trusted. The result is `UnknownFile` only if the store has no
    /// key for the file, the file was not in the cloned commit, and no trusted key vouches for it.
    pub fn evaluate_key_trust(
        &self,
        path: &TreePath,
        encrypted_file: &EncryptedEnvFile,
    ) -> Result<KeyTrust> {
        let key = encrypted_file.key()?;
        let mut records = self.store.trusted_keys()?;
        let key_trust = self.trust_since_clone(&records, path, key)?;
        if key_trust != KeyTrust::UnknownFile {
            return Ok(key_trust);
        }
        // Evaluate the other files first, because the same pull may have added them or replaced
        // their keys.
        let others = self.other_encrypted_files(path)?;
        let mut trusted = Vec::new();
        let mut unknown = vec![key];
        for (path, encrypted_file) in &others {
            let Ok(key) = encrypted_file.key() else { continue };
            match self.trust_since_clone(&records, path, key)? {
                KeyTrust::New | KeyTrust::Current => {
                    records.add(&self.repo().root, path, key);
                    trusted.push(key);
                }
                KeyTrust::UnknownFile => unknown.push(key),
                KeyTrust::Retired | KeyTrust::Untrusted => {}
            }
        }
        let encrypted_files: Vec<_> = others
            .iter()
            .map(|(_, encrypted_file)| encrypted_file)
            .chain([encrypted_file])
            .collect();
        let trusted = add_vouched_keys(&records, &encrypted_files, trusted, unknown);
        let is_trusted = trusted.iter().any(|trusted| trusted.id == key.id);
        Ok(if is_trusted { KeyTrust::New } else { KeyTrust::UnknownFile })
    }

    /// Looks up `key` in the trust records. If the file has no record, compares its key with the
    /// key that the file had in the commit that was cloned.
    fn trust_since_clone(
        &self,
        records: &TrustedKeys,
        path: &TreePath,
        key: &DataKey,
    ) -> Result<KeyTrust> {
        let key_trust = records.key_trust(path, key);
        if key_trust != KeyTrust::UnknownFile {
            return Ok(key_trust);
        }
        let commit = match self.store.initial_commit()? {
            InitialCommit::Commit(commit) => commit,
            // Nobody has pushed the file, so the user put it there.
            InitialCommit::NoCommitYet => return Ok(KeyTrust::New),
            InitialCommit::Unknown => return Ok(KeyTrust::UnknownFile),
        };
        let original = self.repo().object_reader()?.read(&format!("{commit}:{path}"))?;
        let original =
            original.and_then(|blob| self.open_encrypted_file(path, &Content::new(blob.bytes)));
        let Some(original) = original else { return Ok(KeyTrust::UnknownFile) };
        if original.key_id() == key.id || key.replaces(original.key_id()) {
            return Ok(KeyTrust::New);
        }
        match original.key() {
            // An older commit is checked out, from before the key was changed.
            Ok(newer) if newer.replaces(&key.id) => {
                // Errors are ignored, because reading must work on a read-only file system.
                _ = self.store.trust_key(path, newer);
                Ok(KeyTrust::Retired)
            }
            _ => Ok(KeyTrust::Untrusted),
        }
    }

    fn open_encrypted_file(&self, path: &TreePath, content: &Content) -> Option<EncryptedEnvFile> {
        let keyring = &self.store.keyring;
        EncryptedEnvFile::open(path, content, Some(keyring)).unwrap_or_else(|_| {
            ConflictedFile::open(path, content, Some(keyring.clone())).ok()??.key_and_readers().ok()
        })
    }

    /// The other encrypted files of the work tree, trusted or not. Unreadable files are skipped.
    fn other_encrypted_files(
        &self,
        except: &TreePath,
    ) -> Result<Vec<(TreePath, EncryptedEnvFile)>> {
        let open = |path: TreePath| {
            let encrypted_file =
                self.open_encrypted_file(&path, &self.store.read_file(&path).ok()??)?;
            Some((path, encrypted_file))
        };
        let paths = self.repo().env_files()?.into_iter();
        Ok(paths
            .filter(|path| FileFormat::of(path).has_envelope() && path != except)
            .filter_map(open)
            .collect())
    }

    /// Adds to the file `path` a vouch from the trusted key of each other encrypted file in
    /// `state`. Other clones that trust one of these keys will then trust this file too.
    pub fn vouch_for(&self, state: &mut State, path: &TreePath) -> Result<()> {
        let Some(encrypted_file) = state.encrypted_file(path)? else { return Ok(()) };
        let records = self.store.trusted_keys()?;
        let mut others = Vec::new();
        for other in state.files.keys() {
            if other == path || !FileFormat::of(other).has_envelope() {
                continue;
            }
            // Skip a file that was refused, or that the user cannot decrypt.
            if state.readable_document(other).is_ok()
                && let Some(encrypted_file) = state.encrypted_file(other)?
                && records.key_trust(other, encrypted_file.key()?) != KeyTrust::Retired
            {
                others.push(encrypted_file);
            }
        }
        let keys = others.iter().map(EncryptedEnvFile::key).collect::<Result<Vec<_>>>()?;
        state.set_content(path, encrypted_file.with_vouches(&keys)?);
        Ok(())
    }
}

/// Returns the `trusted` keys, plus the `unknown` keys that they vouch for in `encrypted_files`,
/// directly or through a chain of vouches. A key that has been replaced is ignored, because a
/// removed reader may still have it.
fn add_vouched_keys<'a>(
    records: &TrustedKeys,
    encrypted_files: &[&EncryptedEnvFile],
    mut trusted: Vec<&'a DataKey>,
    mut unknown: Vec<&'a DataKey>,
) -> Vec<&'a DataKey> {
    // A key that is not trusted yet can still prove that it replaced another key.
    let replaced: Vec<_> = unknown.iter().flat_map(|key| key.previous_ids()).collect();
    trusted.retain(|key| !records.is_retired(&key.id));
    unknown.retain(|key| !records.is_retired(&key.id) && !replaced.contains(&key.id));

    let belongs_to_renamed_file = |key: &DataKey| {
        records.is_current(&key.id) || key.previous_ids().any(|id| records.is_current(&id))
    };
    loop {
        let is_vouched = |key: &mut &DataKey| {
            belongs_to_renamed_file(key)
                || encrypted_files
                    .iter()
                    .any(|encrypted_file| encrypted_file.has_vouch(key, &trusted))
        };
        let vouched: Vec<_> = unknown.extract_if(.., is_vouched).collect();
        if vouched.is_empty() {
            return trusted;
        }
        trusted.extend(vouched);
    }
}
