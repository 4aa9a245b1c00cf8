//! Finds the running containers of this work tree, and the service that each one belongs to.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::compare::{belongs_to, is_outdated, take_missing_values_from, take_values_from};
use super::from_labels::undeclared_service;
use super::plan::command_inside;
use super::shared::{OtherContainers, Shared};
use crate::compose::{Engine, EngineContainer, EngineError, is_client_variable};
use crate::config::Service;
use crate::error::Result;
use crate::format::is_dotenv;
use crate::fs::{self, TreePath};
use crate::project::{Project, Selection};
use crate::service::discover::discover;
use crate::service::launch::plan_launch;
use crate::store::{Launch, State};
use crate::value::Variables;

/// The time for the engine to answer a command that only looks.
pub const LOOK_TIMEOUT: Duration = Duration::from_secs(2);

/// A service that Compose runs.
pub struct ComposeService {
    pub service: Service,
    pub last_launch: Option<Launch>,
    /// The containers that run.
    pub containers: Vec<EngineContainer>,
    /// The service is not declared, and git env did not start it.
    pub was_started_manually: bool,
    /// The containers that another work tree runs for this service.
    pub shared: Shared,
}

#[derive(Default)]
pub struct ComposeServices {
    /// A service whose engine did not answer is left out.
    pub services: Vec<ComposeService>,
    /// The recorded services whose engine did not answer. Their containers may run.
    pub unreachable: Vec<ComposeService>,
    pub has_timed_out: bool,
    /// Whether a `docker` client could not reach its engine.
    pub has_unavailable_engine: bool,
}

impl ComposeService {
    pub fn plan(&self, project: &Project, selection: &Selection, state: &State) -> Result<Launch> {
        plan_launch(project, selection, &self.service, state, self.last_launch.as_ref())
    }

    pub fn is_outdated(&self, wanted: &Launch) -> bool {
        self.containers.iter().any(|container| is_outdated(container, wanted))
    }

    /// Only such a container can be shared, so the engine is not asked about other work trees
    /// without one.
    fn lacks_container_with_fixed_port(&self, wanted: &Launch) -> bool {
        wanted.containers.iter().flat_map(|plan| &plan.services).any(|(name, settings)| {
            !settings.is_dependency
                && !settings.fixed_ports.is_empty()
                && self.containers.iter().all(|own| own.service != *name)
        })
    }

    /// The launch that gives new containers the values that these containers have.
    pub fn current_launch(&self, wanted: &Launch) -> Launch {
        let mut launch = wanted.clone();
        for container in self.containers.iter().filter(|it| is_outdated(it, wanted)) {
            take_values_from(container, &mut launch);
        }
        if !launch.fetched.is_complete() {
            take_missing_values_from(&self.containers, &mut launch);
        }
        launch
    }
}

/// The recorded and the declared Compose services, and one for each other container that runs.
pub fn find_compose_services(
    project: &Project,
    selection: &Selection,
    state: &State,
    timeout: Duration,
) -> Result<ComposeServices> {
    let mut names: BTreeSet<_> = project.config.services.keys().cloned().collect();
    let mut known = BTreeMap::new();
    for record in project.store.service_records()? {
        if record.tree.is_empty()
            && let Some(launch) = project.store.decrypt_launch(&record)?
            && launch.service.compose().is_some()
        {
            known.insert(record.name.clone(), launch);
        }
        names.insert(record.name);
    }
    let mut engines = Engines { root: &project.repo().root, timeout, answers: BTreeMap::new() };
    let mut services = Vec::new();
    let mut unreachable = Vec::new();
    for (name, launch) in &known {
        let running = engines.ask(&launch.inherited);
        let own = running.into_iter().flatten().filter(|it| belongs_to(it, launch));
        let list = if running.is_some() { &mut services } else { &mut unreachable };
        list.push(ComposeService {
            service: project.config.services.get(name).unwrap_or(&launch.service).clone(),
            last_launch: Some(launch.clone()),
            containers: own.cloned().collect(),
            was_started_manually: false,
            shared: Shared::default(),
        });
    }

    let mut declared: Vec<_> = project.config.services.values().collect();
    declared.retain(|service| service.compose().is_some());
    if (!declared.is_empty() || has_compose_file(project, state))
        && let Some(running) = engines.ask(&project.inherited)
    {
        for service in declared.into_iter().filter(|service| !known.contains_key(&service.name)) {
            let mut containers = running.to_vec();
            if !containers.is_empty() {
                // Broken config files must not hide the containers.
                let plan = |state: &State| plan_launch(project, selection, service, state, None);
                let launch = plan(state).or_else(|_| plan(&without_values(state)));
                containers.retain(|it| launch.as_ref().is_ok_and(|launch| belongs_to(it, launch)));
            }
            services.push(ComposeService {
                service: service.clone(),
                last_launch: None,
                containers,
                was_started_manually: false,
                shared: Shared::default(),
            });
        }
        let mut others = BTreeMap::<_, Vec<_>>::new();
        for container in running {
            let mut claimed = services.iter().flat_map(|service| &service.containers);
            if !claimed.any(|it| it.id == container.id) && !is_run_by_command(project, container) {
                let key = (&container.directory, &container.project_name, &container.service);
                others.entry(key).or_default().push(container.clone());
            }
        }
        if !others.is_empty() {
            let servers = discover(project, selection, state)?;
            names.extend(servers.into_iter().map(|server| server.service.name));
        }
        for containers in others.into_values() {
            services.push(ComposeService {
                service: undeclared_service(project, &containers[0], &mut names),
                last_launch: None,
                containers,
                was_started_manually: true,
                shared: Shared::default(),
            });
        }
    }
    if project.has_other_trees() {
        let others = LazyCell::new(|| OtherContainers::find(project, &project.inherited, timeout));
        for found in services.iter_mut().filter(|found| !found.was_started_manually) {
            let Ok(launch) = found.plan(project, selection, state) else { continue };
            if !found.lacks_container_with_fixed_port(&launch) {
                continue;
            }
            let shared = others.shared_with(&launch);
            if !found.containers.iter().any(|own| shared.contains(&own.service)) {
                found.shared = shared;
            }
        }
    }
    let has_error = |error| engines.answers.values().any(|it| it.as_ref().err() == Some(&error));
    Ok(ComposeServices {
        services,
        unreachable,
        has_timed_out: has_error(EngineError::TimedOut),
        has_unavailable_engine: has_error(EngineError::Unavailable),
    })
}

/// A state in which every config file of `state` is deleted.
fn without_values(state: &State) -> State {
    let mut empty = State::default();
    empty.note_removed_since(state);
    empty.removed.retain(is_dotenv);
    empty
}

/// Asks each engine only once. A service stays with the engine of the shell that started it.
struct Engines<'a> {
    root: &'a Path,
    timeout: Duration,
    answers: BTreeMap<Variables, std::result::Result<Vec<EngineContainer>, EngineError>>,
}

impl Engines<'_> {
    fn ask(&mut self, variables: &Variables) -> Option<&[EngineContainer]> {
        let mut key = variables.clone();
        key.retain(|name, _| is_client_variable(name));
        let answer = self.answers.entry(key).or_insert_with(|| {
            let engine = Engine::new(self.root, variables, self.timeout);
            let mut containers = engine.containers(false)?;
            engine.read_images(&mut containers);
            Ok(containers)
        });
        answer.as_deref().ok()
    }
}

/// Looks in the root, in the directories directly below it, and beside each config file.
fn has_compose_file(project: &Project, state: &State) -> bool {
    let root = &project.repo().root;
    let list = |dir: &TreePath| fs::list_directory(&dir.to_path(root)).unwrap_or_default();
    let is_compose_file = |name: &String| {
        name.trim_start_matches("docker-").starts_with("compose")
            && (name.ends_with(".yaml") || name.ends_with(".yml"))
    };
    let top = list(&TreePath::default());
    let below = top.iter().filter(|name| *name != "node_modules").filter_map(TreePath::new);
    let mut directories: BTreeSet<_> = state.files.keys().map(TreePath::parent).collect();
    directories.extend(below.filter(|path| !path.to_path(root).is_symlink()));
    let names_files = |file: &TreePath| {
        file.file_name() == ".env" && state.document(file).is_ok_and(|it| it.has("COMPOSE_FILE"))
    };
    top.iter().any(is_compose_file)
        || directories.iter().any(|dir| list(dir).iter().any(is_compose_file))
        || state.files.keys().any(names_files)
}

/// Whether a declared service runs `container` with a command that git env does not change.
fn is_run_by_command(project: &Project, container: &EngineContainer) -> bool {
    let declared = project.config.services.values().filter(|it| it.compose().is_none());
    declared
        .filter(|it| it.dir == container.directory)
        .filter_map(command_inside)
        .any(|command| command.services.is_empty() || command.services.contains(&container.service))
}
