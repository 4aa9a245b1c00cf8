//! The errors that stop a command from running, or a change from being applied.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;

use super::app_key::is_generated_by_artisan;
use super::directories::config_directories;
use super::{Problem, rules};
use crate::error::Result;
use crate::format::{FileFormat, has_secret_reference};
use crate::fs::TreePath;
use crate::project::{Project, Selection, environment_of};
use crate::resolve::Resolved;
use crate::store::State;

type ResolvedByDirectory = BTreeMap<TreePath, Resolved>;

/// The errors in `resolved`, the variables for a command that will run in the selected directory.
pub fn errors_before_running(
    project: &Project,
    selection: &Selection,
    state: &State,
    resolved: &Resolved,
) -> Result<Vec<Problem>> {
    let mut problems =
        rules::find_errors(project, selection, state, &selection.directory, resolved)?;
    // The command may be the one that generates Laravel's key.
    problems.retain(|problem| {
        let name = problem.variable.as_deref().unwrap_or_default();
        problem.rule != rules::REQUIRED
            || !is_generated_by_artisan(project, &project.scope(selection, state), name)
    });
    if problems.iter().any(|problem| problem.rule == rules::REQUIRED) {
        // At the root of a monorepo, the command may start packages that load their own files.
        let state = project.load_remaining_files(selection, state.clone())?;
        let directories = config_directories(project, selection, &state);
        let by_directory =
            resolve_each(project, &state, &directories, selection.environment.as_deref());
        problems.retain(|problem| {
            !is_set_in_subdirectory(project, problem, &selection.directory, &by_directory)
        });
    }
    Ok(problems)
}

/// The errors that `after` has and `before` did not have. It checks each config directory, in the
/// selected environment and in each environment that has a changed file.
pub fn introduced_errors(
    project: &Project,
    selection: &Selection,
    before: &State,
    after: &State,
) -> Result<Vec<Problem>> {
    if project.config.rules.is_empty() && !may_have_references(after) {
        return Ok(Vec::new());
    }
    let changed_files = before.differing_files(after);
    let mut environments: BTreeSet<_> = changed_files
        .iter()
        .filter_map(|file| environment_of(file.file_name()))
        .map(Some)
        .collect();
    environments.insert(selection.environment.as_deref());
    let directories = config_directories(project, selection, after);

    let mut problems = Vec::new();
    for environment in environments {
        let old = resolve_each(project, before, &directories, environment);
        let new = resolve_each(project, after, &directories, environment);
        for directory in new.keys() {
            // The files could not be resolved before, so the change is a repair and is allowed.
            if !old.contains_key(directory) {
                continue;
            }
            let mut errors = directory_errors(project, selection, after, directory, &new)?;
            if errors.is_empty() {
                continue;
            }
            let old_errors = directory_errors(project, selection, before, directory, &old)?;
            errors.retain(|error| !old_errors.iter().any(|old| is_same_error(old, error)));
            problems.extend(errors);
        }
    }
    problems.sort();
    problems.dedup();
    Ok(problems)
}

/// Whether a value may refer to another variable or to a secret manager. For an encrypted file, the
/// decrypted text counts.
fn may_have_references(state: &State) -> bool {
    let has_sign = |text: &[u8]| {
        ["$", "op://", "ref+"].iter().any(|sign| memmem::find(text, sign.as_bytes()).is_some())
    };
    state.overrides.values().flatten().any(|value| has_secret_reference(value.expose()))
        || state.files.iter().any(|(path, file)| {
            if FileFormat::of(path).has_envelope() {
                state.text(path).is_some_and(|text| has_sign(text.expose().as_bytes()))
            } else {
                has_sign(file.content.expose())
            }
        })
}

/// A different value that breaks the same rule is a new error. But for a required variable, it does
/// not matter whether it is unset or empty.
pub fn is_same_error(old: &Problem, new: &Problem) -> bool {
    old.rule == new.rule
        && old.variable == new.variable
        && (old.rule == rules::REQUIRED || old.value == new.value)
}

/// Resolves each of `directories`. A directory that cannot be resolved is left out.
fn resolve_each(
    project: &Project,
    state: &State,
    directories: &BTreeSet<TreePath>,
    environment: Option<&str>,
) -> ResolvedByDirectory {
    let mut by_directory = BTreeMap::new();
    for directory in directories {
        let scope = project.scope_in_environment(directory, None, environment, state);
        if let Ok(resolved) = project.resolve(&scope, state) {
            by_directory.insert(directory.clone(), resolved);
        }
    }
    by_directory
}

/// The errors in `directory`, except for required variables that a subdirectory sets.
fn directory_errors(
    project: &Project,
    selection: &Selection,
    state: &State,
    directory: &TreePath,
    by_directory: &ResolvedByDirectory,
) -> Result<Vec<Problem>> {
    let Some(resolved) = by_directory.get(directory) else { return Ok(Vec::new()) };
    let mut errors = rules::find_errors(project, selection, state, directory, resolved)?;
    errors.retain(|error| !is_set_in_subdirectory(project, error, directory, by_directory));
    Ok(errors)
}

/// Whether `problem` is about a required variable that a subdirectory of `directory` sets. This
/// counts only if the variable's rule does not name the directories that need it.
fn is_set_in_subdirectory(
    project: &Project,
    problem: &Problem,
    directory: &TreePath,
    by_directory: &ResolvedByDirectory,
) -> bool {
    rules::is_set_elsewhere(project, problem, &|name| {
        by_directory.iter().any(|(other, resolved)| {
            other != directory && directory.contains(other) && rules::has_value(resolved, name)
        })
    })
}
