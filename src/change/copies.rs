//! The other places that hold a value which is being replaced.

use crate::format::{Document, Entry};
use crate::fs::TreePath;
use crate::secret::{Classifier, Strength, strength, url_encoded};
use crate::store::State;
use crate::value::Value;

/// One key's change of value, in one file.
pub struct Rotation<'a> {
    pub classifier: &'a Classifier,
    pub file: &'a TreePath,
    pub key: &'a str,
    pub old: &'a Value,
    pub new: &'a Value,
}

pub struct Copy {
    pub file: TreePath,
    pub key: String,
    /// What it should become, where it surely is the same thing and not just the same word.
    pub replacement: Option<Value>,
}

impl Rotation<'_> {
    pub fn is_of_secret(&self) -> bool {
        !self.classifier.secrets_in(self.key, self.old).is_empty()
    }

    pub fn copies(&self, state: &State) -> Vec<Copy> {
        let is_secret = self.is_of_secret();
        let in_document = |document: Document| {
            let others = document
                .by_key()
                .into_values()
                .filter(|e| document.path != *self.file || e.key != self.key);
            others.filter_map(|entry| self.copy(&document, entry, is_secret)).collect::<Vec<_>>()
        };
        state.documents().flat_map(in_document).collect()
    }

    fn copy(&self, document: &Document, entry: &Entry, is_secret: bool) -> Option<Copy> {
        let value = document.written(entry);
        let distinct = strength(self.old.expose().as_bytes()) == Strength::Distinct;
        let holds = |form: &Value| value.expose().contains(form.expose());
        let replacement = if entry.key == self.key && value == *self.old {
            Some(self.new.clone())
        } else if is_secret && (holds(self.old) || holds(&url_encoded(self.old))) {
            // In development one word is often the user, the password and the database. Only where
            // it stands as a secret is it a copy, and `postgres` may be another server's password.
            match self.classifier.replace_secret(&entry.key, &value, self.old, self.new) {
                None if !distinct => return None,
                replaced => replaced.filter(|_| distinct),
            }
        } else {
            return None;
        };
        let replacement = replacement.filter(|_| entry.template.as_literal().is_some());
        Some(Copy { file: document.path.clone(), key: entry.key.clone(), replacement })
    }
}
