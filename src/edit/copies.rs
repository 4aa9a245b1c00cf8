//! Finds the other entries that hold a value which `set` replaces, such as a password in a URL.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use aho_corasick::AhoCorasick;

use crate::error::Result;
use crate::format::{Document, Entry};
use crate::fs::TreePath;
use crate::secret::{Classifier, Strength, strength, url_encoded};
use crate::store::State;
use crate::value::{Value, too_large};

/// One key's change of value, in one file.
pub struct ValueChange {
    pub file: TreePath,
    pub key: String,
    pub old: Value,
    pub new: Value,
    /// Whether the old value is or holds a secret.
    pub is_secret: bool,
}

/// Another entry that holds or contains the old value.
pub struct ValueCopy {
    pub file: TreePath,
    pub key: String,
    /// The new value for this entry. It is `None` if the match may be a coincidence, or if the
    /// entry cannot be changed automatically.
    pub replacement: Option<Value>,
}

/// The index of a document, and the index of an entry in that document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    document: usize,
    entry: usize,
}

/// Finds the copies of all the old values of one request, with a single pass over the files.
pub struct CopyFinder<'a> {
    classifier: &'a Classifier,
    documents: Vec<Rc<Document>>,
    /// The entries of the keys that the request names.
    by_key: HashMap<&'a str, Vec<Position>>,
    /// The entries of other keys that contain an old secret, by that secret or its URL encoding.
    by_secret: HashMap<Value, Vec<Position>>,
    /// The new value of each copy that was already changed, by file and key. A copy can change
    /// twice, because one URL can contain two secrets.
    replacements: HashMap<(TreePath, String), Value>,
}

impl<'a> CopyFinder<'a> {
    /// Searches `state` for the old values of `changes`.
    ///
    /// The request gives each of `requested_keys` its own value, so an entry with such a key
    /// never counts as a copy of another key's value.
    pub fn new(
        classifier: &'a Classifier,
        state: &State,
        changes: &[ValueChange],
        requested_keys: &HashSet<&'a str>,
    ) -> Result<Self> {
        let secrets = changes.iter().filter(|change| change.is_secret);
        // Each old secret is searched for as plain text and URL-encoded.
        let patterns: BTreeSet<_> =
            secrets.flat_map(|change| [change.old.clone(), url_encoded(&change.old)]).collect();
        let patterns = Vec::from_iter(patterns);
        let searcher = AhoCorasick::new(patterns.iter().map(Value::expose))
            .map_err(|_| too_large("the old values are"))?;

        let documents: Vec<_> = state.documents().collect();
        let mut by_key = HashMap::<_, Vec<_>>::new();
        let mut positions_by_pattern = vec![Vec::new(); patterns.len()];
        for (document_index, document) in documents.iter().enumerate() {
            for (entry_index, entry) in document.entries.iter().enumerate() {
                let position = Position { document: document_index, entry: entry_index };
                if let Some(key) = requested_keys.get(entry.key.as_str()) {
                    by_key.entry(*key).or_default().push(position);
                    continue;
                }
                for found in
                    searcher.find_overlapping_iter(document.unexpanded_value(entry).expose())
                {
                    let positions = &mut positions_by_pattern[found.pattern().as_usize()];
                    if positions.last() != Some(&position) {
                        positions.push(position);
                    }
                }
            }
        }
        let by_secret = patterns.into_iter().zip(positions_by_pattern).collect();
        Ok(Self { classifier, documents, by_key, by_secret, replacements: HashMap::new() })
    }

    /// The copies of the old value of `change`, in the order of the files and their entries.
    pub fn copies(&self, change: &ValueChange) -> Vec<ValueCopy> {
        let url_encoded_old = url_encoded(&change.old);
        let position_lists = [
            self.by_secret.get(&change.old),
            self.by_secret.get(&url_encoded_old),
            self.by_key.get(change.key.as_str()),
        ];
        let candidates: BTreeSet<_> = position_lists.into_iter().flatten().flatten().collect();
        let mut copies = Vec::new();
        for position in candidates {
            let document = &self.documents[position.document];
            let entry = &document.entries[position.entry];
            let is_original = document.path == change.file && entry.key == change.key;
            if !entry.via_alias && !is_original && !document.is_overridden(entry) {
                copies.extend(self.as_copy(change, &url_encoded_old, document, entry));
            }
        }
        copies
    }

    /// Records the new value of a copy, so that the next change of that entry starts from it.
    pub fn record_replacement(&mut self, file: TreePath, key: String, value: Value) {
        self.replacements.insert((file, key), value);
    }

    /// Returns `None` if `entry` does not hold a copy of the old value of `change`.
    fn as_copy(
        &self,
        change: &ValueChange,
        url_encoded_old: &Value,
        document: &Document,
        entry: &Entry,
    ) -> Option<ValueCopy> {
        let ValueChange { old, new, .. } = change;
        let value = match self.replacements.get(&(document.path.clone(), entry.key.clone())) {
            Some(replaced) => replaced.clone(),
            None => document.unexpanded_value(entry),
        };
        let contains = |pattern: &Value| value.expose().contains(pattern.expose());
        let replacement = if entry.key == change.key && value == *old {
            Some(new.clone())
        } else if change.is_secret && (contains(old) || contains(url_encoded_old)) {
            let (label, _) =
                self.classifier.effective_name(&entry.key, entry.label.as_ref(), value.expose());
            let name = if value == *old { label } else { &entry.key };
            let replaced = self.classifier.replace_secret(name, &value, old, new);
            if strength(old.expose().as_bytes()) == Strength::Distinct {
                replaced
            } else if replaced.is_some() {
                // A common word such as `postgres` may be the password of another server, so this
                // entry is reported, but never changed.
                None
            } else {
                // In development, one word is often the user, the password and the database name.
                // The word counts as a copy only where it is used as a secret.
                return None;
            }
        } else {
            return None;
        };
        let has_references = entry.template.as_literal().is_none();
        Some(ValueCopy {
            file: document.path.clone(),
            key: entry.key.clone(),
            replacement: if has_references { None } else { replacement },
        })
    }
}
