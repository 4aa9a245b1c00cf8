//! Temporary overrides: values for this work tree that touch no file. They are never staged.

use super::execute::execute;
use super::plan::{Observer, Options, Outcome, Plan};
use super::set::check_settings;
use crate::error::{Error, Kind, Result};
use crate::format::{Need, Setting, Template};
use crate::layers::{Resolved, Surroundings};
use crate::secret::Redactor;
use crate::store::{Operation, State};
use crate::value::{MASK, Value};
use crate::workspace::Workspace;

/// Unsetting a key drops its override, or if it has none, hides it.
pub fn set_temporary(
    workspace: &Workspace,
    settings: &[(String, Setting)],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_settings(settings)?;
    let _lock = options.lock(workspace, observer)?;
    let before = workspace.survey(&[])?;
    let resolved = workspace.resolve(&workspace.scope(&before), &before)?;
    let (mut after, mut operation) = (before.clone(), Operation::Unset);
    let redactor = workspace.redactor_of(&before)?;
    for (key, setting) in settings {
        if let Some(template) = setting.template() {
            let value = expand(workspace, &redactor, &resolved, key, &template)?;
            after.overrides.insert(key.clone(), Some(value));
            operation = Operation::Set;
        } else if before.overrides.get(key).is_some_and(Option::is_some) {
            after.overrides.remove(key);
        } else if resolved.get(key).is_some() || workspace.inherited.contains_key(key) {
            after.overrides.insert(key.clone(), None);
        } else {
            return Err(unknown(workspace, &before, key, "is not set")?
                .suggest(key, resolved.by_name.keys().map(String::as_str)));
        }
    }
    execute(workspace, &Plan::new(operation, before, after), options, observer)
}

/// An override keeps no trace of what it was built from, so a secret in it must show by itself.
fn expand(
    workspace: &Workspace,
    redactor: &Redactor,
    resolved: &Resolved,
    key: &str,
    template: &Template,
) -> Result<Value> {
    let mut pieces = Vec::new();
    let value = template.expand_with(&mut |need| {
        let name = match need {
            Need::Variable { name, .. } => name,
            Need::Dynamic(dynamic) => return workspace.dynamic(dynamic).map(Some),
            Need::File(_) => {
                return Err(Error::new(Kind::Refused, "`$file:` works only in a file")
                    .hint("leave out `--temporary`"));
            }
            Need::Missing { name, .. } => {
                return Err(Error::new(
                    Kind::Invalid,
                    format!("{key} needs {name}, which has no value"),
                ));
            }
        };
        let definition = resolved.get(name);
        let value = definition.map_or(workspace.inherited.get(name).cloned(), |d| d.value.clone());
        pieces.extend(definition.iter().flat_map(|d| d.secret_pieces.clone()));
        let classifier = match definition {
            Some(definition) => definition.classifier(&workspace.classifier),
            None => workspace.classifier.strict(),
        };
        pieces.extend(value.iter().flat_map(|value| classifier.secrets_in(name, value)));
        Ok(value)
    })?;
    let shown = redactor.value(key, &value);
    if pieces.iter().any(|piece| shown.as_str().replace(MASK, "").contains(piece.expose())) {
        let message = format!("{key} would hold a secret that could not be masked there");
        return Err(
            Error::new(Kind::Refused, message).hint("set it in a file, where it stays a reference")
        );
    }
    Ok(value)
}

/// Drops the overrides of `keys`, or with none, all of them.
pub fn reset_temporary(
    workspace: &Workspace,
    keys: &[String],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let before = workspace.survey(&[])?;
    if let Some(key) = keys.iter().find(|key| !before.overrides.contains_key(*key)) {
        let error = unknown(workspace, &before, key, "has no temporary override")?;
        return Err(error.suggest(key, before.overrides.keys().map(String::as_str)));
    }
    let mut after = before.clone();
    if keys.is_empty() {
        after.overrides.clear();
    }
    for key in keys {
        after.overrides.remove(key);
    }
    execute(workspace, &Plan::new(Operation::Reset, before, after), options, observer)
}

fn unknown(workspace: &Workspace, state: &State, key: &str, what: &str) -> Result<Error> {
    let shown = workspace.redactor_of(state)?.name(&Value::new(key));
    Ok(Error::new(Kind::UnknownKey, format!("{shown} {what}")))
}
