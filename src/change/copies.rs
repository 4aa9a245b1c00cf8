//! The other places that hold a value which is being replaced.

use std::rc::Rc;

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
        let (is_secret, encoded) = (self.is_of_secret(), url_encoded(self.old));
        let in_document = |document: Rc<Document>| {
            let others = document
                .entries
                .iter()
                .filter(|e| !e.borrowed && (document.path != *self.file || e.key != self.key));
            let counts = |entry: &Entry| {
                document.is_nested()
                    || document.get(&entry.key).is_some_and(|last| last.line == entry.line)
            };
            others
                .filter_map(|entry| {
                    self.copy(&document, entry, is_secret, &encoded).filter(|_| counts(entry))
                })
                .collect::<Vec<_>>()
        };
        state.documents().flat_map(in_document).collect()
    }

    fn copy(
        &self,
        document: &Document,
        entry: &Entry,
        is_secret: bool,
        encoded: &Value,
    ) -> Option<Copy> {
        let value = document.written(entry);
        let distinct = strength(self.old.expose().as_bytes()) == Strength::Distinct;
        let holds = |form: &Value| value.expose().contains(form.expose());
        let replacement = if entry.key == self.key && value == *self.old {
            Some(self.new.clone())
        } else if is_secret && (holds(self.old) || holds(encoded)) {
            // In development one word is often the user, the password and the database. Only where
            // it stands as a secret is it a copy, and `postgres` may be another server's password.
            let (name, _) =
                self.classifier.naming(&entry.key, entry.label.as_ref(), value.expose());
            let name = if value == *self.old { name } else { &entry.key };
            match self.classifier.replace_secret(name, &value, self.old, self.new) {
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
