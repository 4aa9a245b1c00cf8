//! Lists the differences between two states, key by key.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::display::comma_list;
use crate::format::Document;
use crate::fs::TreePath;
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, AuditItem, State};
use crate::value::Value;

// One changed variable or file, with redacted values. A doc comment would enter the JSON schema.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Change {
    #[serde(flatten)]
    pub item: AuditItem,
    pub previous: Option<Redacted>,
    pub current: Option<Redacted>,
    pub restart_required: bool,
}

impl Change {
    /// Builds a change to `item` that shows no values.
    pub fn from_item(item: AuditItem) -> Self {
        Self { item, previous: None, current: None, restart_required: false }
    }

    /// Builds a change whose action (added, removed or changed) follows from which of the two
    /// values exist. Without a `file` and a `variable`, the change is a switch of environment.
    pub fn between(
        file: Option<&TreePath>,
        variable: Option<&str>,
        previous: Option<Redacted>,
        current: Option<Redacted>,
    ) -> Self {
        let action = action(previous.is_some(), current.is_some());
        let item = AuditItem { file: file.cloned(), variable: variable.map(Into::into), action };
        Self { previous, current, ..Self::from_item(item) }
    }
}

fn action(existed_before: bool, exists_after: bool) -> Action {
    match (existed_before, exists_after) {
        (false, true) => Action::Added,
        (true, false) => Action::Removed,
        _ => Action::Changed,
    }
}

/// Returns the file, variable and action of each change. The audit log stores only these.
pub fn without_values(changes: &[Change]) -> Vec<AuditItem> {
    changes.iter().map(|change| change.item.clone()).collect()
}

/// Names each changed variable once. A change without a variable is named by its file.
pub fn changed_names<'a>(items: impl IntoIterator<Item = &'a AuditItem>) -> String {
    let name = |item: &'a AuditItem| {
        let file = item.file.as_ref().map(TreePath::as_str);
        item.variable.as_deref().or(file).unwrap_or("the environment")
    };
    let mut seen = BTreeSet::new();
    comma_list(items.into_iter().map(name).filter(|name| seen.insert(*name)))
}

/// Lists the changes to the files, to the temporary overrides and to the selected environment.
pub fn list_changes(before: &State, after: &State, redactor: &Redactor) -> Vec<Change> {
    let mut changes = Vec::new();
    for path in before.differing_files(after) {
        let key_changes = match (before.document(&path), after.document(&path)) {
            (Ok(old), Ok(new)) if can_compare_keys(&old, &new) => key_changes(&old, &new, redactor),
            _ => Vec::new(),
        };
        // If only comments differ, or the keys cannot be read, the whole file is one change.
        if key_changes.is_empty() {
            let action = action(before.content(&path).is_some(), after.content(&path).is_some());
            let item = AuditItem { file: Some(path), variable: None, action };
            changes.push(Change::from_item(item));
        }
        changes.extend(key_changes);
    }
    changes.extend(override_changes(before, after, redactor));
    if before.environment != after.environment {
        let name = |state: &State| Some(redactor.text(&Value::new(state.environment.as_ref()?)));
        changes.push(Change::between(None, None, name(before), name(after)));
    }
    changes
}

/// If only one of two versions can be decrypted, it is not known which of their values differ.
fn can_compare_keys(old: &Document, new: &Document) -> bool {
    old.entries.is_empty()
        || new.entries.is_empty()
        || old.decryption_error.is_some() == new.decryption_error.is_some()
}

fn key_changes(old: &Document, new: &Document, redactor: &Redactor) -> Vec<Change> {
    let mut changes = Vec::new();
    for (key, [old_entry, new_entry]) in old.differing_entries(new) {
        let shown = |document: &Document, entry| match document.conflict_error_for(key) {
            Some(_) => redactor.text(&Value::new("(in conflict)")),
            None => redactor.raw_value(document, entry),
        };
        let previous = old_entry.map(|entry| shown(old, entry));
        let current = new_entry.map(|entry| shown(new, entry));
        let key = redactor.stored_key(new, key);
        changes.push(Change::between(Some(&new.path), Some(&key), previous, current));
    }
    changes
}

/// Lists the changes to the temporary overrides.
pub fn override_changes(before: &State, after: &State, redactor: &Redactor) -> Vec<Change> {
    let keys: BTreeSet<_> = before.overrides.keys().chain(after.overrides.keys()).collect();
    let mut changes = Vec::new();
    for key in keys {
        if before.overrides.get(key) == after.overrides.get(key) {
            continue;
        }
        let value = |state: &State| Some(redactor.value(key, state.overrides.get(key)?.as_ref()?));
        // An override that unsets a variable has no value, so the values do not give the action.
        let action = action(before.overrides.contains_key(key), after.overrides.contains_key(key));
        let item = AuditItem { file: None, variable: Some(key.clone()), action };
        changes.push(Change {
            previous: value(before),
            current: value(after),
            ..Change::from_item(item)
        });
    }
    changes
}
