//! Collects the secrets that a service could print: from the config files, and from the environment
//! variables that it inherits.

use std::path::Path;

use crate::error::Result;
use crate::project::{Project, Selection};
use crate::secret::{Classifier, Redactor, Secrets};
use crate::store::{Launch, State};
use crate::value::{Value, Variables};

/// The secrets in `states`, and the secrets in git env's own environment variables.
pub fn collect_secrets(project: &Project, selection: &Selection, states: &[&State]) -> Secrets {
    let mut secrets = project.secrets(selection, states);
    add_inherited(&mut secrets, &project.classifier, &project.inherited);
    secrets
}

/// A redactor that also redacts the secrets in `environments`. Use it for processes that git env
/// did not start, because the store's index does not have their secrets.
pub(super) fn redactor_with_environments<'a>(
    project: &Project,
    selection: &Selection,
    state: &State,
    environments: impl IntoIterator<Item = &'a Variables>,
) -> Result<Redactor> {
    let mut secrets = collect_secrets(project, selection, &[state]);
    for variables in environments {
        add_inherited(&mut secrets, &project.classifier, variables);
    }
    project.redactor(&secrets)
}

pub(super) fn add_inherited(secrets: &mut Secrets, classifier: &Classifier, inherited: &Variables) {
    for (name, value) in inherited.iter().filter(|(name, value)| !is_path_variable(name, value)) {
        secrets.collect_from_inherited(classifier, name, value);
    }
}

/// Adds the fetched values of `launch`, which are secrets whatever they look like.
pub(super) fn add_fetched(secrets: &mut Secrets, classifier: &Classifier, launch: &Launch) {
    for (name, pieces) in &launch.fetched.variables {
        for piece in pieces {
            if classifier.is_declared_non_secret(name) {
                secrets.insert_inherited(name, piece);
            } else {
                secrets.insert(name, piece);
            }
        }
    }
}

/// Whether the variable is PATH, or its value is an existing absolute path. Such values are not
/// redacted: PWD and SSH_AUTH_SOCK have names that look secret, but redacting them would hide the
/// paths in every stack trace.
pub fn is_path_variable(name: &str, value: &Value) -> bool {
    name == "PATH" || value.expose().starts_with('/') && Path::new(value.expose()).exists()
}
