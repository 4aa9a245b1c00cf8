//! Which references to secret managers are the user's own, and which the user has allowed.
//!
//! The record is kept outside the repository, so that a clone cannot bring one. It has only keyed
//! hashes of the references, because a token may have been pasted into one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{State, Store, record};
use crate::crypto::random_bytes;
use crate::error::Result;
use crate::format::find_secret_references;
use crate::fs::TreePath;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceTrust {
    /// The user wrote it. It needs no consent in a file that git does not track.
    Own,
    /// Someone else may have written it. A copy in a file that git does not track needs consent too.
    Foreign,
    /// It may be fetched from anywhere.
    Allowed,
    /// It is fetched from nowhere, not even from a named pipe.
    Denied,
}

/// What one consent covers: one reference under one variable's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReferenceId {
    pub variable: String,
    pub text: Value,
    /// The root for a reference that means the same everywhere. Otherwise the directory where its
    /// path starts, or the file of `in_file`.
    place: TreePath,
}

impl ReferenceId {
    /// `directory` is that of the file in which the reference is written.
    pub fn new(variable: &str, text: Value, directory: TreePath) -> Self {
        let names_file = text.expose().starts_with("ref+sops://");
        let place = if names_file { directory } else { TreePath::default() };
        Self { variable: variable.to_owned(), text, place }
    }

    /// The id that this reference has after its variable is renamed to `variable`.
    pub fn renamed(&self, variable: &str) -> Self {
        Self { variable: variable.to_owned(), ..self.clone() }
    }

    /// An id that matches this reference only where it is written in `file`.
    pub fn in_file(&self, file: &TreePath) -> Self {
        Self { place: file.clone(), ..self.clone() }
    }

    /// The references in the `value` of `variable`.
    pub fn all_in(variable: &str, value: &Value, directory: &TreePath) -> Vec<Self> {
        let found = find_secret_references(value.expose()).into_iter();
        found.map(|it| Self::new(variable, Value::new(it.text), directory.clone())).collect()
    }
}

impl State {
    /// The references that `file` spells out. A file that cannot be parsed has none.
    pub fn reference_ids(&self, file: &TreePath) -> BTreeSet<ReferenceId> {
        let Ok(document) = self.document(file) else { return BTreeSet::new() };
        let references = document.all_secret_references().into_iter();
        references.map(|(entry, text)| ReferenceId::new(&entry.key, text, file.parent())).collect()
    }

    /// Whether the bytes of `file` have `text` as it is, and not encrypted, escaped or in UTF-16.
    /// Only then would a search find it in a file from which this one was copied.
    pub fn has_plain_text(&self, file: &TreePath, text: &Value) -> bool {
        let Some(content) = self.content(file) else { return false };
        !text.expose().contains('\n')
            && memchr::memmem::find(content.expose(), text.expose().as_bytes()).is_some()
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownReferences {
    /// The random key of the keyed hash.
    key: [u8; 32],
    /// By the variable's name, and then by the hash of the reference.
    variables: BTreeMap<String, BTreeMap<String, ReferenceTrust>>,
}

impl KnownReferences {
    pub fn get(&self, id: &ReferenceId) -> Option<ReferenceTrust> {
        self.variables.get(&id.variable)?.get(&self.hash(id)).copied()
    }

    pub fn set(&mut self, id: &ReferenceId, trust: ReferenceTrust) {
        let hash = self.hash(id);
        self.variables.entry(id.variable.clone()).or_default().insert(hash, trust);
    }

    pub fn set_if_unknown(&mut self, id: &ReferenceId, trust: ReferenceTrust) {
        self.set(id, self.get(id).unwrap_or(trust));
    }

    /// Makes every reference of the chosen variables need consent, also those of other branches.
    pub fn deny(&mut self, is_chosen: impl Fn(&str) -> bool) {
        for (_, references) in self.variables.iter_mut().filter(|(name, _)| is_chosen(name)) {
            references.values_mut().for_each(|trust| *trust = ReferenceTrust::Denied);
        }
    }

    fn hash(&self, id: &ReferenceId) -> String {
        let text = format!("{}\0{}", id.place.as_str(), id.text.expose());
        blake3::keyed_hash(&self.key, text.as_bytes()).to_hex().to_string()
    }
}

impl Store {
    pub(super) fn known_references_path(&self) -> PathBuf {
        self.repo_state_dir.join("references.json")
    }

    pub fn known_references(&self) -> Result<KnownReferences> {
        Ok(record::read_unless_damaged(&self.known_references_path())?.unwrap_or_default())
    }

    pub fn update_known_references(&self, update: impl FnOnce(&mut KnownReferences)) -> Result<()> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let mut old = self.known_references()?;
        if old.variables.is_empty() {
            old.key = random_bytes()?;
        }
        let mut new = old.clone();
        update(&mut new);
        if new == old { Ok(()) } else { record::write(&self.known_references_path(), &new) }
    }
}
