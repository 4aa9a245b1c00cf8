//! Removes the old values of one key from a stored copy of the config, in memory.
//!
//! An old value is replaced by the value that the key has in the current file. If there is no
//! such value, the key is removed. A later restore brings back neither the leak nor a placeholder.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::unparsed_values::{PLACEHOLDER, unparsed_values};
use super::value_history::ValueHistory;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::Result;
use crate::format::{Document, EditOp, EncryptionTool, Type, decode};
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::{Strength, strength, url_encoded};
use crate::store::{Archive, Overrides, State};
use crate::value::{Content, Value};

/// Each `scrub_` method returns whether it changed anything.
#[derive(Clone)]
pub struct Scrubber<'a> {
    key: &'a str,
    old_values: BTreeSet<Value>,
    /// The secret parts of the old values that are distinctive enough to search for everywhere,
    /// also under other keys and in comments.
    fragments: BTreeSet<Value>,
    /// The current files. They provide the replacement values.
    current_files: BTreeMap<TreePath, Rc<Document>>,
}

impl<'a> Scrubber<'a> {
    /// Builds a scrubber for the values in `history` that are no longer in use. Tells the user if
    /// there is no such value, or if a current file still contains one.
    pub fn new(project: &Project, key: &'a str, history: &ValueHistory, current: &State) -> Self {
        let old_values = &history.all - &history.in_use;
        if old_values.is_empty() {
            project.notes.hint(HistoryHint::SetNewValueBeforePurge { key: key.to_owned() });
        }
        let is_safe_to_search_for = |part: &Value| {
            strength(part.expose().as_bytes()) == Strength::Distinct
                && history.in_use.iter().all(|value| !value.expose().contains(part.expose()))
        };
        let fragments = old_values
            .iter()
            .flat_map(|value| project.classifier.secrets_in(key, value))
            .filter(is_safe_to_search_for)
            .flat_map(|part| [url_encoded(&part), part])
            .collect();
        let current_files =
            current.documents().map(|document| (document.path.clone(), document)).collect();
        let scrubber = Self { key, old_values, fragments, current_files };

        let files: Vec<_> = scrubber
            .current_files
            .values()
            .filter(|document| scrubber.contains_fragment(&document.text))
            .map(|document| document.path.to_string())
            .collect();
        if !files.is_empty() {
            project.notes.note(HistoryNote::OldValueStillInFiles { key: key.to_owned(), files });
        }
        scrubber
    }

    /// Returns a scrubber that removes old values, and never inserts a current value.
    pub fn without_replacements(&self) -> Self {
        Self { current_files: BTreeMap::new(), ..self.clone() }
    }

    pub fn old_value_count(&self) -> usize {
        self.old_values.len()
    }

    fn contains_fragment(&self, text: &Value) -> bool {
        self.fragments.iter().any(|fragment| text.expose().contains(fragment.expose()))
    }

    fn is_leaked(&self, key: &str, value: &Value) -> bool {
        (key == self.key && self.old_values.contains(value)) || self.contains_fragment(value)
    }

    pub fn scrub_archive(&self, archive: &mut Archive) -> Result<bool> {
        let mut changed = false;
        for variables in archive.services.values_mut() {
            changed |= self.scrub_variables(variables);
        }
        changed |= self.scrub_state(&mut archive.state)?;
        Ok(changed)
    }

    pub fn scrub_state(&self, state: &mut State) -> Result<bool> {
        let mut changed = self.scrub_variables(&mut state.overrides);
        for (path, file) in &mut state.files {
            if let Some(content) = self.scrubbed_file(path, &file.content)? {
                file.content = content;
                changed = true;
            }
        }
        Ok(changed)
    }

    fn scrub_variables(&self, variables: &mut Overrides) -> bool {
        let count_before = variables.len();
        variables
            .retain(|key, value| value.as_ref().is_none_or(|value| !self.is_leaked(key, value)));
        variables.len() < count_before
    }

    /// Returns `content` without the old values, or `None` if it stays the same.
    pub fn scrubbed_file(&self, path: &TreePath, content: &Content) -> Result<Option<Content>> {
        let mut scrubbed = content.clone();
        let mut edited = None;
        if let Ok(document) = Document::parse(path, content) {
            // Any edit would break the MAC, and sops could no longer decrypt this copy.
            if document.encrypted_by() == Some(EncryptionTool::Sops) {
                return Ok(None);
            }
            scrubbed = edited.insert(self.replace_leaked_entries(path, &document)?).content()?;
        }
        // Any remaining old values are in comments, or in a file that cannot be parsed.
        if let Some((mut text, encoding)) = decode(scrubbed.expose()) {
            for found in unparsed_values(self.key, path, &text, edited.as_ref()).into_iter().rev() {
                if self.old_values.contains(&Value::new(&text[found.range.clone()])) {
                    text.replace_range(found.range, PLACEHOLDER);
                }
            }
            for fragment in &self.fragments {
                text = text.replace(fragment.expose(), PLACEHOLDER);
            }
            scrubbed = encoding.encode(&text).map_or(scrubbed, Content::new);
        }
        if scrubbed == *content {
            return Ok(None);
        }
        Ok(Some(scrubbed))
    }

    fn replace_leaked_entries(&self, path: &TreePath, original: &Document) -> Result<Document> {
        let leaked_keys: BTreeSet<_> = original
            .entries
            .iter()
            .filter(|entry| {
                !entry.via_alias && self.is_leaked(&entry.key, &original.unexpanded_value(entry))
            })
            .map(|entry| entry.key.as_str())
            .collect();
        let mut document = original.clone();
        for key in leaked_keys {
            // The only way to remove an earlier duplicate of a key is to remove all its entries.
            if original.entries.iter().filter(|entry| entry.key == key).count() > 1 {
                document = document.edit(key, &EditOp::Unset)?;
            }
            document = document.edit(key, &self.replacement(path, original, key))?;
        }
        Ok(document)
    }

    /// Returns the edit that replaces the leaked entries of `key` in the stored file `original`.
    fn replacement(&self, path: &TreePath, original: &Document, key: &str) -> EditOp {
        let safe_value_in = |document: &Document| {
            let entry = document.get(key)?;
            if self.is_leaked(key, &document.unexpanded_value(entry)) {
                return None;
            }
            document.raw_value(key)
        };
        // The stored file has a safe value itself if only an overridden duplicate was leaked.
        match safe_value_in(original).or_else(|| safe_value_in(self.current_files.get(path)?)) {
            Some(raw_value) => EditOp::Raw(raw_value),
            // A standalone file keeps the key, because other keys may rely on its position or
            // its YAML anchor.
            None if original.format().is_standalone_config() => {
                EditOp::Typed(Type::String, Value::default())
            }
            None => EditOp::Unset,
        }
    }
}
