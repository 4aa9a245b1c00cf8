//! Computes a launch (the settings and variables that a service is started with), and compares two
//! launches.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Service;
use crate::crypto::digest;
use crate::error::Result;
use crate::format::{Dynamic, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, LayerStack, Resolved};
use crate::store::{Launch, Overrides, State};
use crate::value::{Value, Variables};

/// The launch of `service` with the values of `state`. It keeps the inherited variables and the
/// environment of an `earlier` launch, so that a change from another shell does not alter the
/// service's PATH.
pub fn plan_launch(
    project: &Project,
    selection: &Selection,
    service: &Service,
    state: &State,
    earlier: Option<&Launch>,
) -> Result<Launch> {
    let (inherited, environment) = match earlier {
        Some(earlier) => (&earlier.inherited, &earlier.environment),
        None => (&project.inherited, &selection.environment),
    };
    // Keep the earlier time, or a service that uses `${timestamp}` would be stale after a second.
    let time = earlier
        .and_then(|earlier| earlier.time.clone())
        .or(project.sources.dynamic_value(Dynamic::Timestamp).ok());
    let resolve = |dir: &TreePath| -> Result<Resolved> {
        let context =
            LaunchContext { inherited, environment: environment.as_deref(), time: time.as_ref() };
        let resolved = context.resolve(project, service, dir, state)?;
        check_access(service, &resolved)?;
        Ok(resolved)
    };
    let mut packages = Vec::new();
    for dir in &service.packages {
        packages.push((dir, readable_values(&resolve(dir)?)));
    }
    let resolved = resolve(&service.dir)?;
    let input_hashes = hash_inputs(service, state, packages, &resolved);

    let variables = readable_values(&resolved);
    let mut inherited = inherited.clone();
    if let Some(earlier) = earlier
        && !service.inject
    {
        update_inherited(&mut inherited, service, state, &earlier.variables, &variables);
    }
    // An app that loads its own files cannot read temporary overrides or encrypted files, so git
    // env passes those values as environment variables.
    let encrypted =
        resolved.effective_definitions().filter(|definition| is_unreadable_by_apps(definition));
    let mut always_passed = state.overrides.clone();
    always_passed
        .extend(encrypted.map(|definition| (definition.name.clone(), definition.value.clone())));
    Ok(Launch {
        service: service.clone(),
        environment: environment.clone(),
        inherited,
        variables,
        always_passed,
        input_hashes,
        time,
    })
}

/// Computes `Launch::input_hashes`. `packages` has the directory and the values of each package of
/// a task runner, and `resolved` has the definitions for the service's own directory.
fn hash_inputs(
    service: &Service,
    state: &State,
    packages: Vec<(&TreePath, Overrides)>,
    resolved: &Resolved,
) -> BTreeMap<TreePath, String> {
    let hash_file =
        |path: &TreePath| Some((path.clone(), digest(state.content(path)?.expose(), 64)));
    let mut hashes: BTreeMap<_, _> = service.files.iter().filter_map(hash_file).collect();

    for (dir, values) in packages {
        let text: String = values
            .into_iter()
            .filter(|(name, _)| service.uses_key(name))
            .map(|(name, value)| format!("{name}={}\0", value.unwrap_or_default().expose()))
            .collect();
        hashes.insert(dir.clone(), digest(text.as_bytes(), 64));
    }

    // A value that cannot be decrypted cannot be compared, so any change to its file counts.
    let undecryptable_files: BTreeSet<_> = resolved
        .effective_definitions()
        .filter(|definition| {
            definition.access_error().is_some() && service.uses_key(&definition.name)
        })
        .filter_map(|definition| definition.source.file())
        .collect();
    hashes.extend(undecryptable_files.into_iter().filter_map(hash_file));
    hashes
}

/// Removes the changed variables from `inherited`, because an app's loader never overrides an
/// inherited variable. A service that was started manually gets the new values in their place.
fn update_inherited(
    inherited: &mut Variables,
    service: &Service,
    state: &State,
    old: &Overrides,
    new: &Overrides,
) {
    for name in differing_keys(old, new) {
        let was_inherited = inherited.remove(&name).is_some();
        // A task runner gets no additional variables: they would hide the values of its packages.
        let may_set =
            was_inherited || service.packages.is_empty() || state.overrides.contains_key(&name);
        if may_set
            && service.is_discovered
            && let Some(Some(value)) = new.get(&name)
        {
            inherited.insert(name, value.clone());
        }
    }
}

/// The inputs of a launch that come from the command that starts the service.
struct LaunchContext<'a> {
    inherited: &'a Variables,
    environment: Option<&'a str>,
    time: Option<&'a Value>,
}

impl LaunchContext<'_> {
    fn resolve(
        &self,
        project: &Project,
        service: &Service,
        dir: &TreePath,
        state: &State,
    ) -> Result<Resolved> {
        let Self { inherited, environment, time } = *self;
        let scope = project.scope_in_environment(dir, Some(service), environment, state);
        let layers = scope.layers(&project.config, state);
        // A server that was started manually has often inherited an old copy of the files' values.
        let inherited_wins = project.config.inherited_wins && !service.is_discovered;
        let layer_stack = project.layer_stack(&layers, scope.loader(), state);
        project.resolve_stack(LayerStack { inherited, inherited_wins, time, ..layer_stack })
    }
}

/// The definitions behind the variables of `launch`, with their sources and errors.
pub fn definitions(project: &Project, launch: &Launch, state: &State) -> Result<Resolved> {
    let Launch { service, inherited, environment, time, .. } = launch;
    let context =
        LaunchContext { inherited, environment: environment.as_deref(), time: time.as_ref() };
    context.resolve(project, service, &service.dir, state)
}

/// Fails if git env would have to give the service a value that it cannot decrypt. An app that
/// loads its own files, for example with `dotenvx run`, is given only the values from git env's
/// encrypted files.
fn check_access(service: &Service, resolved: &Resolved) -> Result<()> {
    let is_given = |definition: &&Definition| service.inject || is_unreadable_by_apps(definition);
    match resolved.effective_definitions().filter(is_given).find_map(Definition::access_error) {
        Some(error) => Err(error.clone()),
        None => Ok(()),
    }
}

/// The value of each variable, except those that cannot be decrypted.
fn readable_values(resolved: &Resolved) -> Overrides {
    let readable =
        resolved.effective_definitions().filter(|definition| definition.access_error().is_none());
    readable.map(|definition| (definition.name.clone(), definition.value.clone())).collect()
}

/// The layers that the service and its packages read. Some of the files may not exist.
pub fn layers_of(
    project: &Project,
    selection: &Selection,
    service: &Service,
    state: &State,
) -> Vec<TreePath> {
    let dirs = [&service.dir].into_iter().chain(&service.packages);
    let mut layers: Vec<_> = dirs
        .flat_map(|dir| {
            project
                .scope_for_directory(selection, dir, Some(service), state)
                .layers(&project.config, state)
        })
        .collect();
    let mut seen = BTreeSet::new();
    layers.retain(|layer| seen.insert(layer.clone()));
    layers
}

/// All environment variables that the service's process is started with.
pub fn process_environment(launch: &Launch) -> Variables {
    inherited_with(
        launch,
        if launch.service.inject { &launch.variables } else { &launch.always_passed },
    )
}

/// The variables that the app sees: its process environment, and the values that it loads itself.
pub fn effective_environment(launch: &Launch) -> Variables {
    let mut variables = inherited_with(launch, &launch.variables);
    variables.extend(process_environment(launch));
    variables
}

/// The launch's inherited variables, with the `given` variables set or removed.
fn inherited_with(launch: &Launch, given: &Overrides) -> Variables {
    let mut variables = launch.inherited.clone();
    // Python buffers output that goes to a file, and loses the buffer when it is stopped.
    variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| Value::new("1"));
    for (name, value) in given {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
    variables
}

/// What differs between two launches.
#[derive(Default)]
pub struct LaunchDiff {
    pub variables: BTreeSet<String>,
    /// The files and package directories whose entry in `Launch::input_hashes` differs.
    pub paths: BTreeSet<TreePath>,
}

impl LaunchDiff {
    pub fn between(old: &Launch, new: &Launch) -> Self {
        Self {
            variables: differing_keys(&old.variables, &new.variables),
            paths: differing_keys(&old.input_hashes, &new.input_hashes),
        }
    }

    /// Whether `service` needs a restart because of these differences.
    pub fn affects(&self, service: &Service) -> bool {
        !self.paths.is_empty() || self.variables.iter().any(|name| service.uses_key(name))
    }
}

fn differing_keys<K: Ord + Clone, V: PartialEq>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
) -> BTreeSet<K> {
    a.keys().chain(b.keys()).filter(|key| a.get(key) != b.get(key)).cloned().collect()
}

/// Whether `definition` is in a file that only git env can decrypt.
fn is_unreadable_by_apps(definition: &Definition) -> bool {
    definition.source.file().is_some_and(|file| !FileFormat::of(file).is_readable_by_apps())
}
