//! Works out what a service would be launched with, and how two launches differ.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Service;
use crate::crypto::digest;
use crate::error::Result;
use crate::fs::TreePath;
use crate::layers::Resolved;
use crate::store::{Launch, State};
use crate::value::{Value, Variables};
use crate::workspace::Workspace;

/// The launch of `service` under `state`. After an `earlier` launch it keeps that one's inherited
/// variables and environment, so that a change made from another shell does not alter its PATH.
pub fn plan(
    workspace: &Workspace,
    service: &Service,
    state: &State,
    earlier: Option<&Launch>,
) -> Result<Launch> {
    let (inherited, environment) = match earlier {
        Some(earlier) => (&earlier.inherited, &earlier.environment),
        None => (&workspace.inherited, &workspace.caller.environment),
    };
    let scope = workspace.scope_at(&service.dir, Some(service), environment.as_deref(), state);
    let layers = scope.layers(&workspace.config, state);
    let hash = |path: &TreePath| Some((path.clone(), digest(state.content(path)?.expose(), 64)));
    Ok(Launch {
        service: service.clone(),
        environment: environment.clone(),
        inherited: inherited.clone(),
        variables: Resolved::new(&layers, scope.loader(), state, inherited, &workspace.classifier)?
            .values(),
        files: service.files.iter().filter_map(hash).collect(),
    })
}

pub fn layers_of(
    workspace: &Workspace,
    service: &Service,
    state: &State,
    named: Option<&str>,
) -> Vec<TreePath> {
    workspace.scope_at(&service.dir, Some(service), named, state).files(&workspace.config)
}

/// The process's whole environment.
pub fn environment(launch: &Launch) -> Variables {
    let mut variables = launch.inherited.clone();
    // Python holds back what it prints to a file, and loses it when it is stopped.
    variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| Value::new("1"));
    for (name, value) in &launch.variables {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
    variables
}

#[derive(Default)]
pub struct Difference {
    pub keys: BTreeSet<String>,
    pub files: BTreeSet<TreePath>,
}

impl Difference {
    pub fn between(old: &Launch, new: &Launch) -> Self {
        Self {
            keys: differing(&old.variables, &new.variables),
            files: differing(&old.files, &new.files),
        }
    }

    pub fn matters_to(&self, service: &Service) -> bool {
        !self.files.is_empty() || self.keys.iter().any(|key| service.uses(key))
    }
}

fn differing<K: Ord + Clone, V: PartialEq>(a: &BTreeMap<K, V>, b: &BTreeMap<K, V>) -> BTreeSet<K> {
    a.keys().chain(b.keys()).filter(|key| a.get(key) != b.get(key)).cloned().collect()
}
