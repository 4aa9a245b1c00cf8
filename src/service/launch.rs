//! Computes a launch (the settings and variables that a service is started with), and compares two
//! launches.

use std::collections::{BTreeMap, BTreeSet};

use super::app_process::app_of_command;
use super::containers::plan_containers;
use super::delivery::{DeliveryPlanner, LoadingApp, apply_overrides, is_hidden_from_apps};
use crate::config::Service;
use crate::crypto::digest;
use crate::error::Result;
use crate::format::Dynamic;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, LayerStack, Resolved, Scope};
use crate::store::{AppProcesses, ContainerPlan, Launch, Overrides, State};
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
    let context = match earlier {
        Some(earlier) => LaunchContext::of(earlier),
        None => LaunchContext {
            inherited: &project.inherited,
            environment: selection.environment.as_deref(),
            time: None,
            apps: &AppProcesses::new(),
        },
    };
    context.plan(project, service, state, earlier)
}

/// The inputs of a launch that come from the command that starts the service.
#[derive(Clone, Copy)]
pub struct LaunchContext<'a> {
    pub inherited: &'a Variables,
    pub environment: Option<&'a str>,
    /// The value of `${timestamp}`. With `None`, it is the current time.
    pub time: Option<&'a Value>,
    /// How the apps were found running, if the service was started manually.
    pub apps: &'a AppProcesses,
}

impl<'a> LaunchContext<'a> {
    fn of(launch: &'a Launch) -> Self {
        Self {
            inherited: &launch.inherited,
            environment: launch.environment.as_deref(),
            // Without the earlier time, a service that uses `${timestamp}` is stale after a second.
            time: launch.time.as_ref(),
            apps: &launch.apps,
        }
    }

    /// The launch of `service` with the values of `state`. An inherited variable is replaced if its
    /// value in the files has changed since the `earlier` launch.
    pub fn plan(
        self,
        project: &Project,
        service: &Service,
        state: &State,
        earlier: Option<&Launch>,
    ) -> Result<Launch> {
        let time = self.time.cloned().or(project.sources.dynamic_value(Dynamic::Timestamp).ok());
        let context = LaunchContext { time: time.as_ref(), ..self };
        let mut directories = BTreeMap::new();
        for dir in service.packages.iter().chain([&service.dir]) {
            let (scope, resolved) = context.resolve(project, service, dir, state)?;
            check_access(service, &resolved)?;
            directories.insert(dir, (scope, resolved));
        }
        let values_in = |dir: &TreePath| readable_values(&directories[dir].1);
        let packages = service.packages.iter().map(|dir| (dir, values_in(dir))).collect();
        let mut launch = Launch {
            service: service.clone(),
            environment: self.environment.map(str::to_owned),
            inherited: self.inherited.clone(),
            variables: values_in(&service.dir),
            always_passed: Overrides::new(),
            input_hashes: hash_inputs(service, state, packages, &directories[&service.dir].1),
            time,
            apps: AppProcesses::new(),
            needs: Default::default(),
            containers: None,
        };
        if !service.inject {
            self.plan_delivery(project, state, &mut launch, earlier, &directories);
        }
        launch.containers =
            plan_containers(project, state, &launch, || process_environment(&launch))?;
        Ok(launch)
    }

    fn plan_delivery(
        &self,
        project: &Project,
        state: &State,
        launch: &mut Launch,
        earlier: Option<&Launch>,
        directories: &BTreeMap<&TreePath, (Scope, Resolved)>,
    ) {
        let service = &launch.service.clone();
        let values_in = |dir: &TreePath| readable_values(&directories[dir].1);
        launch.apps = self.apps_of(project, service);
        for (dir, app) in &mut launch.apps {
            app.variables = values_in(dir);
        }
        if let Some(earlier) = earlier {
            update_inherited(launch, earlier);
        }
        let mut loading_apps = Vec::new();
        for (dir, process) in &launch.apps {
            let (scope, wanted) = &directories[dir];
            loading_apps.push(LoadingApp { scope, loader: scope.loader(), process, wanted });
        }
        let planner = DeliveryPlanner { project, service, state, inherited: &launch.inherited };
        (launch.always_passed, launch.needs) = planner.plan(&loading_apps);
    }

    /// The apps of `service`. The directory of a task runner counts only if a server runs there.
    fn apps_of(&self, project: &Project, service: &Service) -> AppProcesses {
        let has_own_app = service.packages.is_empty() || self.apps.contains_key(&service.dir);
        let dirs = service.packages.iter().chain(has_own_app.then_some(&service.dir));
        let describe = |dir: &TreePath| match self.apps.get(dir) {
            Some(found) if service.is_discovered => found.clone(),
            _ => app_of_command(project, &service.dir, &service.command),
        };
        dirs.map(|dir| (dir.clone(), describe(dir))).collect()
    }

    fn resolve(
        &self,
        project: &Project,
        service: &Service,
        dir: &TreePath,
        state: &State,
    ) -> Result<(Scope, Resolved)> {
        let Self { inherited, environment, time, .. } = *self;
        // A stored launch does not have the `loader` setting of its service.
        let declared = project.config.services.get(&service.name);
        let settings = declared.filter(|declared| declared.dir == service.dir).unwrap_or(service);
        let scope = project.scope_in_environment(dir, Some(settings), environment, state);
        let layers = scope.layers(&project.config, state);
        // A server that was started manually has often inherited an old copy of the files' values.
        let inherited_wins = project.config.inherited_wins && !service.is_discovered;
        let layer_stack = project.layer_stack(&layers, scope.loader(), state);
        let stack = LayerStack { inherited, inherited_wins, time, ..layer_stack };
        Ok((scope, project.resolve_stack(stack)?))
    }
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

/// Removes the variables that have changed since the `earlier` launch from the inherited variables,
/// because an app's loader never overrides an inherited variable.
///
/// A service that was started manually may rely on its shell to export the files, as with `source
/// .env`. So it gets the new values in their place, and new variables too if it inherited all others.
fn update_inherited(launch: &mut Launch, earlier: &Launch) {
    let Launch { service, inherited, variables, apps, .. } = launch;
    let mut changed = differing_keys(&earlier.variables, variables);
    for package in &service.packages {
        if let (Some(old), Some(new)) = (earlier.apps.get(package), apps.get(package)) {
            changed.extend(differing_keys(&old.variables, &new.variables));
        }
    }
    let has_inherited_all = service.packages.is_empty()
        && !earlier.variables.is_empty()
        && earlier.variables.keys().all(|name| inherited.contains_key(name));
    for name in changed {
        let was_inherited = inherited.remove(&name).is_some();
        if (was_inherited || has_inherited_all)
            && service.is_discovered
            && let Some(Some(value)) = variables.get(&name)
        {
            inherited.insert(name, value.clone());
        }
    }
}

/// The definitions behind the variables of `launch` in `dir`, with their sources and errors. `dir` is
/// the directory of the service, or one of its packages.
pub fn definitions(
    project: &Project,
    launch: &Launch,
    dir: &TreePath,
    state: &State,
) -> Result<Resolved> {
    let (_, resolved) = LaunchContext::of(launch).resolve(project, &launch.service, dir, state)?;
    Ok(resolved)
}

/// Fails if git env would have to give the service a value that it cannot decrypt. An app that
/// loads its own files, for example with `dotenvx run`, decrypts another tool's values itself.
fn check_access(service: &Service, resolved: &Resolved) -> Result<()> {
    let is_given = |definition: &&Definition| service.inject || is_hidden_from_apps(definition);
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

/// A reference such as `${PORT}` to the variable whose value is `port`, so that a readiness check
/// follows changes of that variable. If there is no such variable, returns `port`.
pub fn port_reference_in(variables: &Overrides, port: String) -> String {
    let shortest_name = variables
        .iter()
        .filter(|(_, value)| value.as_ref().is_some_and(|value| value.expose() == port))
        .map(|(name, _)| name)
        .min_by_key(|name| name.len());
    shortest_name.map_or(port, |name| format!("${{{name}}}"))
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
    apply_overrides(&mut variables, given);
    variables
}

/// What differs between two launches.
#[derive(Default)]
pub struct LaunchDiff {
    pub variables: BTreeSet<String>,
    /// The variables that the service gets in another way, such as from git env and no longer from
    /// its own file. Their values may be the same.
    pub delivery: BTreeSet<String>,
    /// The files and package directories whose entry in `Launch::input_hashes` differs.
    pub paths: BTreeSet<TreePath>,
}

impl LaunchDiff {
    pub fn between(old: &Launch, new: &Launch) -> Self {
        let mut delivery = BTreeSet::new();
        if !new.service.inject {
            delivery = differing_keys(&old.always_passed, &new.always_passed);
            delivery.extend(differing_keys(&old.needs.obstacles, &new.needs.obstacles));
        }
        let diff = Self {
            variables: differing_keys(&old.variables, &new.variables),
            delivery,
            paths: differing_keys(&old.input_hashes, &new.input_hashes),
        };
        match (&old.containers, &new.containers) {
            (Some(old), Some(new)) => diff.for_containers(old, new),
            _ => diff,
        }
    }

    /// A container is affected only through the resolved configuration of its Compose service.
    fn for_containers(mut self, old: &ContainerPlan, new: &ContainerPlan) -> Self {
        if new.fingerprint.is_some() && old.fingerprint == new.fingerprint {
            self.variables.clear();
            self.delivery.clear();
            self.paths.retain(|path| !new.has_env_file(path));
            return self;
        }
        self.variables.extend(differing_keys(&old.command_variables, &new.command_variables));
        for (name, new) in new.services.iter().filter(|(_, new)| !new.is_dependency) {
            if let Some(old) = old.services.get(name) {
                self.variables.extend(differing_keys(&old.environment, &new.environment));
            }
        }
        if self.variables.is_empty() && old.fingerprint != new.fingerprint {
            self.paths.extend(new.files.iter().cloned());
        }
        self
    }

    /// Whether `service` needs a restart because of these differences.
    pub fn affects(&self, service: &Service) -> bool {
        !self.paths.is_empty() || self.names().any(|name| service.uses_key(name))
    }

    /// The variables whose value or delivery differs.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.variables.union(&self.delivery)
    }
}

fn differing_keys<K: Ord + Clone, V: PartialEq>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
) -> BTreeSet<K> {
    a.keys().chain(b.keys()).filter(|key| a.get(key) != b.get(key)).cloned().collect()
}
