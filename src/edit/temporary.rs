//! Temporary overrides: values for this work tree that change no config file, and are never staged.

use std::collections::{BTreeMap, BTreeSet};

use super::set::check_assignments;
use super::set_request::KeyPackages;
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, ExpansionRequest, Template};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::Resolved;
use crate::secret::Redactor;
use crate::store::{Operation, ReferenceId, State};
use crate::transaction::{Observer, Options, Outcome, Plan};
use crate::value::{MASK, Value};

/// Sets temporary overrides. Unsetting a variable removes its override. If the variable has no
/// override, unsetting adds an override that hides the variable.
///
/// A key in `packages` is looked up in its package, and so are the references in its value.
pub fn set_temporary(
    project: &Project,
    selection: &Selection,
    assignments: &[(String, EditOp)],
    packages: &KeyPackages,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_assignments(assignments)?;
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = project.load_all_files(selection, &[])?;
    let resolved = project.resolve(&project.scope(selection, &before), &before)?;
    let mut by_package = BTreeMap::new();
    for directory in BTreeSet::from_iter(packages.values()) {
        let scope = project.scope_for_directory(selection, directory, None, &before);
        by_package.insert(directory, project.resolve(&scope, &before)?);
    }
    let redactor = project.redactor_for_state(selection, &before)?;
    let mut after = before.clone();
    let mut operation = Operation::Unset;
    for (key, op) in assignments {
        let resolved = packages.get(key).and_then(|it| by_package.get(it)).unwrap_or(&resolved);
        if let Some(template) = op.template() {
            let value = expand_references(project, &redactor, resolved, key, &template)?;
            after.overrides.insert(key.clone(), Some(value));
            operation = Operation::Set;
        } else if before.overrides.get(key).is_some_and(Option::is_some) {
            after.overrides.remove(key);
        } else if resolved.get(key).is_some() || project.inherited.contains_key(key) {
            after.overrides.insert(key.clone(), None);
        } else {
            let error = unknown_key_error(project, selection, &before, key, "is not set")?;
            return Err(error.suggest(key, resolved.by_name.keys().map(String::as_str)));
        }
    }
    let typed = assignments
        .iter()
        .filter_map(|(key, op)| Some(ReferenceId::all_in(key, op.text()?, &TreePath::default())));
    let plan =
        Plan { typed_references: typed.flatten().collect(), ..Plan::new(operation, before, after) };
    session.execute(selection, &plan, options, observer)
}

/// Expands the references in the value of a new override.
///
/// An override stores only the result, and not which parts came from secrets. The result is
/// therefore refused if the redactor cannot recognize every secret in it.
fn expand_references(
    project: &Project,
    redactor: &Redactor,
    resolved: &Resolved,
    key: &str,
    template: &Template,
) -> Result<Value> {
    let mut secrets = Vec::new();
    let value = template.expand_with(&mut |reference| match reference {
        ExpansionRequest::Variable { name, .. }
            if resolved.get(name).is_some_and(|definition| definition.needs_fetching) =>
        {
            let message =
                format!("{key} would contain {name}, whose value is fetched and never stored");
            Err(Error::new(Kind::Refused, message).hint(EditHint::KeepReferenceInFile))
        }
        ExpansionRequest::Variable { name, .. } => {
            Ok(look_up_variable(project, resolved, name, &mut secrets))
        }
        ExpansionRequest::Dynamic(dynamic) => project.sources.dynamic_value(dynamic).map(Some),
        ExpansionRequest::File(_) => Err(Error::new(
            Kind::Refused,
            "`$file:` works only in a config file, not in a temporary override",
        )
        .hint(EditHint::OmitTemporaryFlag)),
        ExpansionRequest::Missing { name, .. } => {
            Err(Error::new(Kind::Invalid, format!("{key} refers to {name}, which has no value")))
        }
    })?;
    let visible_text = redactor.value(key, &value).as_str().replace(MASK, "");
    if secrets.iter().any(|secret| visible_text.contains(secret.expose())) {
        let message =
            format!("{key} would contain a secret that cannot be redacted in a temporary override");
        return Err(Error::new(Kind::Refused, message).hint(EditHint::KeepReferenceInFile));
    }
    Ok(value)
}

/// Returns the value of the variable `name`, and adds the secrets in that value to `secrets`.
fn look_up_variable(
    project: &Project,
    resolved: &Resolved,
    name: &str,
    secrets: &mut Vec<Value>,
) -> Option<Value> {
    let (value, classifier) = match resolved.get(name) {
        Some(definition) => {
            secrets.extend(definition.secret_pieces.clone());
            (definition.value.clone()?, definition.classifier(&project.classifier))
        }
        None => (project.inherited.get(name).cloned()?, project.classifier.strict()),
    };
    secrets.extend(classifier.secrets_in(name, &value));
    Some(value)
}

/// Removes the temporary overrides of `keys`, or all overrides if `keys` is empty.
pub fn reset_temporary(
    project: &Project,
    selection: &Selection,
    keys: &[String],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = project.load_all_files(selection, &[])?;
    if let Some(key) = keys.iter().find(|key| !before.overrides.contains_key(*key)) {
        let problem = "has no temporary override";
        let error = unknown_key_error(project, selection, &before, key, problem)?;
        return Err(error.suggest(key, before.overrides.keys().map(String::as_str)));
    }
    let mut after = before.clone();
    if keys.is_empty() {
        after.overrides.clear();
    }
    for key in keys {
        after.overrides.remove(key);
    }
    session.execute(selection, &Plan::new(Operation::Reset, before, after), options, observer)
}

/// Builds an error such as "PORT is not set". The name is redacted if it is a secret.
fn unknown_key_error(
    project: &Project,
    selection: &Selection,
    state: &State,
    key: &str,
    problem: &str,
) -> Result<Error> {
    let redacted = project.redactor_for_state(selection, state)?.name(&Value::new(key));
    Ok(Error::new(Kind::UnknownKey, format!("{redacted} {problem}")))
}
