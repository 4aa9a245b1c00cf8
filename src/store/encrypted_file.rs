//! Decrypts and encrypts a team's encrypted file, and tells who can read it. The rest of the
//! program edits the decrypted document like any other document.
//!
//! One data key encrypts all values of a file. Each reader has an *access line*, which holds the
//! data key encrypted for that reader's public key. A *vouch* is a line that was authenticated with
//! another file's key: whoever trusts that key can trust the key that the line names.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::access_lines::{Reader, grant_access, unwrap_data_key};
use super::row_encryption::{
    decrypt, decrypt_value, encrypt, encrypt_value, uses_retired_key, vouch_context,
};
use crate::crypto::{DataKey, Keyring, digest};
use crate::diagnostic::StoreHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Envelope, Row, RowChanges, SHORT_KEY_ID_LENGTH, damaged_line_error};
use crate::fs::TreePath;
use crate::value::Content;

/// A parsed encrypted file. Its values can be decrypted only if the user has its data key.
pub struct EncryptedEnvFile {
    envelope: Envelope,
    /// The data key, or the reason why the user does not have it.
    key: Result<Rc<DataKey>>,
}

impl EncryptedEnvFile {
    /// The content of a new file with no values, and with the user as its only reader.
    pub fn initial_content(path: &TreePath, user_name: &str, keyring: &Keyring) -> Result<Content> {
        let key = DataKey::generate()?;
        let access = grant_access(&key, user_name, &keyring.public_key()?.to_string())?;
        let envelope = Envelope::parse(path, &Envelope::empty_file(&key.id))?;
        let envelope = envelope.ok_or_else(|| Self::foreign_file_error(path))?;
        envelope.edited(&key.id, &[(user_name.to_owned(), Some(access))].into(), &RowChanges::new())
    }

    /// The error for a file that has the name of an encrypted file, but another program's format.
    pub fn foreign_file_error(path: &TreePath) -> Error {
        Error::new(Kind::Refused, format!("{path} was not written by git env"))
            .hint(StoreHint::MoveForeignFile)
    }

    /// Parses the file and tries to decrypt its data key. Returns `None` if git env did not write
    /// the file. Without a `keyring`, the values cannot be decrypted.
    pub fn open(
        path: &TreePath,
        content: &Content,
        keyring: Option<&Keyring>,
    ) -> Result<Option<Self>> {
        let Some(envelope) = Envelope::parse(path, content)? else { return Ok(None) };
        let mut key = unwrap_data_key(&envelope, keyring);
        for other in keyring.iter().flat_map(|keyring| keyring.other_readers()) {
            if key.as_ref().is_err_and(|error| error.kind == Kind::NoAccess) {
                key = unwrap_data_key(&envelope, Some(other));
            }
        }
        match key {
            Err(error) if error.kind == Kind::Damaged => Err(error),
            key => Ok(Some(Self { envelope, key })),
        }
    }

    /// Like `open`, for one of many versions of a file. A key in `known_keys` is not unwrapped
    /// again, and it also opens a version from before the user became a reader. Damaged access
    /// lines only make the values unreadable.
    pub(super) fn open_version(
        path: &TreePath,
        content: &Content,
        keyring: &Keyring,
        known_keys: &mut BTreeMap<String, Rc<DataKey>>,
    ) -> Result<Option<Self>> {
        let Some(envelope) = Envelope::parse(path, content)? else { return Ok(None) };
        if let Some(key) = known_keys.get(&envelope.key.name) {
            return Ok(Some(Self { envelope, key: Ok(Rc::clone(key)) }));
        }
        let opened = Self::open(path, content, Some(keyring))
            .unwrap_or_else(|error| Some(Self { envelope, key: Err(error) }));
        if let Some(Self { key: Ok(key), .. }) = &opened {
            known_keys.insert(key.id.clone(), Rc::clone(key));
        }
        Ok(opened)
    }

    /// The data key. Fails if the user does not have it.
    pub fn key(&self) -> Result<&DataKey> {
        self.key.as_deref().map_err(Error::clone)
    }

    /// The id of the data key, which is known even if the user does not have that key.
    pub fn key_id(&self) -> &str {
        &self.envelope.key.name
    }

    /// The number of the line that names the data key.
    pub fn key_line(&self) -> usize {
        self.envelope.key.line
    }

    /// Everybody who has an access line, whether or not the line is authentic.
    pub fn readers(&self) -> impl Iterator<Item = Reader<'_>> {
        self.envelope.readers.iter().map(|row| Reader::parse(row, self.key_id(), self.key().ok()))
    }

    /// The names of the readers, except readers whose access line is known to be invalid.
    pub fn reader_names(&self) -> Vec<&str> {
        let readers = self.readers().filter(|reader| reader.is_authentic != Some(false));
        readers.map(|reader| reader.name).collect()
    }

    /// The line number, the name and an error message for each access line that is not authentic.
    pub fn invalid_access_lines(&self) -> impl Iterator<Item = (usize, &str, String)> {
        self.readers().filter(|reader| reader.is_authentic == Some(false)).map(|reader| {
            let reason = if self.key().is_ok_and(|key| uses_retired_key(key, reader.auth_tag)) {
                "this line is from before the encryption key was changed"
            } else {
                "this line was not added by anyone who has the file's key, or it was altered"
            };
            (reader.line, reader.name, format!("{} gets no access: {reason}", reader.name))
        })
    }

    /// Decrypts the raw text of one value. Without the data key, returns a placeholder that changes
    /// when the value changes, so that a diff can still name the changed keys.
    fn raw_value(&self, row: &Row) -> Result<String> {
        let Row { name, data, line, .. } = row;
        let path = &self.envelope.path;
        let Ok(key) = self.key() else {
            return Ok(format!("locked-{}", digest(data.as_bytes(), 8)));
        };
        decrypt_value(key, row).ok_or_else(|| {
            if !uses_retired_key(key, data) {
                let cause = format!("{name} is damaged, or was tampered with");
                return damaged_line_error(path, *line, &cause);
            }
            let cause = format!(
                "{name} is encrypted with a key that was retired by `key remove` or `key rotate`"
            );
            damaged_line_error(path, *line, &cause).hint(StoreHint::ReplaceValueWithRetiredKey)
        })
    }

    /// The raw text of one value. Fails if the user does not have the data key.
    pub fn decrypted_value(&self, row: &Row) -> Result<String> {
        self.key().and_then(|_| self.raw_value(row))
    }

    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// The first line of the decrypted document. It names the readers, so that a diff shows a
    /// change of access.
    pub fn heading(&self) -> String {
        format!(
            "# readable by {} (key {})",
            self.reader_names().join(", "),
            &self.key_id()[..SHORT_KEY_ID_LENGTH]
        )
    }

    /// The decrypted values as a dotenv document, with the line numbers of the encrypted file.
    pub fn document(&self) -> Result<Document> {
        let Envelope { path, values, .. } = &self.envelope;
        let mut text = self.heading() + "\n";
        for row in values {
            text.extend([&row.name, "=", &self.raw_value(row)?, "\n"]);
        }
        let mut document = Document::parse_replacement(path, None, &text)?;
        // Anyone who has the key can encrypt any text, so check that each line gave one entry.
        let mut entries = document.entries.iter_mut();
        for row in values {
            match entries.next() {
                Some(entry) if entry.key == row.name => entry.line = row.line,
                _ => {
                    return Err(damaged_line_error(
                        path,
                        row.line,
                        "the decrypted text is not one value",
                    ));
                }
            }
        }
        document.decryption_error = self.key().err();
        Ok(document)
    }

    /// The file's content after its document changed from `old` to `new`. A value that did not
    /// change keeps its ciphertext. Fails if `new` changes anything other than values.
    pub fn with_values(&self, old: &Document, new: &Document) -> Result<Content> {
        let key = self.key()?;
        let text = new.text.expose();
        let is_heading = |comment: &str| {
            comment == self.heading()
                || (comment.starts_with("# readable by ") && old.entries.is_empty())
        };
        let has_other_comment = new.comments.iter().any(|span| !is_heading(&text[span.clone()]));
        if !new.unparsed_lines.is_empty() || has_other_comment {
            let message = format!(
                "in {} only values can be changed, not comments or other lines; \
                 nothing was changed",
                new.path
            );
            return Err(Error::new(Kind::Refused, message).hint(StoreHint::ChangeReadersOrComments));
        }
        let old_values = raw_values(old);
        let new_values = raw_values(new);
        let mut rows = RowChanges::new();
        for name in old_values.keys() {
            if !new_values.contains_key(name) {
                rows.insert(name.to_string(), None);
            }
        }
        for (name, raw_value) in &new_values {
            if old_values.get(name) != Some(raw_value) {
                rows.insert(name.to_string(), Some(encrypt_value(key, name, raw_value)?));
            }
        }
        self.envelope.edited(&key.id, &RowChanges::new(), &rows)
    }

    /// The file's content with a new access line for `name`.
    pub fn with_reader(&self, name: &str, public_key: &str) -> Result<Content> {
        let key = self.key()?;
        let rows = [(name.to_owned(), Some(grant_access(key, name, public_key)?))];
        self.envelope.edited(&key.id, &rows.into(), &RowChanges::new())
    }

    /// Whether this file has a vouch for `key` that was made with one of `trusted_keys`.
    pub fn has_vouch(&self, key: &DataKey, trusted_keys: &[&DataKey]) -> bool {
        let context = vouch_context(key);
        let mut vouches = self.envelope.vouches.iter().filter(|row| row.name == key.id);
        vouches.any(|row| {
            trusted_keys.iter().any(|trusted| decrypt(trusted, &context, &row.data).is_some())
        })
    }

    /// The file's content with a vouch for its key from each of `other_keys`. If the file's key has
    /// replaced an earlier key, it also vouches for `other_keys`, because the earlier key's vouches
    /// are no longer valid.
    pub fn with_vouches(&self, other_keys: &[&DataKey]) -> Result<Content> {
        let own_key = self.key()?;
        let mut vouches = Vec::new();
        let mut add_vouch = |key: &DataKey, vouching_key: &DataKey| -> Result<()> {
            if key.id != vouching_key.id && !self.has_vouch(key, &[vouching_key]) {
                vouches.push((key.id.clone(), encrypt(vouching_key, &vouch_context(key), "")?));
            }
            Ok(())
        };
        for other_key in other_keys {
            add_vouch(own_key, other_key)?;
        }
        if own_key.previous_ids().next().is_some() {
            for other_key in other_keys {
                add_vouch(other_key, own_key)?;
            }
        }
        self.envelope.with_vouches(&vouches)
    }

    /// The file's content, encrypted with a new data key. Every reader with an authentic access
    /// line gets the new key, except `removed_reader`.
    pub fn with_rotated_key(&self, removed_reader: Option<&str>) -> Result<Content> {
        let mut new_key = DataKey::successor_of(&[self.key()?])?;
        for reader in self.readers().filter(|reader| Some(reader.name) == removed_reader) {
            new_key.mark_removal_of(reader.public_key);
        }
        // First mark every access line for deletion, then replace the lines of those who stay.
        let mut readers: RowChanges =
            self.readers().map(|reader| (reader.name.to_owned(), None)).collect();
        for reader in self.readers() {
            if Some(reader.name) != removed_reader && reader.is_authentic == Some(true) {
                let access = grant_access(&new_key, reader.name, reader.public_key)?;
                readers.insert(reader.name.to_owned(), Some(access));
            }
        }
        let mut values = RowChanges::new();
        for row in &self.envelope.values {
            let ciphertext = encrypt_value(&new_key, &row.name, &self.raw_value(row)?)?;
            values.insert(row.name.clone(), Some(ciphertext));
        }
        self.envelope.edited(&new_key.id, &readers, &values)
    }
}

/// The raw text of each value in `document`, by key.
fn raw_values(document: &Document) -> BTreeMap<&str, &str> {
    let text = document.text.expose();
    document.entries.iter().map(|entry| (entry.key.as_str(), &text[entry.value.clone()])).collect()
}
