//! The secrets that a service may print: the project's, and those that it inherits.

use std::path::Path;

use crate::error::Result;
use crate::secret::{Classifier, Redactor, Secrets};
use crate::store::State;
use crate::value::{Value, Variables};
use crate::workspace::Workspace;

pub fn secrets(workspace: &Workspace, states: &[&State]) -> Secrets {
    let mut secrets = workspace.secrets(states);
    learn_inherited(&mut secrets, &workspace.classifier, &workspace.inherited);
    secrets
}

/// Also knows the secrets of processes that git env did not start, which no index has.
pub(super) fn redactor_with<'a>(
    workspace: &Workspace,
    state: &State,
    environments: impl IntoIterator<Item = &'a Variables>,
) -> Result<Redactor> {
    let mut secrets = secrets(workspace, &[state]);
    for variables in environments {
        learn_inherited(&mut secrets, &workspace.classifier, variables);
    }
    workspace.redactor(&secrets)
}

pub(super) fn learn_inherited(
    secrets: &mut Secrets,
    classifier: &Classifier,
    inherited: &Variables,
) {
    for (name, value) in inherited.iter().filter(|(name, value)| !is_a_place(name, value)) {
        secrets.learn_inherited(classifier, name, value);
    }
}

/// PWD and SSH_AUTH_SOCK have secret names, and masking them would blank every stack trace.
pub fn is_a_place(name: &str, value: &Value) -> bool {
    name == "PATH" || value.expose().starts_with('/') && Path::new(value.expose()).exists()
}
