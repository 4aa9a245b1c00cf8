//! `blame`: lists the variables, each with its last change.

use schemars::JsonSchema;
use serde::Serialize;

use super::listing::list;
use super::variable::Variable;
use crate::error::Result;
use crate::fs::TreePath;
use crate::history::{BlameTarget, LastChange, last_changes};
use crate::project::{Project, Selection};
use crate::secret::Redacted;
use crate::value::Value;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Blame {
    pub variables: Vec<BlamedVariable>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BlamedVariable {
    pub name: String,
    /// `None` for a temporary override.
    pub file: Option<TreePath>,
    pub value: Option<Redacted>,
    #[serde(flatten)]
    pub last_change: LastChange,
}

/// Blames the variables that `list` shows for the same arguments. If `pattern` matches none of
/// them, blames the matching keys of all the project's config files.
pub fn blame(
    project: &Project,
    selection: &Selection,
    pattern: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Blame> {
    let listing = list(project, selection, pattern, file)?;
    let mut variables = listing.variables;
    // A temporary override is already among the selection's own variables.
    let in_packages = listing.packages.into_iter().flat_map(|package| package.variables);
    variables.extend(in_packages.filter(|variable| !variable.is_temporary));
    if variables.is_empty() && file.is_none() {
        variables = keys_of_all_files(project, selection, pattern)?;
    }
    // A variable that the shell overrides has a line in no file, and no history.
    variables.retain(|variable| variable.file.is_some() || variable.is_temporary);
    let target = |variable: &Variable| BlameTarget {
        file: variable.file.clone(),
        variable: variable.name.clone(),
        line: variable.line,
    };
    let mut changes = last_changes(project, &Vec::from_iter(variables.iter().map(target)))?;
    if changes.iter().any(|change| change.commit.is_some()) {
        // Anyone can commit under any name, and so the name of an author may hold a secret.
        let files = Vec::from_iter(variables.iter().filter_map(|variable| variable.file.clone()));
        let state = project.notes.muted(|| project.load_layers(selection, &files))?;
        let redactor = project.redactor_for_state(selection, &state)?;
        for author in changes.iter_mut().filter_map(|change| change.author.as_mut()) {
            *author = redactor.text(&Value::new(&*author)).to_string();
        }
    }
    let blamed = variables.into_iter().zip(changes).map(|(variable, last_change)| BlamedVariable {
        name: variable.name,
        file: variable.file,
        value: variable.value,
        last_change,
    });
    Ok(Blame { variables: blamed.collect() })
}

fn keys_of_all_files(
    project: &Project,
    selection: &Selection,
    pattern: Option<&str>,
) -> Result<Vec<Variable>> {
    let state = project.load_all_files(selection, &[])?;
    let mut keys = Vec::new();
    for document in state.documents() {
        let path = &document.path;
        if selection.covers(path) {
            keys.extend(list(project, selection, pattern, Some(path))?.variables);
        }
    }
    Ok(keys)
}
