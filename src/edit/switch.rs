//! `use`: lists the environments, or switches this work tree to another environment.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::diagnostic::{EditHint, EditNote, KeyAndPlace};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Change, Project, Selection, check_environment_name};
use crate::resolve::{Definition, Resolved, TEST_ENVIRONMENT};
use crate::service;
use crate::store::{Operation, State, Status};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// The result of `use` without a name.
#[derive(Debug, Serialize)]
pub struct Environments {
    /// The current environment.
    pub environment: String,
    /// Every environment that the project defines, and the current environment.
    pub environments: BTreeSet<String>,
}

/// Lists the environments that the project defines, and says which is the current environment.
pub fn list_environments(project: &Project, selection: &Selection) -> Result<Environments> {
    let state = project.load_all_files(selection, &[])?;
    let current = project.scope(selection, &state).environment;
    let mut environments = project.defined_environments(selection, &state);
    environments.insert(current.clone());
    Ok(Environments { environment: current, environments })
}

/// Makes `name` the environment of this work tree. The outcome lists the variables that change.
pub fn use_environment(
    project: &Project,
    selection: &Selection,
    name: &str,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_environment_name(name)?;
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let new_scope =
        project.scope_in_environment(&selection.directory, None, Some(name), &State::default());
    let before = project.load_all_files(selection, &new_scope.candidate_files(&project.config))?;
    let environment_files = new_scope.environment_files(&project.config);
    if environment_files.iter().all(|file| before.content(file).is_none()) {
        check_environment_exists(project, selection, &before, name)?;
    }
    let is_default = project.environment(None, &State::default()) == name;
    let mut after = before.clone();
    after.environment = if is_default { None } else { Some(name.to_owned()) };
    // Without a choice, the app's own mode applies, such as the APP_ENV in Symfony's `.env`.
    let active_scope =
        |state| project.scope_in_environment(&selection.directory, None, None, state);
    let new_scope = active_scope(&after);
    let new = project.resolve(&new_scope, &after)?;
    // Errors are ignored, so that the user can always leave an environment with broken files.
    let old = project.resolve(&active_scope(&before), &before).ok();

    project.note_unread_files(&new_scope, &after, None);
    warn_about_overridden_values(project, name, &environment_files, &new);
    if selection.environment.as_deref().is_some_and(|selected| selected != name) {
        project.notes.note(EditNote::OtherEnvironmentSelected);
    }

    let plan = Plan::new(Operation::Use, before, after);
    let mut outcome = session.execute(selection, &plan, options, observer)?;
    // This comes after the restarts, because a service that git env has taken over has the values.
    if outcome.status != Status::RolledBack {
        let selection = Selection { environment: Some(name.to_owned()), ..selection.clone() };
        service::note_unread_layers(project, &selection, &plan.after, None);
    }
    if outcome.status != Status::Unchanged
        && let Some(old) = old
    {
        let restart_required = outcome.changes.iter().any(|change| change.restart_required);
        for change in changed_variables(project, selection, &plan.before, &old, &new)? {
            outcome.changes.push(Change { restart_required, ..change });
        }
    }
    Ok(outcome)
}

fn check_environment_exists(
    project: &Project,
    selection: &Selection,
    state: &State,
    name: &str,
) -> Result<()> {
    let defined = project.defined_environments(selection, state);
    if defined.contains(name) || name == TEST_ENVIRONMENT {
        return Ok(());
    }
    let message = format!(
        "there is no environment named `{name}` (available: {}); nothing was changed",
        comma_list(&defined)
    );
    Err(Error::new(Kind::Refused, message)
        .hint(EditHint::CreateEnvironment { name: name.to_owned() })
        .suggest(name, defined.iter().map(String::as_str)))
}

/// Reports the variables that the environment's own files set, but a higher layer overrides.
fn warn_about_overridden_values(
    project: &Project,
    environment: &str,
    environment_files: &[TreePath],
    resolved: &Resolved,
) {
    let is_from_environment = |definition: &Definition| {
        definition.source.file().is_some_and(|file| environment_files.contains(file))
    };
    let mut overrides = Vec::new();
    for effective in resolved.effective_definitions() {
        let definitions = &resolved.by_name[&effective.name];
        if !is_from_environment(effective) && definitions.iter().any(is_from_environment) {
            let place = effective.source.to_string();
            overrides.push(KeyAndPlace { key: effective.name.clone(), place });
        }
    }
    if !overrides.is_empty() {
        let environment = environment.to_owned();
        project.notes.note(EditNote::EnvironmentValuesOverridden { environment, overrides });
    }
}

/// The variables whose value differs between `old` and `new`, each with the file that defines it.
fn changed_variables(
    project: &Project,
    selection: &Selection,
    state: &State,
    old: &Resolved,
    new: &Resolved,
) -> Result<Vec<Change>> {
    let redactor = project.redactor(&service::collect_secrets(project, selection, &[state]))?;
    let names: BTreeSet<_> = old.by_name.keys().chain(new.by_name.keys()).collect();
    let mut changes = Vec::new();
    for name in names {
        let old_definition = old.get(name);
        let new_definition = new.get(name);
        let old_value = old_definition.and_then(|definition| definition.value.as_ref());
        let new_value = new_definition.and_then(|definition| definition.value.as_ref());
        if old_value == new_value {
            continue;
        }
        let file =
            new_definition.or(old_definition).and_then(|definition| definition.source.file());
        let redacted = [old_definition, new_definition]
            .map(|definition| definition?.redacted_value(&redactor));
        let [previous, current] = redacted;
        changes.push(Change::between(file, Some(name), previous, current));
    }
    Ok(changes)
}
