//! One secret that a key no longer has, and what has replaced it.

use std::collections::BTreeSet;

use crate::detect::is_placeholder;
use crate::fs::TreePath;
use crate::secret::{Classifier, Strength, strength};
use crate::store::State;
use crate::value::Value;

/// A secret that `key` had in `file`, and no longer has.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OldSecret {
    pub key: String,
    pub file: TreePath,
    pub old: Value,
    /// `None` if it is not clear what replaces the secret.
    pub new: Option<Value>,
    pub extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The value is the secret.
    Whole,
    /// The value has a secret inside. Only an equal value is a copy of it.
    Enclosing,
    /// The secret inside a value, such as a URL's password.
    Part,
}

impl OldSecret {
    /// The secrets that go when `key` changes from `old` to `new`. A URL that keeps its password
    /// gives none.
    pub fn between(
        classifier: &Classifier,
        (file, key): (&TreePath, &str),
        old: &Value,
        new: Option<&Value>,
    ) -> Vec<Self> {
        if old.expose().is_empty() || Some(old) == new || classifier.secrets_in(key, old).is_empty()
        {
            return Vec::new();
        }
        let secret = |old: &Value, new: Option<&Value>, extent| Self {
            key: key.to_owned(),
            file: file.clone(),
            old: old.clone(),
            new: new.cloned(),
            extent,
        };
        let old_parts = secret_parts(classifier, key, old);
        if old_parts.is_empty() {
            return vec![secret(old, new, Extent::Whole)];
        }
        let new_parts = new.map(|new| secret_parts(classifier, key, new)).unwrap_or_default();
        let gone = Vec::from_iter(old_parts.difference(&new_parts));
        let added = Vec::from_iter(new_parts.difference(&old_parts));
        let new_part = if gone.len() == 1 && added.len() == 1 { Some(added[0]) } else { None };
        let whole = (!gone.is_empty()).then(|| secret(old, new, Extent::Enclosing));
        gone.into_iter().map(|part| secret(part, new_part, Extent::Part)).chain(whole).collect()
    }

    /// A word such as `postgres` is also a user's or a database's name, and a text such as
    /// `your-key-here` stands for a different secret under each key.
    pub(super) fn is_distinct(&self) -> bool {
        strength(self.old.expose().as_bytes()) == Strength::Distinct && !is_placeholder(&self.old)
    }
}

/// The secrets inside `value`, without `value` itself.
pub fn secret_parts(classifier: &Classifier, key: &str, value: &Value) -> BTreeSet<Value> {
    classifier.secrets_in(key, value).into_iter().filter(|part| part != value).collect()
}

/// The value of `key` in `file`, unless it is empty or only a reference.
pub fn value_in(state: &State, file: &TreePath, key: &str) -> Option<Value> {
    let document = state.readable_document(file).ok()?;
    let entry = document.get(key).filter(|entry| !entry.template.is_only_reference())?;
    Some(document.unexpanded_value(entry)).filter(|value| !value.expose().is_empty())
}
