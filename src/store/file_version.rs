//! One version of a config file, from a commit or from anywhere else, whose keys can be compared
//! with those of another version. Parsing a version trusts no key and records nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Action, EncryptedEnvFile};
use crate::crypto::{DataKey, Keyring};
use crate::error::{Error, Result};
use crate::format::{Document, Entry, FileFormat, SHORT_KEY_ID_LENGTH};
use crate::fs::TreePath;
use crate::value::{Content, Value};

pub struct FileVersion {
    /// For an encrypted file, this has only the values that the user can decrypt.
    pub document: Rc<Document>,
    pub encrypted: Option<EncryptedEnvFile>,
    /// Why a row cannot be decrypted although the user has the data key.
    pub damage: Option<Error>,
    rows: BTreeMap<String, KeyValue>,
}

/// What one version of a file has for a key.
#[derive(Clone)]
pub enum KeyValue {
    Missing,
    Plain(Box<Entry>),
    /// `plain_text` is `None` if the user cannot decrypt the row.
    Encrypted {
        ciphertext: String,
        plain_text: Option<Value>,
    },
}

/// Parses versions of files, and unwraps each data key once.
pub struct VersionParser<'a> {
    keyring: &'a Keyring,
    known_keys: BTreeMap<String, Rc<DataKey>>,
}

impl<'a> VersionParser<'a> {
    pub fn new(keyring: &'a Keyring) -> Self {
        Self { keyring, known_keys: BTreeMap::new() }
    }

    /// Whether a version that was parsed has given the user the data key `id`.
    pub fn has_key(&self, id: &str) -> bool {
        self.known_keys.contains_key(id)
    }

    /// Whether such a version has given the user a key that replaced the data key `id`.
    pub fn has_successor_of(&self, id: &str) -> bool {
        self.known_keys.values().any(|key| key.replaces(id))
    }

    /// Without `content` the file is missing, and its version has no keys.
    pub fn parse(&mut self, path: &TreePath, content: Option<&Content>) -> Result<FileVersion> {
        let content = content.cloned().unwrap_or_default();
        if !FileFormat::of(path).has_envelope() {
            return Ok(FileVersion::plain(Document::parse(path, &content)?));
        }
        match EncryptedEnvFile::open_version(path, &content, self.keyring, &mut self.known_keys)? {
            Some(encrypted) => FileVersion::decrypt(path, encrypted),
            None if content.expose().is_empty() => {
                Ok(FileVersion::plain(Document::parse_replacement(path, None, "")?))
            }
            None => Err(EncryptedEnvFile::foreign_file_error(path)),
        }
    }
}

impl FileVersion {
    fn plain(document: Document) -> Self {
        Self { document: Rc::new(document), encrypted: None, damage: None, rows: BTreeMap::new() }
    }

    fn decrypt(path: &TreePath, encrypted: EncryptedEnvFile) -> Result<Self> {
        let mut rows = BTreeMap::new();
        let mut text = String::new();
        let mut is_complete = true;
        for row in &encrypted.envelope().values {
            let plain_text = encrypted.decrypted_value(row).ok().map(Value::new);
            match &plain_text {
                Some(value) => text.extend([&row.name, "=", value.expose(), "\n"]),
                None => is_complete = false,
            }
            let ciphertext = row.data.clone();
            rows.insert(row.name.clone(), KeyValue::Encrypted { ciphertext, plain_text });
        }
        let document = Rc::new(Document::parse_replacement(path, None, &text)?);
        let is_suspect = !is_complete || document.entries.len() != rows.len();
        let damage =
            if is_suspect && encrypted.key().is_ok() { encrypted.document().err() } else { None };
        Ok(Self { document, encrypted: Some(encrypted), damage, rows })
    }

    pub fn value(&self, key: &str) -> KeyValue {
        let value = match self.encrypted {
            Some(_) => self.rows.get(key).cloned(),
            None => self.document.get(key).map(|entry| KeyValue::Plain(Box::new(entry.clone()))),
        };
        value.unwrap_or(KeyValue::Missing)
    }

    /// The keys whose values differ in `new`, or may differ because they cannot be compared.
    pub fn keys_that_may_differ<'a>(&'a self, new: &'a Self) -> Vec<&'a str> {
        if self.encrypted.is_none() && new.encrypted.is_none() {
            let differing = self.document.differing_entries(&new.document);
            return differing.into_iter().map(|(key, _)| key).collect();
        }
        let names: BTreeSet<_> = self.rows.keys().chain(new.rows.keys()).collect();
        let may_differ = |name: &&String| match (self.rows.get(*name), new.rows.get(*name)) {
            (Some(old_value), Some(new_value)) => old_value.equals(new_value) != Some(true),
            _ => true,
        };
        names.into_iter().filter(may_differ).map(String::as_str).collect()
    }
}

impl KeyValue {
    /// `None` if the values are encrypted with different keys, and the user lacks one of those keys.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Missing, Self::Missing) => Some(true),
            (Self::Plain(a), Self::Plain(b)) => Some(Entry::have_same_value(Some(a), Some(b))),
            (
                Self::Encrypted { plain_text: Some(a), .. },
                Self::Encrypted { plain_text: Some(b), .. },
            ) => Some(a == b),
            // One data key always gives the same ciphertext for the same name and value.
            (Self::Encrypted { ciphertext: a, .. }, Self::Encrypted { ciphertext: b, .. }) => {
                (a.get(..SHORT_KEY_ID_LENGTH) == b.get(..SHORT_KEY_ID_LENGTH)).then_some(a == b)
            }
            _ => Some(false),
        }
    }

    /// What happened to a key whose value differs in `new`.
    pub fn action_to(&self, new: &Self) -> Action {
        match (self, new) {
            (Self::Missing, _) => Action::Added,
            (_, Self::Missing) => Action::Removed,
            _ => Action::Changed,
        }
    }
}
