//! An agent can ask the user to set a variable. This file finds the requests that are unanswered.

use super::{Project, Selection};
use crate::error::Result;
use crate::fs::TreePath;
use crate::store::{Request, State};
use crate::value::Value;

/// The value that the variable `name` has in `directory`, from the layers or else from the shell.
/// `None` if it is unset or empty, or if the layers cannot be resolved.
pub fn value_in_directory(
    project: &Project,
    selection: &Selection,
    state: &State,
    directory: &TreePath,
    name: &str,
) -> Option<Value> {
    let scope = project.scope_for_directory(selection, directory, None, state);
    let resolved = project.resolve(&scope, state).ok()?;
    let value = match resolved.get(name) {
        Some(definition) => definition.value.clone(),
        None => project.inherited.get(name).cloned(),
    };
    value.filter(|value| !value.expose().is_empty())
}

/// The requests whose variable has no value, or still has the value from the time of the request.
pub fn unanswered_requests(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<Request>> {
    let mut requests = project.store.requests()?;
    requests.retain(|request| {
        let current =
            value_in_directory(project, selection, state, &request.directory, &request.name);
        current.is_none() || current == request.base
    });
    Ok(requests)
}
