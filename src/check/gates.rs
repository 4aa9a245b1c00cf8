//! The errors that stop a command from running, or a change from being applied.

use std::collections::{BTreeMap, BTreeSet};

use super::{Problem, folders, rules};
use crate::error::Result;
use crate::format::is_encrypted;
use crate::fs::{File, TreePath};
use crate::layers::Resolved;
use crate::store::State;
use crate::workspace::{Workspace, environment_of};

/// The errors of what a command in the current folder is about to be given.
pub fn before_running(
    workspace: &Workspace,
    state: &State,
    resolved: &Resolved,
) -> Result<Vec<Problem>> {
    let mut problems = rules::errors(workspace, state, &workspace.folder, resolved)?;
    if problems.iter().any(|problem| problem.rule == rules::REQUIRED) {
        // At the root of a monorepo, a task runner's packages load their own files.
        let state = workspace.survey_from(state.clone())?;
        let below = resolve_all(
            workspace,
            &state,
            &folders(workspace, &state),
            workspace.caller.environment.as_deref(),
        );
        problems.retain(|problem| !is_met_below(workspace, problem, &workspace.folder, &below));
    }
    Ok(problems)
}

fn resolve_all(
    workspace: &Workspace,
    state: &State,
    folders: &BTreeSet<TreePath>,
    environment: Option<&str>,
) -> BTreeMap<TreePath, Resolved> {
    let resolve = |folder: &TreePath| {
        workspace.resolve(&workspace.scope_at(folder, None, environment, state), state).ok()
    };
    folders.iter().filter_map(|folder| Some((folder.clone(), resolve(folder)?))).collect()
}

fn is_met_below(
    workspace: &Workspace,
    problem: &Problem,
    folder: &TreePath,
    all: &BTreeMap<TreePath, Resolved>,
) -> bool {
    let below = || all.iter().filter(|(other, _)| *other != folder && folder.holds(other));
    rules::is_met_elsewhere(workspace, problem, &|name| {
        below().any(|(_, resolved)| rules::has_value(resolved, name))
    })
}

/// The errors of `after` that `before` did not have, in each folder and environment that is touched.
pub fn introduced(workspace: &Workspace, before: &State, after: &State) -> Result<Vec<Problem>> {
    let refers = |path| after.text(path).is_some_and(|text| text.expose().contains('$'));
    let may_refer = |(path, file): (_, &File)| match is_encrypted(path) {
        true => refers(path),
        false => file.content.expose().contains(&b'$'),
    };
    if workspace.config.rules.is_empty() && !after.files.iter().any(may_refer) {
        return Ok(Vec::new());
    }
    let changed = before.differing_files(after);
    let named = changed.iter().filter_map(|file| environment_of(file.name())).map(Some);
    let (places, mut problems) = (folders(workspace, after), Vec::new());
    for environment in
        named.chain([workspace.caller.environment.as_deref()]).collect::<BTreeSet<_>>()
    {
        let [old, new] =
            [before, after].map(|state| resolve_all(workspace, state, &places, environment));
        for (folder, resolved) in &new {
            // Where the files did not parse before, any change is a repair.
            let Some(earlier) = old.get(folder) else {
                continue;
            };
            let errors = |state, resolved, all| -> Result<Vec<Problem>> {
                let errors = rules::errors(workspace, state, folder, resolved)?.into_iter();
                Ok(errors.filter(|error| !is_met_below(workspace, error, folder, all)).collect())
            };
            let found = errors(after, resolved, &new)?;
            let known = if found.is_empty() { Vec::new() } else { errors(before, earlier, &old)? };
            let is_same = |a: &Problem, b: &Problem| {
                (a.rule, &a.variable) == (b.rule, &b.variable)
                    && (a.rule == rules::REQUIRED || a.value == b.value)
            };
            problems.extend(
                found.into_iter().filter(|problem| !known.iter().any(|old| is_same(old, problem))),
            );
        }
    }
    problems.sort();
    problems.dedup();
    Ok(problems)
}
