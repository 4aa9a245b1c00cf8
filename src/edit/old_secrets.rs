//! Finds the secrets that one work tree has replaced in the files of another work tree, and works
//! out how to replace them there.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;

use super::old_secret::{Extent, OldSecret, value_in};
use super::secret_sources::TreeFiles;
use super::stage::staged_state_ignoring_errors;
use crate::error::Result;
use crate::format::{Document, EditOp, Entry};
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::url_encoded;
use crate::transaction::reason_to_redirect_secret;
use crate::value::{Value, too_large};

/// A place that holds an old secret.
pub struct Holder {
    /// `None` for a temporary override.
    pub file: Option<TreePath>,
    /// `None` for text that is not a key's value.
    pub key: Option<String>,
    /// The keys of the source that had the secrets.
    pub source_keys: BTreeSet<String>,
    /// The old secrets in this place.
    pub secrets: BTreeSet<Value>,
    /// Those of `secrets` that a purge of `key` also removes from all other keys and from comments.
    pub purged_everywhere: BTreeSet<Value>,
    /// `None` if the place cannot be changed automatically.
    pub edit: Option<EditOp>,
    /// The source has the same value in the same place, and uses it no less than the target does.
    pub is_same_in_source: bool,
    /// The secret is in a staged edit of `file`.
    pub is_staged: bool,
}

pub struct OldSecretSearch<'a> {
    /// The files of the work tree that replaced the secrets.
    source: &'a TreeFiles<'a>,
    secrets: &'a [OldSecret],
    /// Has two patterns for each secret: its text, and its URL encoding.
    searcher: AhoCorasick,
}

impl<'a> OldSecretSearch<'a> {
    pub fn new(source: &'a TreeFiles<'a>, secrets: &'a [OldSecret]) -> Result<Self> {
        let patterns: Vec<_> =
            secrets.iter().flat_map(|it| [it.old.clone(), url_encoded(&it.old)]).collect();
        let searcher = AhoCorasick::new(patterns.iter().map(Value::expose))
            .map_err(|_| too_large("the old values are"))?;
        Ok(Self { source, secrets, searcher })
    }

    /// The places in `target` that hold one of the secrets.
    pub fn holders(&self, target: &TreeFiles) -> Result<Vec<Holder>> {
        let (tree, state) = (target.project, target.state);
        let mut holders = Vec::new();
        for file in state.files.keys() {
            let document = state.readable_document(file).ok();
            let mut in_values = BTreeMap::<usize, usize>::new();
            let mut found = Vec::new();
            if let Some(document) = &document {
                let is_effective = |it: &&Entry| !it.via_alias && !document.is_overridden(it);
                for entry in document.entries.iter().filter(is_effective) {
                    let counts = self.count(&document.unexpanded_value(entry));
                    found.extend(self.entry_holder(target, document, entry, &counts));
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
        let staged = tree.store.staged_edits()?;
        let pending = staged_state_ignoring_errors(tree, state, &staged)?;
        for edit in &staged {
            let (file, key) = (Some(&edit.file), Some(&edit.key).filter(|_| !edit.is_whole_file()));
            // A new edit of a key replaces its staged edit.
            let is_replaced = |it: &Holder| {
                it.edit.is_some() && it.file.as_ref() == file && it.key.as_ref() == key
            };
            if holders.iter().any(is_replaced) {
                continue;
            }
            let text = match key {
                Some(key) => value_in(&pending, &edit.file, key),
                None => pending.readable_document(&edit.file).ok().map(|it| it.text.clone()),
            };
            let holder = self.manual_holder(file, key, &self.count(&text.unwrap_or_default()));
            holders.extend(holder.map(|holder| Holder { is_staged: true, ..holder }));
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
        let (source_keys, secrets): (BTreeSet<_>, _) = secrets
            .filter(|it| it.extent != Extent::Enclosing)
            .filter(|it| it.is_distinct() || key == Some(&it.key))
            .map(|it| (it.key.clone(), it.old.clone()))
            .unzip();
        (!source_keys.is_empty()).then(|| Holder {
            file: file.cloned(),
            key: key.cloned(),
            source_keys,
            secrets,
            purged_everywhere: BTreeSet::new(),
            edit: None,
            is_same_in_source: false,
            is_staged: false,
        })
    }

    fn entry_holder(
        &self,
        target: &TreeFiles,
        document: &Document,
        entry: &Entry,
        counts: &BTreeMap<usize, usize>,
    ) -> Option<Holder> {
        if counts.is_empty() {
            return None;
        }
        let (tree, file, key) = (target.project, &document.path, &entry.key);
        let environment = target.environment_of(file);
        let is_foreign = |it: &OldSecret| self.source.environment_of(&it.file) != environment;
        let original = document.unexpanded_value(entry);
        let mut secrets: Vec<_> = counts.keys().map(|index| &self.secrets[*index]).collect();
        secrets.retain(|secret| match secret.extent {
            // A local URL keeps its own host and database, and only gets the new password.
            Extent::Enclosing => {
                original == secret.old && !tree.config.is_local(key) && !is_foreign(secret)
            }
            _ => {
                secret.is_distinct()
                    || (secret.key == *key && original == secret.old)
                    || replace_as_secret(tree, entry, &original, secret, &secret.old).is_some()
            }
        });
        let distance = |it: &OldSecret| (is_foreign(it), it.key != *key, it.file != *file);
        secrets.sort_by_key(|it| (is_foreign(it), Reverse(it.old.expose().len()), distance(it)));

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
            // The new secret of one environment must never reach a file of another.
            match replaced(tree, entry, &value, secret)
                .filter(|_| !is_ambiguous && !is_foreign(secret))
            {
                Some(new) => value = new,
                None => is_complete = false,
            }
        }
        if source_keys.is_empty() {
            return None;
        }
        let masked = tree.classifier.secrets_in(key, &original);
        let purged = secrets.iter().filter(|it| it.is_distinct() && masked.contains(&it.old));
        let is_same_in_source = value_in(self.source.state, file, key) == Some(original)
            && (target.is_hidden(file, key) || !self.source.is_hidden(file, key));
        let edit = if is_literal { EditOp::Literal(value) } else { EditOp::Raw(value) };
        Some(Holder {
            file: Some(file.clone()),
            key: Some(key.clone()),
            source_keys,
            secrets: secrets.iter().map(|secret| secret.old.clone()).collect(),
            purged_everywhere: purged.map(|secret| secret.old.clone()).collect(),
            edit: (is_complete && !is_same_in_source).then_some(edit),
            is_same_in_source,
            is_staged: false,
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
