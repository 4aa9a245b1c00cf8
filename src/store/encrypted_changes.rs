//! What differs between two versions of an encrypted file: its values, its readers and its data key.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Action, EncryptedEnvFile, FileVersion};

/// It holds names and public keys, but no value.
pub struct EncryptedChanges {
    /// The keys that were added, changed or removed.
    pub values: Vec<(String, Action)>,
    /// The keys that were encrypted again with another data key, if the user lacks one of the two
    /// data keys. Their values may have changed or not.
    pub uncompared: Vec<String>,
    pub readers: Vec<ReaderChange>,
    pub data_key: Option<DataKeyChange>,
}

pub struct ReaderChange {
    pub name: String,
    pub action: ReaderAction,
    pub previous_public_key: Option<String>,
    pub public_key: Option<String>,
    /// Whether somebody who has the data key wrote the new line. `None` if there is no new line, or
    /// the user cannot check it.
    pub is_authentic: Option<bool>,
    /// Whether the new line gives access, or for a removed line, whether it did.
    pub gives_access: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReaderAction {
    // The line is new, or it gave no access before.
    Added,
    Removed,
    // The name has another public key.
    KeyReplaced,
    // The name and the public key are the same, but the line was altered, or has become invalid.
    LineChanged,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DataKeyChange {
    pub previous_id: String,
    pub current_id: String,
    pub succession: KeySuccession,
}

// How the new data key is related to the old key. Doc comments would enter the JSON schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeySuccession {
    // The new key proves that its creator had the old key.
    Rotated,
    // The new key is one that the old key had replaced.
    Retired,
    // The new key has no proof of the old key.
    Unproven,
    // The user does not have the new key, and so cannot check its proof.
    Unknown,
}

/// The access lines that have one name and one public key. There is usually only one.
struct Access<'a> {
    lines: BTreeSet<&'a str>,
    is_authentic: Option<bool>,
    has_access: bool,
}

/// The access of each public key, for each name.
type Readers<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Access<'a>>>;

impl EncryptedChanges {
    /// Either version may be that of a missing file.
    pub fn between(old: &FileVersion, new: &FileVersion) -> Self {
        let mut values = Vec::new();
        let mut uncompared = Vec::new();
        for key in old.keys_that_may_differ(new) {
            let (old_value, new_value) = (old.value(key), new.value(key));
            match old_value.equals(&new_value) {
                Some(_) => values.push((key.to_owned(), old_value.action_to(&new_value))),
                None => uncompared.push(key.to_owned()),
            }
        }
        let (old, new) = (old.encrypted.as_ref(), new.encrypted.as_ref());
        let data_key = old.zip(new).and_then(|(old, new)| data_key_change(old, new));
        let readers = reader_changes(&readers_of(old), &readers_of(new), data_key.is_some());
        Self { values, uncompared, readers, data_key }
    }
}

fn data_key_change(old: &EncryptedEnvFile, new: &EncryptedEnvFile) -> Option<DataKeyChange> {
    if old.key_id() == new.key_id() {
        return None;
    }
    let has_replaced = |later: &EncryptedEnvFile, earlier: &EncryptedEnvFile| {
        later.key().is_ok_and(|key| key.replaces(earlier.key_id()))
    };
    let succession = if has_replaced(new, old) {
        KeySuccession::Rotated
    } else if has_replaced(old, new) {
        KeySuccession::Retired
    } else if new.key().is_ok() {
        KeySuccession::Unproven
    } else {
        KeySuccession::Unknown
    };
    let (previous_id, current_id) = (old.key_id().to_owned(), new.key_id().to_owned());
    Some(DataKeyChange { previous_id, current_id, succession })
}

fn readers_of(file: Option<&EncryptedEnvFile>) -> Readers<'_> {
    let mut readers = Readers::new();
    for (reader, row) in
        file.into_iter().flat_map(|file| file.readers().zip(&file.envelope().readers))
    {
        let first =
            Access { lines: BTreeSet::new(), is_authentic: reader.is_authentic, has_access: false };
        let access =
            readers.entry(reader.name).or_default().entry(reader.public_key).or_insert(first);
        access.has_access |= reader.has_access();
        access.lines.insert(&row.data);
        access.is_authentic = access.is_authentic.min(reader.is_authentic);
    }
    readers
}

fn reader_changes(old: &Readers, new: &Readers, has_new_data_key: bool) -> Vec<ReaderChange> {
    let no_keys = BTreeMap::new();
    let mut changes = Vec::new();
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let [before, after] = [old, new].map(|readers| readers.get(name).unwrap_or(&no_keys));
        let mut add = |action, previous: Option<&str>, current: Option<&str>| {
            let access = current.map_or_else(|| before.get(previous?), |key| after.get(key));
            changes.push(ReaderChange {
                gives_access: access.is_some_and(|access| access.has_access),
                name: (*name).to_owned(),
                action,
                previous_public_key: previous.map(String::from),
                public_key: current.map(String::from),
                is_authentic: current.and_then(|key| after.get(key)?.is_authentic),
            });
        };
        let mut removed = before.keys().copied().filter(|key| !after.contains_key(key));
        for (&key, access) in after {
            match before.get(key) {
                None => match removed.next() {
                    Some(previous) => add(ReaderAction::KeyReplaced, Some(previous), Some(key)),
                    None => add(ReaderAction::Added, None, Some(key)),
                },
                Some(earlier) if access.has_access && !earlier.has_access => {
                    add(ReaderAction::Added, None, Some(key));
                }
                Some(earlier) => {
                    let is_invalid = |access: &Access| access.is_authentic == Some(false);
                    // A new data key rewrites every line.
                    let is_altered = !has_new_data_key && earlier.lines != access.lines;
                    let has_lost_access = earlier.has_access && !access.has_access;
                    if is_altered || has_lost_access || (is_invalid(access) && !is_invalid(earlier))
                    {
                        add(ReaderAction::LineChanged, Some(key), Some(key));
                    }
                }
            }
        }
        removed.for_each(|key| add(ReaderAction::Removed, Some(key), None));
    }
    changes
}
