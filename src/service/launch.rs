//! Works out what a service would be launched with, and how two launches differ.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Service;
use crate::crypto::digest;
use crate::error::Result;
use crate::format::{Dynamic, is_encrypted};
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved, Stack, Surroundings};
use crate::store::{Launch, Overrides, State};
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
    // Otherwise a service whose files have `${timestamp}` would be stale a second after its start.
    let time = earlier
        .and_then(|earlier| earlier.time.clone())
        .or(workspace.dynamic(Dynamic::Timestamp).ok());
    let resolve = |dir: &TreePath| -> Result<Resolved> {
        let context =
            LaunchContext { inherited, environment: environment.as_deref(), time: time.as_ref() };
        let resolved = context.resolve(workspace, service, dir, state)?;
        check_access(service, &resolved)?;
        Ok(resolved)
    };
    let hash = |path: &TreePath| Some((path.clone(), digest(state.content(path)?.expose(), 64)));
    let mut files: BTreeMap<_, _> = service.files.iter().filter_map(hash).collect();
    for package in &service.packages {
        let values =
            readable_values(&resolve(package)?).into_iter().filter(|(name, _)| service.uses(name));
        let text: String = values
            .map(|(name, value)| format!("{name}={}\0", value.unwrap_or_default().expose()))
            .collect();
        files.insert(package.clone(), digest(text.as_bytes(), 64));
    }
    let resolved = resolve(&service.dir)?;
    // An encrypted value cannot be compared, so any change to its file counts.
    let locked = resolved.winners().filter(|it| it.lock().is_some() && service.uses(&it.name));
    let locked_files: BTreeSet<_> = locked.filter_map(|winner| winner.source.file()).collect();
    files.extend(locked_files.into_iter().filter_map(hash));
    let (variables, mut inherited) = (readable_values(&resolved), inherited.clone());
    // A loader never overrides what is inherited, so a changed key must change there too. A task
    // runner is not given new ones, which would hide those of its packages.
    for name in earlier
        .filter(|_| !service.inject)
        .map(|earlier| differing(&earlier.variables, &variables))
        .unwrap_or_default()
    {
        let is_given = inherited.remove(&name).is_some()
            || service.packages.is_empty()
            || state.overrides.contains_key(&name);
        inherited.extend(
            variables
                .get(&name)
                .cloned()
                .flatten()
                .filter(|_| is_given && service.is_found)
                .map(|value| (name, value)),
        );
    }
    // An app that loads its own files can no more read an encrypted one than an override.
    let shared = resolved.winners().filter(|it| it.source.file().is_some_and(is_encrypted));
    let mut temporary = state.overrides.clone();
    temporary.extend(shared.map(|winner| (winner.name.clone(), winner.value.clone())));
    Ok(Launch {
        service: service.clone(),
        environment: environment.clone(),
        inherited,
        variables,
        temporary,
        files,
        time,
    })
}

/// What a launch takes from the command that starts it.
struct LaunchContext<'a> {
    inherited: &'a Variables,
    environment: Option<&'a str>,
    time: Option<&'a Value>,
}

impl LaunchContext<'_> {
    fn resolve(
        &self,
        workspace: &Workspace,
        service: &Service,
        dir: &TreePath,
        state: &State,
    ) -> Result<Resolved> {
        let Self { inherited, environment, time } = *self;
        let scope = workspace.scope_at(dir, Some(service), environment, state);
        let layers = scope.layers(&workspace.config, state);
        // What a server that was started by hand inherited is often an old copy of the files.
        let inherited_wins = workspace.config.inherited_wins && !service.is_found;
        let stack = workspace.stack(&layers, scope.loader(), state);
        Resolved::new(Stack { inherited, inherited_wins, time, ..stack })
    }
}

/// The definitions behind the variables of `launch`, with their sources and faults.
pub fn definitions(workspace: &Workspace, launch: &Launch, state: &State) -> Result<Resolved> {
    let Launch { service, inherited, environment, time, .. } = launch;
    let context =
        LaunchContext { inherited, environment: environment.as_deref(), time: time.as_ref() };
    context.resolve(workspace, service, &service.dir, state)
}

/// Fails if git env would have to give the service a value that it cannot decrypt. An app that loads
/// its own files, as under `dotenvx run`, is given only the values of git env's encrypted files.
fn check_access(service: &Service, resolved: &Resolved) -> Result<()> {
    let is_given = |it: &&Definition| service.inject || it.source.file().is_some_and(is_encrypted);
    match resolved.winners().filter(is_given).find_map(Definition::lock) {
        Some(error) => Err(error.clone()),
        None => Ok(()),
    }
}

fn readable_values(resolved: &Resolved) -> Overrides {
    let readable = resolved.winners().filter(|winner| winner.lock().is_none());
    readable.map(|winner| (winner.name.clone(), winner.value.clone())).collect()
}

/// The layers that it reads, if they exist, and those of its packages.
pub fn layers_of(workspace: &Workspace, service: &Service, state: &State) -> Vec<TreePath> {
    let dirs = [&service.dir].into_iter().chain(&service.packages);
    let mut layers: Vec<_> = dirs
        .flat_map(|dir| {
            workspace.scope_from(dir, Some(service), state).layers(&workspace.config, state)
        })
        .collect();
    let mut seen = BTreeSet::new();
    layers.retain(|layer| seen.insert(layer.clone()));
    layers
}

/// The process's whole environment.
pub fn environment(launch: &Launch) -> Variables {
    with(launch, if launch.service.inject { &launch.variables } else { &launch.temporary })
}

/// The same, and what it loads for itself.
pub fn effective(launch: &Launch) -> Variables {
    let mut variables = with(launch, &launch.variables);
    variables.extend(environment(launch));
    variables
}

fn with(launch: &Launch, given: &Overrides) -> Variables {
    let mut variables = launch.inherited.clone();
    // Python holds back what it prints to a file, and loses it when it is stopped.
    variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| Value::new("1"));
    for (name, value) in given {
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
