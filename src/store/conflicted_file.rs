//! Decrypts and edits a team's encrypted file while it has git's conflict markers.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::EncryptedEnvFile;
use crate::crypto::{Keyring, digest};
use crate::diagnostic::ConflictHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{ConflictedEnvelope, Document, Envelope, KeyConflicts, RowChanges, Side};
use crate::fs::TreePath;
use crate::value::Content;

/// The start of the text that stands for a value in conflict.
const PLACEHOLDER_PREFIX: &str = "(in-conflict:";
/// An error names this many keys. `status` names them all.
const MAX_NAMES_IN_ERROR: usize = 40;

/// The end of the error's message, which is also shown as a note without its hint.
pub const SETTLE_WITH_RESOLVE: &str = "; settle it with `git env resolve`";

pub struct ConflictedFile {
    pub envelope: ConflictedEnvelope,
    keyring: Option<Rc<Keyring>>,
}

impl ConflictedFile {
    /// Returns `None` if the file has no complete conflict.
    pub fn open(
        path: &TreePath,
        content: &Content,
        keyring: Option<Rc<Keyring>>,
    ) -> Result<Option<Self>> {
        Ok(ConflictedEnvelope::parse(path, content)?.map(|envelope| Self { envelope, keyring }))
    }

    /// One side as a file of its own. Its content must never be written in place of this file.
    pub fn side(&self, side: Side) -> Result<EncryptedEnvFile> {
        let path = self.envelope.path();
        EncryptedEnvFile::open(path, &self.envelope.side_content(side), self.keyring.as_deref())?
            .ok_or_else(|| EncryptedEnvFile::foreign_file_error(path))
    }

    /// The data key and the readers of the file. Fails if the sides name different data keys.
    pub fn key_and_readers(&self) -> Result<EncryptedEnvFile> {
        if self.envelope.names_two_keys() { Err(self.error()) } else { self.side(Side::Ours) }
    }

    /// The error for reading a key in conflict, and for an operation that needs the whole file.
    pub fn error(&self) -> Error {
        let ConflictedEnvelope { keys, readers, .. } = &self.envelope;
        let subject = if self.envelope.names_two_keys() {
            " between two versions that have different encryption keys".to_owned()
        } else if keys.len() > MAX_NAMES_IN_ERROR {
            let named = comma_list(keys.iter().take(MAX_NAMES_IN_ERROR));
            format!(" in {named} and {} more", keys.len() - MAX_NAMES_IN_ERROR)
        } else if !keys.is_empty() {
            format!(" in {}", comma_list(keys))
        } else if !readers.is_empty() {
            format!(" in the access of {}", comma_list(readers))
        } else {
            String::new()
        };
        let path = self.envelope.path();
        let message = format!("{path} has a merge conflict{subject}{SETTLE_WITH_RESOLVE}");
        Error::new(Kind::Conflict, message).hint(self.next_step())
    }

    /// What settles the conflict, as far as the file alone can tell.
    pub fn next_step(&self) -> ConflictHint {
        let envelope = &self.envelope;
        if envelope.mixes_keys() {
            ConflictHint::MergeDifferentKeys
        } else if !envelope.keys.is_empty() {
            ConflictHint::ChooseSide
        } else if !envelope.readers.is_empty() {
            ConflictHint::MergeReaders
        } else {
            ConflictHint::RemoveMarkers
        }
    }

    /// The values that both sides have, and a placeholder for each key in conflict.
    pub fn document(&self) -> Result<Document> {
        let our_file = self.key_and_readers()?;
        let (ours, theirs) = (our_file.document()?, self.side(Side::Theirs)?.document()?);
        let keys = &self.envelope.keys;
        let mut rows = BTreeMap::new();
        for entry in ours.entries.iter().filter(|entry| !keys.contains(&entry.key)) {
            let raw_value = &ours.text.expose()[entry.value.clone()];
            rows.insert((entry.line, &entry.key), raw_value.to_owned());
        }
        for key in keys {
            let row = Side::BOTH.iter().find_map(|side| self.envelope.row(*side, key));
            rows.insert((row.map_or(0, |row| row.line), key), self.placeholder(key));
        }
        let mut text = our_file.heading() + "\n";
        for ((_, key), raw_value) in &rows {
            text.extend([key.as_str(), "=", raw_value, "\n"]);
        }
        let mut document = ours.with_text(&text)?;
        for (entry, (line, _)) in document.entries.iter_mut().zip(rows.keys()) {
            entry.line = *line;
        }
        let side_entries = ours.readable_entries().chain(theirs.readable_entries());
        document.conflicts = Some(Arc::new(KeyConflicts {
            keys: keys.clone(),
            side_entries: side_entries.filter(|it| keys.contains(&it.key)).cloned().collect(),
            error: self.error(),
        }));
        document.decryption_error = ours.decryption_error.clone();
        Ok(document)
    }

    /// It changes with either side, so that an edit that was staged for another conflict is refused.
    fn placeholder(&self, key: &str) -> String {
        let sides = Side::BOTH.map(|side| self.envelope.data(side, key).unwrap_or_default());
        format!("{PLACEHOLDER_PREFIX}{})", digest(sides.join(" ").as_bytes(), 8))
    }

    /// The file's content after its document changed from `old` to `new`. A key in conflict that
    /// has changed is settled. Returns `None` if no value has changed.
    pub fn with_values(&self, old: &Document, new: &Document) -> Result<Option<Content>> {
        let names = old.entries.iter().chain(&new.entries).map(|entry| &entry.key);
        let changed: BTreeSet<_> =
            names.filter(|name| old.raw_value(name) != new.raw_value(name)).collect();
        let content = self.key_and_readers()?.with_values(old, new)?;
        if changed.is_empty() {
            return Ok(None);
        }
        let mut changes: RowChanges = changed.iter().map(|name| (name.to_string(), None)).collect();
        let encrypted = Envelope::parse(self.envelope.path(), &content)?;
        for row in encrypted.into_iter().flat_map(|envelope| envelope.values) {
            if changed.contains(&row.name) {
                changes.insert(row.name, Some(row.data));
            }
        }
        self.envelope.edited(&changes).map(Some)
    }

    /// The file's content with the rows that `side` has for `keys`. This needs no data key.
    pub fn with_side(&self, side: Side, keys: &[&String]) -> Result<Content> {
        let envelope = &self.envelope;
        if envelope.names_two_keys() {
            return Err(self.error());
        }
        let mut changes = RowChanges::new();
        for key in keys {
            let data = envelope.data(side, key);
            if data.is_some_and(|data| !envelope.has_current_key(data)) {
                let message = format!(
                    "that side has encrypted {key} with another key than the one that {} has now; \
                     nothing was changed",
                    envelope.path()
                );
                return Err(Error::new(Kind::Conflict, message).hint(self.next_step()));
            }
            changes.insert(key.to_string(), data.map(String::from));
        }
        envelope.edited(&changes)
    }
}

/// Refuses to store a placeholder as a value. That would happen if an operation copied a key from
/// a version of the file in which the key was in conflict.
pub(super) fn check_no_new_placeholder(old: &Document, new: &Document) -> Result<()> {
    let text = new.text.expose();
    for entry in &new.entries {
        if text[entry.value.clone()].starts_with(PLACEHOLDER_PREFIX)
            && old.raw_value(&entry.key) != new.raw_value(&entry.key)
        {
            let message = format!(
                "{} was in conflict in that version of {}, and had no value; nothing was changed",
                entry.key, new.path
            );
            return Err(Error::new(Kind::Conflict, message).hint(ConflictHint::SetValueInstead));
        }
    }
    Ok(())
}
