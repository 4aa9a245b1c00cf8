//! The other places that hold a value which is being replaced.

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
pub struct Rotation {
    pub file: TreePath,
    pub key: String,
    pub old: Value,
    pub new: Value,
    /// Whether the old value is or holds a secret.
    pub is_secret: bool,
}

pub struct Copy {
    pub file: TreePath,
    pub key: String,
    /// What it should become, where it surely is the same thing and not just the same word.
    pub replacement: Option<Value>,
}

/// The position of a document, and of an entry in that document.
type Position = (usize, usize);

/// Finds the copies of all the old values of one request, with a single pass over the files.
pub struct CopyFinder<'a> {
    classifier: &'a Classifier,
    documents: Vec<Rc<Document>>,
    /// The entries of the keys that the request names.
    by_key: HashMap<&'a str, Vec<Position>>,
    /// The entries of other keys that contain an old secret, by that secret or its URL encoding.
    by_secret: HashMap<Value, Vec<Position>>,
    /// The copies that have been given a new value. Two secrets can lie in the same URL.
    replaced: HashMap<(TreePath, String), Value>,
}

impl<'a> CopyFinder<'a> {
    /// The request has a value of its own for each of `named_keys`, so an entry with such a key
    /// never counts as a copy of another key's value.
    pub fn new(
        classifier: &'a Classifier,
        state: &State,
        rotations: &[Rotation],
        named_keys: &HashSet<&'a str>,
    ) -> Result<Self> {
        let secrets = rotations.iter().filter(|rotation| rotation.is_secret);
        let forms: BTreeSet<_> = secrets
            .flat_map(|rotation| [rotation.old.clone(), url_encoded(&rotation.old)])
            .collect();
        let forms = Vec::from_iter(forms);
        let searcher = AhoCorasick::new(forms.iter().map(Value::expose))
            .map_err(|_| too_large("the old values are"))?;

        let documents: Vec<_> = state.documents().collect();
        let mut by_key = HashMap::<_, Vec<_>>::new();
        let mut holders = vec![Vec::new(); forms.len()];
        for (document_at, document) in documents.iter().enumerate() {
            for (entry_at, entry) in document.entries.iter().enumerate() {
                let position = (document_at, entry_at);
                if let Some(key) = named_keys.get(entry.key.as_str()) {
                    by_key.entry(*key).or_default().push(position);
                    continue;
                }
                for found in searcher.find_overlapping_iter(document.written(entry).expose()) {
                    let holders = &mut holders[found.pattern().as_usize()];
                    if holders.last() != Some(&position) {
                        holders.push(position);
                    }
                }
            }
        }
        let by_secret = forms.into_iter().zip(holders).collect();
        Ok(Self { classifier, documents, by_key, by_secret, replaced: HashMap::new() })
    }

    /// In the order of the files and their entries.
    pub fn copies(&self, rotation: &Rotation) -> Vec<Copy> {
        let encoded = url_encoded(&rotation.old);
        let holders = [&rotation.old, &encoded].map(|form| self.by_secret.get(form));
        let candidates = holders.into_iter().chain([self.by_key.get(rotation.key.as_str())]);
        let candidates: BTreeSet<_> = candidates.flatten().flatten().collect();
        let copy = |&(document_at, entry_at): &Position| {
            let document = &self.documents[document_at];
            let entry = &document.entries[entry_at];
            let is_original = document.path == rotation.file && entry.key == rotation.key;
            let is_hidden = || document.get(&entry.key).is_some_and(|last| last.line != entry.line);
            if entry.borrowed || is_original || !document.is_nested() && is_hidden() {
                return None;
            }
            self.copy(rotation, &encoded, document, entry)
        };
        candidates.into_iter().filter_map(copy).collect()
    }

    /// Records that a copy gets this value, so that the next rotation starts from it.
    pub fn replace(&mut self, file: TreePath, key: String, value: Value) {
        self.replaced.insert((file, key), value);
    }

    fn copy(
        &self,
        rotation: &Rotation,
        encoded: &Value,
        document: &Document,
        entry: &Entry,
    ) -> Option<Copy> {
        let Rotation { old, new, .. } = rotation;
        let place = (document.path.clone(), entry.key.clone());
        let value = self.replaced.get(&place).cloned().unwrap_or_else(|| document.written(entry));
        let distinct = strength(old.expose().as_bytes()) == Strength::Distinct;
        let holds = |form: &Value| value.expose().contains(form.expose());
        let replacement = if entry.key == rotation.key && value == *old {
            Some(new.clone())
        } else if rotation.is_secret && (holds(old) || holds(encoded)) {
            // In development one word is often the user, the password and the database. Only where
            // it stands as a secret is it a copy, and `postgres` may be another server's password.
            let (name, _) =
                self.classifier.naming(&entry.key, entry.label.as_ref(), value.expose());
            let name = if value == *old { name } else { &entry.key };
            match self.classifier.replace_secret(name, &value, old, new) {
                None if !distinct => return None,
                replaced => replaced.filter(|_| distinct),
            }
        } else {
            return None;
        };
        let replacement = replacement.filter(|_| entry.template.as_literal().is_some());
        Some(Copy { file: place.0, key: place.1, replacement })
    }
}
