//! What differs between two states, key by key.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Diff;
use crate::error::Result;
use crate::format::{Document, Entry};
use crate::fs::TreePath;
use crate::secret::{Redactor, Shown};
use crate::service;
use crate::store::{Action, State, Touched};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Change {
    #[serde(flatten)]
    pub touched: Touched,
    pub previous: Option<Shown>,
    pub current: Option<Shown>,
    pub restart_required: bool,
}

impl Change {
    pub fn new(touched: Touched, [previous, current]: [Option<Shown>; 2]) -> Self {
        Self { touched, previous, current, restart_required: false }
    }

    /// The change of one variable, or with none, of a file as a whole.
    pub(super) fn of(
        file: Option<&TreePath>,
        variable: Option<&str>,
        sides: [Option<Shown>; 2],
    ) -> Self {
        let action = action(sides.each_ref().map(Option::is_some));
        Self::new(
            Touched { file: file.cloned(), variable: variable.map(Into::into), action },
            sides,
        )
    }
}

fn action(exists: [bool; 2]) -> Action {
    match exists {
        [false, true] => Action::Added,
        [true, false] => Action::Removed,
        _ => Action::Changed,
    }
}

/// Two states side by side, as a list and as a diff.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub changes: Vec<Change>,
    pub diff: Diff,
}

impl Comparison {
    pub fn new(before: &State, after: &State, redactor: &Redactor) -> Self {
        Self { changes: compare(before, after, redactor), diff: Diff::new(before, after, redactor) }
    }
}

/// The redactor for showing how two states differ.
pub fn redactor_for(workspace: &Workspace, before: &State, after: &State) -> Result<Redactor> {
    let redactor = workspace.redactor(&service::secrets(workspace, &[before, after]))?;
    let shown = if workspace.caller.reveal {
        touched(&compare(before, after, &redactor))
    } else {
        Vec::new()
    };
    workspace.reveal(redactor, shown, Vec::new())
}

pub fn touched(changes: &[Change]) -> Vec<Touched> {
    changes.iter().map(|change| change.touched.clone()).collect()
}

pub fn compare(before: &State, after: &State, redactor: &Redactor) -> Vec<Change> {
    let mut changes = Vec::new();
    for path in before.differing_files(after) {
        let by_key = match (before.document(&path), after.document(&path)) {
            // Of a file that only one side can open, no key is known to differ.
            (Ok(old), Ok(new))
                if old.entries.is_empty()
                    || new.entries.is_empty()
                    || old.locked.is_some() == new.locked.is_some() =>
            {
                compare_documents(&old, &new, redactor)
            }
            _ => Vec::new(),
        };
        // Only comments differ, or it is not a file whose keys can be read.
        if by_key.is_empty() {
            let action = action([before, after].map(|state| state.content(&path).is_some()));
            changes.push(Change::new(
                Touched { file: Some(path), variable: None, action },
                [None, None],
            ));
        }
        changes.extend(by_key);
    }
    changes.extend(compare_overrides(before, after, redactor));
    if before.environment != after.environment {
        let name = |state: &State| Some(redactor.text(&Value::new(state.environment.as_ref()?)));
        changes.push(Change::of(None, None, [before, after].map(name)));
    }
    changes
}

fn compare_documents(old: &Document, new: &Document, redactor: &Redactor) -> Vec<Change> {
    let change = |(key, [was, is]): (&str, [Option<&Entry>; 2])| {
        let sides = [was.map(|e| redactor.written(old, e)), is.map(|e| redactor.written(new, e))];
        Change::of(Some(&new.path), Some(&redactor.stored_key(new, key)), sides)
    };
    old.differing_entries(new).into_iter().map(change).collect()
}

pub(super) fn compare_overrides(before: &State, after: &State, redactor: &Redactor) -> Vec<Change> {
    let keys: BTreeSet<_> = before.overrides.keys().chain(after.overrides.keys()).collect();
    let differing =
        keys.into_iter().filter(|key| before.overrides.get(*key) != after.overrides.get(*key));
    let change = |key: &String| {
        let shown = |state: &State| Some(redactor.value(key, state.overrides.get(key)?.as_ref()?));
        let mut change = Change::of(None, Some(key), [before, after].map(shown));
        change.touched.action =
            action([before, after].map(|state| state.overrides.contains_key(key)));
        change
    };
    differing.map(change).collect()
}
