//! Computes a launch (the settings and variables that a service is started with).

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::containers::plan_containers;
use super::delivery::is_hidden_from_apps;
use super::launch_environment::process_environment;
use super::own_fetching::{Wrappers, has_inherited_value};
use super::remote_values::{
    KnownAnswers, Pending, RemoteValues, fetching_is_off_error, masked_value_error,
};
use super::service_apps::{ServiceApps, readable_values};
use crate::config::Service;
use crate::crypto::digest;
use crate::error::Result;
use crate::format::Dynamic;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, LayerStack, Resolved, Scope};
use crate::store::{AppProcesses, Launch, Overrides, State};
use crate::value::{Value, Variables};

/// The launch of `service` with the values of `state`. It keeps the inherited variables and the
/// environment of an `earlier` launch, so that a change from another shell does not alter the
/// service's PATH. It also keeps that launch's fetched values, and fetches nothing.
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
            answers: KnownAnswers::default(),
        },
    };
    context.plan(project, service, state, earlier)
}

/// `launch` as it is with other `answers`, and what it then still lacks.
pub fn plan_again(
    project: &Project,
    launch: &Launch,
    state: &State,
    answers: KnownAnswers,
) -> Result<(Launch, Pending)> {
    let context = LaunchContext { answers, ..LaunchContext::of(launch) };
    context.plan_with_pending(project, &launch.service, state, None)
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
    pub answers: KnownAnswers<'a>,
}

impl<'a> LaunchContext<'a> {
    fn of(launch: &'a Launch) -> Self {
        Self {
            inherited: &launch.inherited,
            environment: launch.environment.as_deref(),
            // Without the earlier time, a service that uses `${timestamp}` is stale after a second.
            time: launch.time.as_ref(),
            apps: &launch.apps,
            answers: KnownAnswers { kept: Some(&launch.fetched.answers), fresh: None },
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
        Ok(self.plan_with_pending(project, service, state, earlier)?.0)
    }

    fn plan_with_pending(
        self,
        project: &Project,
        service: &Service,
        state: &State,
        earlier: Option<&Launch>,
    ) -> Result<(Launch, Pending)> {
        let remote = RemoteValues::new(service.fetch, self.answers);
        let time = self.time.cloned().or(project.sources.dynamic_value(Dynamic::Timestamp).ok());
        let context = LaunchContext { time: time.as_ref(), ..self };
        let mut directories = BTreeMap::new();
        for dir in service.packages.iter().chain([&service.dir]) {
            let scope = context.scope(project, service, dir, state);
            let layers = scope.layers(&project.config, state);
            let stack = context.layer_stack(project, service, &scope, &layers, state);
            let resolved = remote.resolve(project, stack)?;
            check_access(service, &resolved, &remote, state)?;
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
            input_hashes: hash_inputs(
                service,
                state,
                packages,
                directories.values().map(|it| &it.1),
            ),
            time: time.clone(),
            apps: AppProcesses::new(),
            needs: Default::default(),
            containers: None,
            fetched: Default::default(),
        };
        let apps = ServiceApps { project, state, directories: &directories };
        if service.inject {
            apps.plan_injection(&mut launch);
        } else {
            apps.plan_delivery(&mut launch, self.apps, earlier);
        }
        if let Some(earlier) = earlier.filter(|_| service.external.is_none()) {
            apps.check_assignments(&mut launch, earlier);
        }
        for (scope, resolved) in directories.values() {
            context.require_remote_values(project, &launch, (scope, resolved), state, &remote);
        }
        launch.containers =
            plan_containers(project, state, &launch, &remote, || process_environment(&launch))?;
        let pending = remote.finish(&mut launch);
        Ok((launch, pending))
    }

    /// Tells `remote` which values of one directory the service can get only from git env.
    fn require_remote_values(
        &self,
        project: &Project,
        launch: &Launch,
        (scope, resolved): (&Scope, &Resolved),
        state: &State,
        remote: &RemoteValues,
    ) {
        let service = &launch.service;
        let found = self.apps.get(&scope.directory).filter(|_| service.is_discovered);
        let wrappers = LazyCell::new(|| Wrappers::of(project, service, found));
        let is_required = |definition: &&Definition| {
            // No wrapper reads a temporary override or git env's own encrypted file.
            let is_visible = service.inject || !is_hidden_from_apps(definition);
            remote.applies_to(definition)
                && !(is_visible && wrappers.supply(definition, state))
                && !has_inherited_value(launch, definition, resolved)
        };
        let layers = scope.layers(&project.config, state);
        let stack = self.layer_stack(project, service, scope, &layers, state);
        let mut unread = resolved.unread_layers.clone();
        unread.retain(|file| !wrappers.read_layer(file, state));
        remote.require(stack, resolved.effective_definitions().filter(is_required), &unread);
    }

    fn scope(&self, project: &Project, service: &Service, dir: &TreePath, state: &State) -> Scope {
        // A stored launch does not have the `loader` setting of its service.
        let declared = project.config.services.get(&service.name);
        let settings = declared.filter(|declared| declared.dir == service.dir).unwrap_or(service);
        project.scope_in_environment(dir, Some(settings), self.environment, state)
    }

    fn layer_stack<'s>(
        &'s self,
        project: &'s Project,
        service: &Service,
        scope: &Scope,
        layers: &'s [TreePath],
        state: &'s State,
    ) -> LayerStack<'s> {
        let Self { inherited, time, .. } = *self;
        // A server that was started manually has often inherited an old copy of the files' values.
        let inherited_wins = project.config.inherited_wins && !service.is_discovered;
        let layer_stack = project.layer_stack(layers, scope.loader(), state);
        LayerStack { inherited, inherited_wins, time, ..layer_stack }
    }
}

/// Computes `Launch::input_hashes`. `packages` has the directory and the values of each package of
/// a task runner, and `resolved` has the definitions for each directory.
fn hash_inputs<'a>(
    service: &Service,
    state: &State,
    packages: Vec<(&TreePath, Overrides)>,
    resolved: impl Iterator<Item = &'a Resolved> + Clone,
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
    hashes.extend(resolved.clone().flat_map(|it| &it.unread_layers).filter_map(hash_file));
    let undecryptable_files: BTreeSet<_> = resolved
        .flat_map(Resolved::effective_definitions)
        .filter(|definition| definition.has_only_mask() && service.uses_key(&definition.name))
        .filter_map(|definition| definition.source.file())
        .collect();
    hashes.extend(undecryptable_files.into_iter().filter_map(hash_file));
    hashes
}

/// The definitions behind the variables of `launch` in `dir`, with their sources and errors. `dir` is
/// the directory of the service, or one of its packages. They have no fetched values.
pub fn definitions(
    project: &Project,
    launch: &Launch,
    dir: &TreePath,
    state: &State,
) -> Result<Resolved> {
    let context = LaunchContext::of(launch);
    let scope = context.scope(project, &launch.service, dir, state);
    let layers = scope.layers(&project.config, state);
    project.resolve_stack(context.layer_stack(project, &launch.service, &scope, &layers, state))
}

/// Fails if git env would have to give the service a value that it can neither decrypt nor fetch.
fn check_access(
    service: &Service,
    resolved: &Resolved,
    remote: &RemoteValues,
    state: &State,
) -> Result<()> {
    let is_encrypted = |file: &&TreePath| state.is_wrapped_by_sops(file);
    if let Some(file) = resolved.unread_layers.iter().find(is_encrypted)
        && service.inject
        && !service.fetch
    {
        return Err(fetching_is_off_error(service, file.as_str()));
    }
    let is_given = |definition: &&Definition| {
        (service.inject || is_hidden_from_apps(definition)) && !remote.applies_to(definition)
    };
    match resolved.effective_definitions().filter(is_given).find(|it| it.has_only_mask()) {
        Some(definition) => Err(masked_value_error(service, definition)),
        None => Ok(()),
    }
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
