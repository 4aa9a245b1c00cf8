//! Computes what the containers of a Compose service must be given. It runs no program.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::json;

use super::env_files::EnvFiles;
use super::running::command_environment;
use crate::compose::{Budget, Definition, Model, Sources, read_env_file};
use crate::config::{ComposeCommand, Service};
use crate::crypto::digest;
use crate::display::comma_list;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::service::launch_environment::process_environment;
use crate::service::remote_values::{KnownAnswers, RemoteValues};
use crate::store::{ContainerPlan, ContainerSettings, Launch, State};
use crate::value::Variables;

/// Settings that do not change a container that runs.
const IGNORED_SETTINGS: [&str; 6] =
    ["depends_on", "develop", "env_file", "environment", "profiles", "pull_policy"];

/// The plan for `launch`, whose commands get `variables`. `None` if Compose does not run it.
pub fn plan_containers(
    project: &Project,
    state: &State,
    launch: &Launch,
    remote: &RemoteValues,
    variables: impl FnOnce() -> Variables,
) -> Result<Option<ContainerPlan>> {
    if let Some(command) = launch.service.compose() {
        return plan(project, state, launch, remote, &command, variables()).map(Some);
    }
    let Some(command) = command_inside(&launch.service) else { return Ok(None) };
    let mut services = plan(project, state, launch, remote, &command, variables())?.services;
    services.retain(|_, it| it.replaces_env_files || !it.delivered.is_empty());
    let names: BTreeSet<_> = services.values().flat_map(|it| &it.delivered).collect();
    let values = if names.is_empty() { "a temporary override".into() } else { comma_list(names) };
    let obstacle = format!(
        "the `env_file` of {} would not give it {values}; git env can pass such values only if \
         `start` is a plain `docker compose up -d` command, with no other `restart` command",
        comma_list(services.keys())
    );
    let plan = ContainerPlan { obstacle: Some(obstacle), ..ContainerPlan::default() };
    Ok((!services.is_empty()).then_some(plan))
}

/// The Compose command of a service whose commands git env runs only as they are written.
pub fn command_inside(service: &Service) -> Option<ComposeCommand> {
    let steps = service.command.split(['&', ';', '\n']).map(str::trim);
    let mut steps = steps.take_while(|step| !step.starts_with("cd "));
    steps.find_map(|step| ComposeCommand::parse(step.strip_prefix("exec ").unwrap_or(step)))
}

/// The Compose command inside the command of `launch`, and the containers that it would create.
pub fn plan_inside(project: &Project, launch: &Launch) -> Option<(ComposeCommand, ContainerPlan)> {
    let command = command_inside(&launch.service)?;
    let state = project.load_all_files(&Selection::root(), &[]).ok()?;
    let answers = KnownAnswers { kept: Some(&launch.fetched.answers), fresh: None };
    let remote = RemoteValues::new(launch.service.fetch, answers);
    let plan =
        plan(project, &state, launch, &remote, &command, process_environment(launch)).ok()?;
    Some((command, plan))
}

fn plan(
    project: &Project,
    state: &State,
    launch: &Launch,
    remote: &RemoteValues,
    command: &ComposeCommand,
    variables: Variables,
) -> Result<ContainerPlan> {
    let files = EnvFiles::new(project, launch, remote, state);
    let given = command_environment(launch, variables);
    let (model, variables) = load_model(project, &files, launch, command, given.clone())?;
    let mut plan = ContainerPlan {
        directory: model.directory.clone(),
        project_name: model.name.clone(),
        files: model.files.clone(),
        ..ContainerPlan::default()
    };
    for name in given.keys().chain(variables.keys()) {
        if given.get(name) != variables.get(name) {
            plan.command_variables.insert(name.clone(), variables.get(name).cloned());
        }
    }

    let targets = targets(&model, command);
    let is_known = |name: &String| model.services.get(name).is_some_and(|it| !it.is_partial);
    let are_known =
        targets.iter().all(is_known) && (!command.services.is_empty() || model.problems.is_empty());
    let mut is_complete = are_known;
    let mut described = String::new();
    for name in with_dependencies(&model, &targets) {
        let is_dependency = !targets.contains(name);
        let (mut definition, unset) =
            resolve(&model.services[name], &variables, state, &files.budget);
        let written = &model.services[name];
        let (fixed_ports, port_variables) = written
            .port_origins(&|name| variables.get(name).or(written.defaults.get(name)).cloned());
        let mut settings = ContainerSettings {
            fixed_ports,
            port_variables,
            container_name: definition.get("container_name").as_str().map(String::from),
            depends_on: definition.dependencies(),
            is_stock: definition.is_stock(&project.repo().root),
            is_dependency,
            image: definition.get("image").as_str().map(String::from),
            published_ports: definition.published_ports(),
            ..ContainerSettings::default()
        };
        if !files.fill_environment(&definition, &variables, &mut settings)? {
            is_complete &= is_dependency;
            settings.env_file_hashes.clear();
            if settings.replaces_env_files {
                plan.obstacle = Some(format!(
                    "a variable of {name} cannot be unset, because git env cannot read all of its \
                     env files"
                ));
            }
        }
        if !is_dependency {
            if !unset.is_empty() {
                plan.obstacle = Some(format!(
                    "{} cannot be unset for {name}, because Compose would read it from its `.env`",
                    comma_list(&unset)
                ));
            }
            let builds = command.up_options.iter().any(|option| option == "--build");
            definition.settings.retain(|key, _| {
                !IGNORED_SETTINGS.contains(&key.as_str()) && (builds || key != "build")
            });
            let environment = settings.environment.iter().map(|(name, it)| (name, it.expose()));
            let environment: Vec<_> = environment.collect();
            described +=
                &json!([name, model.name, definition.settings, environment, unset]).to_string();
        }
        plan.services.insert(name.clone(), settings);
    }
    files.check_budget()?;
    plan.fingerprint = is_complete.then(|| digest(described.as_bytes(), 64));

    if !are_known && let Some(file) = model.directory.join(".env") {
        let (_, values) =
            files.unloadable_values(&file, std::slice::from_ref(&file), &variables)?;
        if !values.is_empty() {
            plan.obstacle = Some(format!(
                "Compose cannot load {} itself, and git env cannot tell which containers need \
                 that: {}",
                comma_list(values.keys()),
                model.problems.first().map_or("the Compose file was not found", String::as_str)
            ));
        }
    }
    Ok(plan)
}

/// The model, and the environment that the Compose command needs for its `${NAME}` references.
fn load_model(
    project: &Project,
    files: &EnvFiles,
    launch: &Launch,
    command: &ComposeCommand,
    mut variables: Variables,
) -> Result<(Model, Variables)> {
    let dir = &launch.service.dir;
    // The environment has priority over `--env-file`, so the layers would hide that file's values.
    let named = command.project.env_files.iter().filter_map(|file| dir.join(file));
    for text in named.filter(|file| file.file_name() != ".env").filter_map(|it| files.read(&it)) {
        for name in read_env_file(&text, false, &|_| None, &files.budget).into_keys() {
            variables.remove(&name);
            variables.extend(launch.inherited.get(&name).map(|value| (name, value.clone())));
        }
    }
    let load = |variables: &Variables| {
        let read = &|path: &_| files.read(path);
        Model::load(
            Sources { root: &project.repo().root, read, variables, budget: &files.budget },
            dir,
            &command.project,
        )
    };
    let model = load(&variables);
    let count = variables.len();
    let mut seen = BTreeSet::new();
    for name in with_dependencies(&model, &targets(&model, command)) {
        let listed = &model.services[name].variable_files;
        for file in listed.iter().filter(|file| seen.insert(*file)) {
            for (name, value) in files.unloadable_values(file, listed, &variables)?.1 {
                if let Some(value) = value {
                    variables.entry(name).or_insert(value);
                }
            }
        }
    }
    let variables = command_environment(launch, variables);
    Ok((if variables.len() == count { model } else { load(&variables) }, variables))
}

/// The resolved `definition`, and the variables that it gets although an override unsets them.
fn resolve(
    definition: &Definition,
    variables: &Variables,
    state: &State,
    budget: &Budget,
) -> (Definition, BTreeSet<String>) {
    let unset = RefCell::new(BTreeSet::new());
    let resolved = definition.resolve(
        &|name| {
            let value = variables.get(name).or(definition.defaults.get(name));
            if value.is_some() && state.overrides.get(name) == Some(&None) {
                unset.borrow_mut().insert(name.to_owned());
            }
            value.cloned()
        },
        budget,
    );
    (resolved, unset.into_inner())
}

fn targets(model: &Model, command: &ComposeCommand) -> BTreeSet<String> {
    if !command.services.is_empty() {
        return command.services.iter().cloned().collect();
    }
    let enabled = model.services.iter().filter(|(_, service)| model.is_enabled(service));
    enabled.map(|(name, _)| name.clone()).collect()
}

/// The `targets` that the model has, and their direct and indirect dependencies.
fn with_dependencies<'a>(model: &'a Model, targets: &BTreeSet<String>) -> BTreeSet<&'a String> {
    let mut found = BTreeSet::new();
    let mut pending: Vec<_> = targets.iter().cloned().collect();
    while let Some(name) = pending.pop() {
        if let Some((name, service)) = model.services.get_key_value(&name)
            && found.insert(name)
        {
            pending.extend(service.dependencies());
        }
    }
    found
}
