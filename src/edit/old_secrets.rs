//! Finds the secrets that one work tree has replaced in the files of another work tree, and works
//! out how to replace them there.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;

use crate::detect::is_placeholder;
use crate::error::Result;
use crate::format::{Document, EditOp, Entry};
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::{Classifier, Strength, strength, url_encoded};
use crate::store::State;
use crate::transaction::reason_to_redirect_secret;
use crate::value::{Value, too_large};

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
    fn is_distinct(&self) -> bool {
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

/// A place that holds an old secret.
pub struct Holder {
    /// `None` for a temporary override.
    pub file: Option<TreePath>,
    /// `None` for text that is not a key's value.
    pub key: Option<String>,
    /// The keys of the source that had the secrets.
    pub source_keys: BTreeSet<String>,
    /// `None` if the place cannot be changed automatically.
    pub edit: Option<EditOp>,
    /// The source has the same value in the same place, so the secret is still in use.
    pub is_same_in_source: bool,
}

pub struct OldSecretSearch<'a> {
    /// The files of the work tree that replaced the secrets.
    source: &'a State,
    secrets: &'a [OldSecret],
    /// Has two patterns for each secret: its text, and its URL encoding.
    searcher: AhoCorasick,
}

impl<'a> OldSecretSearch<'a> {
    pub fn new(source: &'a State, secrets: &'a [OldSecret]) -> Result<Self> {
        let patterns: Vec<_> =
            secrets.iter().flat_map(|it| [it.old.clone(), url_encoded(&it.old)]).collect();
        let searcher = AhoCorasick::new(patterns.iter().map(Value::expose))
            .map_err(|_| too_large("the old values are"))?;
        Ok(Self { source, secrets, searcher })
    }

    /// The places in `state`, the files of `tree`, that hold one of the secrets.
    pub fn holders(&self, tree: &Project, state: &State) -> Result<Vec<Holder>> {
        let mut holders = Vec::new();
        for file in state.files.keys() {
            let document = state.readable_document(file).ok();
            let mut in_values = BTreeMap::<usize, usize>::new();
            let mut found = Vec::new();
            if let Some(document) = &document {
                let is_effective = |it: &&Entry| !it.via_alias && !document.is_overridden(it);
                for entry in document.entries.iter().filter(is_effective) {
                    let counts = self.count(&document.unexpanded_value(entry));
                    found.extend(self.entry_holder(tree, document, entry, &counts));
                    for (index, count) in counts {
                        *in_values.entry(index).or_default() += count;
                    }
                }
            }
            // The new secret must not be written to a file that git could commit.
            if !found.is_empty() && reason_to_redirect_secret(tree, state, file)?.is_some() {
                found.iter_mut().for_each(|holder| holder.edit = None);
            }
            holders.extend(found);

            let text = document.map(|it| it.text.clone()).or_else(|| state.text(file));
            let mut counts = self.count(&text.unwrap_or_default());
            counts.retain(|index, count| *count > in_values.get(index).copied().unwrap_or(0));
            holders.extend(self.manual_holder(Some(file), None, &counts));
        }
        for (key, value) in &state.overrides {
            let counts = self.count(&value.clone().unwrap_or_default());
            holders.extend(self.manual_holder(None, Some(key), &counts));
        }
        Ok(holders)
    }

    /// How often each secret, by its index, is in `text`.
    fn count(&self, text: &Value) -> BTreeMap<usize, usize> {
        let mut counts = BTreeMap::new();
        for found in self.searcher.find_overlapping_iter(text.expose()) {
            let index = found.pattern().as_usize() / 2;
            // A new secret can be the old secret with more text.
            let new = self.secrets[index].new.as_ref().map(Value::expose);
            let old = &text.expose()[found.range()];
            if !new.is_some_and(|new| new.contains(old) && text.expose().contains(new)) {
                *counts.entry(index).or_default() += 1;
            }
        }
        counts
    }

    fn manual_holder(
        &self,
        file: Option<&TreePath>,
        key: Option<&String>,
        counts: &BTreeMap<usize, usize>,
    ) -> Option<Holder> {
        let secrets = counts.keys().map(|index| &self.secrets[*index]);
        let source_keys: BTreeSet<_> = secrets
            .filter(|it| it.extent != Extent::Enclosing)
            .filter(|it| it.is_distinct() || key == Some(&it.key))
            .map(|it| it.key.clone())
            .collect();
        (!source_keys.is_empty()).then(|| Holder {
            file: file.cloned(),
            key: key.cloned(),
            source_keys,
            edit: None,
            is_same_in_source: false,
        })
    }

    fn entry_holder(
        &self,
        tree: &Project,
        document: &Document,
        entry: &Entry,
        counts: &BTreeMap<usize, usize>,
    ) -> Option<Holder> {
        let (file, key) = (&document.path, &entry.key);
        let original = document.unexpanded_value(entry);
        let mut secrets: Vec<_> = counts.keys().map(|index| &self.secrets[*index]).collect();
        secrets.retain(|secret| match secret.extent {
            // A local URL keeps its own host and database, and only gets the new password.
            Extent::Enclosing => original == secret.old && !tree.config.is_local(key),
            _ => {
                secret.is_distinct()
                    || (secret.key == *key && original == secret.old)
                    || replace_as_secret(tree, entry, &original, secret, &secret.old).is_some()
            }
        });
        let distance = |it: &OldSecret| (it.key != *key, it.file != *file);
        secrets.sort_by_key(|it| (Reverse(it.old.expose().len()), distance(it)));

        let is_literal = entry.template.as_literal().is_some();
        let mut value = if is_literal { original.clone() } else { document.raw_value(key)? };
        let mut is_complete = true;
        let mut source_keys = BTreeSet::new();
        let mut handled = Vec::<&Value>::new();
        for secret in &secrets {
            if handled.iter().any(|old| old.expose().contains(secret.old.expose())) {
                continue;
            }
            handled.push(&secret.old);
            source_keys.insert(secret.key.clone());
            // Two environments may have had one secret, and have different secrets now.
            let is_ambiguous = secrets.iter().any(|other| {
                other.old == secret.old
                    && other.new != secret.new
                    && distance(other) == distance(secret)
            });
            match replaced(tree, entry, &value, secret).filter(|_| !is_ambiguous) {
                Some(new) => value = new,
                None => is_complete = false,
            }
        }
        if source_keys.is_empty() {
            return None;
        }
        let is_same_in_source = value_in(self.source, file, key) == Some(original);
        let edit = if is_literal { EditOp::Literal(value) } else { EditOp::Raw(value) };
        Some(Holder {
            file: Some(file.clone()),
            key: Some(key.clone()),
            source_keys,
            edit: (is_complete && !is_same_in_source).then_some(edit),
            is_same_in_source,
        })
    }
}

/// `value` with the new secret. For an entry with references, `value` is its raw text.
fn replaced(tree: &Project, entry: &Entry, value: &Value, secret: &OldSecret) -> Option<Value> {
    let new = secret.new.as_ref()?;
    // A common word under another key may be the password of another server.
    if !secret.is_distinct() && secret.key != entry.key {
        return None;
    }
    if entry.template.as_literal().is_some() {
        if *value == secret.old {
            return Some(new.clone());
        }
        if let Some(replaced) = replace_as_secret(tree, entry, value, secret, new)
            && !(secret.is_distinct() && replaced.expose().contains(secret.old.expose()))
        {
            return Some(replaced);
        }
    }
    // The escaping of the text around the secret is not known, so the new secret must need none.
    let needs_no_escaping = url_encoded(new) == *new;
    let old = [secret.old.clone(), url_encoded(&secret.old)];
    let old = old.iter().map(Value::expose).find(|old| value.expose().contains(old))?;
    (secret.is_distinct() && needs_no_escaping)
        .then(|| Value::new(value.expose().replace(old, new.expose())))
}

/// `None` if `value` uses the old text neither as its secret nor as a URL's password.
fn replace_as_secret(
    tree: &Project,
    entry: &Entry,
    value: &Value,
    secret: &OldSecret,
    new: &Value,
) -> Option<Value> {
    tree.classifier.replace_secret(&entry.key, value, &secret.old, new)
}
