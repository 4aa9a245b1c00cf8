//! Describes a culprit: its redacted values, its last change, and how to revert it.

use super::outcome::{Culprit, Revert};
use crate::error::Result;
use crate::format::is_within;
use crate::fs::TreePath;
use crate::history::blame::{BlameTarget, LastChange, last_changes};
use crate::history::differences::{Difference, Differences};
use crate::history::earlier_config::EarlierConfig;
use crate::project::Project;
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, AuditEntry, AuditItem, State};
use crate::value::Value;

pub struct CulpritDescriber<'a> {
    pub project: &'a Project,
    pub good: &'a EarlierConfig,
    pub differences: &'a Differences<'a>,
    pub redactor: &'a Redactor,
}

impl CulpritDescriber<'_> {
    pub fn describe(&self, difference: &Difference, confirmed: bool) -> Result<Culprit> {
        let item = self.audit_item(difference);
        Ok(Culprit {
            previous: self.value(self.differences.earlier, difference),
            current: self.value(self.differences.current, difference),
            confirmed,
            last_change: self.last_change(difference, &item)?,
            revert: self.revert(difference),
            item,
        })
    }

    pub fn audit_item(&self, difference: &Difference) -> AuditItem {
        let exists = |state: &State| match difference {
            Difference::Key { file, key } => state.document(file).is_ok_and(|found| found.has(key)),
            Difference::File(file) => state.content(file).is_some(),
            Difference::Override(name) => state.overrides.contains_key(name),
            Difference::Environment => true,
        };
        let action = match (exists(self.differences.earlier), exists(self.differences.current)) {
            (false, _) => Action::Added,
            (_, false) => Action::Removed,
            _ => Action::Changed,
        };
        let variable = difference.variable(self.redactor);
        AuditItem { file: difference.file().cloned(), variable, action }
    }

    fn value(&self, state: &State, difference: &Difference) -> Option<Redacted> {
        let redactor = self.redactor;
        match difference {
            Difference::Key { file, key } => {
                let document = state.document(file).ok().filter(|document| document.has(key))?;
                if let Some(entry) = document.get(key) {
                    return Some(redactor.raw_value(&document, entry));
                }
                let mask = || redactor.prefix_and_mask(&Value::default());
                Some(redactor.subtree_without_secrets(&document, key).unwrap_or_else(mask))
            }
            Difference::File(_) => None,
            Difference::Override(name) => {
                Some(redactor.value(name, state.overrides.get(name)?.as_ref()?))
            }
            Difference::Environment => {
                Some(redactor.text(&Value::new(self.project.environment(None, state))))
            }
        }
    }

    fn last_change(&self, difference: &Difference, item: &AuditItem) -> Result<LastChange> {
        let targets = match difference {
            Difference::Key { file, key } => self.blame_targets(file, key)?,
            Difference::Override(name) => {
                vec![BlameTarget { file: None, variable: name.clone(), line: None }]
            }
            Difference::File(_) | Difference::Environment => return self.last_entry(item),
        };
        let changes = last_changes(self.project, &targets)?;
        Ok(changes.into_iter().max_by_key(|change| change.timestamp).unwrap_or_default())
    }

    /// The log names the single values of a list or a map, and not the list or the map itself.
    fn blame_targets(&self, file: &TreePath, key: &str) -> Result<Vec<BlameTarget>> {
        let old = self.differences.earlier.document(file)?;
        let new = self.differences.current.document(file)?;
        let mut targets = Vec::new();
        for (name, [_, entry]) in old.differing_entries(&new) {
            if name == key || (new.format().has_key_paths() && is_within(name, key)) {
                targets.push(BlameTarget {
                    file: Some(file.clone()),
                    variable: self.redactor.stored_key(&new, name),
                    line: entry.map(|entry| entry.line),
                });
            }
        }
        Ok(targets)
    }

    /// The last change to a whole file, or the last switch of the environment.
    fn last_entry(&self, item: &AuditItem) -> Result<LastChange> {
        let worktree = self.project.store.worktree_id();
        let is_same = |other: &AuditItem| {
            other.file == item.file && (item.file.is_some() || other.variable.is_none())
        };
        let is_wanted = |entry: &AuditEntry| {
            entry.worktree == worktree
                && entry.changed_config()
                && entry.changes.iter().any(is_same)
        };
        let entries = self.project.store.newest_audit_entries(worktree, 1, is_wanted)?;
        let change = |entry| LastChange::from_entry(entry, item.file.as_ref());
        Ok(entries.first().map(change).unwrap_or_default())
    }

    fn revert(&self, difference: &Difference) -> Revert {
        let good = self.good;
        match difference {
            Difference::Key { .. } | Difference::Override(_) => Revert::Key,
            Difference::File(file) if good.state.content(file).is_none() => Revert::DeleteFile,
            Difference::File(file) => {
                Revert::File { is_in_snapshot: good.files_in_snapshot.contains(file) }
            }
            Difference::Environment => {
                Revert::UseEnvironment(self.project.environment(None, &good.state))
            }
        }
    }
}
