//! Gives containers the values that Compose cannot load from their env files.
//!
//! One more Compose file sets each such variable to a reference, such as `${GIT_ENV_VALUE_0}`. The
//! values themselves are only in the environment of the Compose command.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Map, Value as Json, json};

use super::running::{ENGINE_TIMEOUT, command_environment};
use super::shared::OtherContainers;
use crate::compose::{Compose, resolved_environment};
use crate::config::{ComposeCommand, ComposeOptions};
use crate::crypto::digest;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::project::Project;
use crate::secret::{Redactor, Secrets};
use crate::service::launch_environment::process_environment;
use crate::store::{ContainerSettings, Launch};
use crate::value::Value;

/// How to run Compose for one launch.
pub struct ComposeInvocation {
    pub command: ComposeCommand,
    /// The options that select the project, with the additional file.
    pub options: ComposeOptions,
    /// The launch, with the delivered values among the variables of its commands.
    pub launch: Launch,
    pub root: PathBuf,
    /// The path and the text of the additional file.
    file: Option<(PathBuf, String)>,
}

impl ComposeInvocation {
    /// Returns `None` if Compose does not run the service.
    pub fn new(project: &Project, launch: &Launch) -> Option<Self> {
        let command = launch.service.compose()?;
        let root = project.repo().root.clone();
        let mut options = command.project.clone();
        let mut launch = launch.clone();
        let mut file = None;
        if let Some(plan) = &mut launch.containers {
            let mut text = String::new();
            for (service, settings) in &mut plan.services {
                // A rollback can come after the user has edited the files.
                settings.replaces_env_files |= have_env_files_changed(project, settings);
                if settings.replaces_env_files {
                    settings.delivered = settings.environment.keys().cloned().collect();
                } else if settings.delivered.is_empty() {
                    continue;
                }
                let mut references = Map::new();
                for name in &settings.delivered {
                    let variable = format!("GIT_ENV_VALUE_{}", plan.command_variables.len());
                    references
                        .insert(name.clone(), json!(format!("${{{variable}?set by git env}}")));
                    plan.command_variables
                        .insert(variable, settings.environment.get(name).cloned());
                }
                text += &format!("  {}:\n    environment: {}\n", json!(service), json!(references));
                if settings.replaces_env_files {
                    text += "    env_file: !reset []\n";
                }
            }
            if !text.is_empty() {
                let path = project.store.compose_file_path(&launch.service.name);
                if options.files.is_empty() {
                    let dir = &launch.service.dir;
                    options.files = plan.files.iter().map(|file| file.relative_to(dir)).collect();
                }
                options.files.push(path.to_string_lossy().into_owned());
                file = Some((path, format!("services:\n{text}")));
            }
        }
        Some(Self { command, options, launch, root, file })
    }

    /// Limits the command to the containers that no other work tree runs for this one.
    pub fn leave_out_shared(&mut self, project: &Project) -> Result<()> {
        let others = OtherContainers::find(project, &self.launch.inherited, ENGINE_TIMEOUT);
        let shared = others.shared_with(&self.launch);
        if shared.is_whole {
            let message = "another work tree now runs its containers; start it again to share them";
            return Err(Error::new(Kind::Service, message));
        }
        if let Some(plan) =
            self.launch.containers.as_ref().filter(|_| !shared.containers.is_empty())
        {
            shared.note_outdated(project, &self.launch);
            let own = plan
                .services
                .iter()
                .filter(|(name, it)| !it.is_dependency && !shared.contains(name));
            self.command.services = own.map(|(name, _)| name.clone()).collect();
        }
        Ok(())
    }

    /// Fails if a container of `launch` would not get its values. It stops and starts nothing.
    ///
    /// Returns the secrets that Compose resolved, also from files that git env does not read.
    pub fn check(project: &Project, launch: &Launch, redactor: &Redactor) -> Result<Secrets> {
        let failure = |message: &str| Error::new(Kind::Service, message);
        if let Some(obstacle) = launch.containers.as_ref().and_then(|plan| plan.obstacle.as_ref()) {
            return Err(failure(obstacle));
        }
        let mut secrets = Secrets::default();
        let Some(invocation) = Self::new(project, launch) else { return Ok(secrets) };
        let config =
            invocation.prepare().map_err(|reason| failure(redactor.text(&reason).as_str()))?;
        for service in config["services"].as_object().into_iter().flat_map(Map::keys) {
            for (name, value) in resolved_environment(&config, service) {
                secrets.collect_from_value(&project.classifier, &name, &value);
            }
        }
        Ok(secrets)
    }

    /// Writes the additional file, and asks Compose for the configuration that it would then use.
    pub fn prepare(&self) -> std::result::Result<Json, Value> {
        let Self { command, launch, .. } = self;
        let variables = command_environment(launch, process_environment(launch));
        let compose = Compose::find(&variables, command.is_standalone).ok_or_else(|| {
            Value::new("neither `docker compose` nor `docker-compose` is installed")
        })?;
        if let Some((path, text)) = &self.file {
            fs::write_private(path, text.as_bytes()).map_err(|error| Value::new(error.message))?;
        }
        let directory = launch.service.dir.to_path(&self.root);
        let config =
            compose.config(&self.options.arguments(), &command.services, &directory, &variables)?;

        let none = BTreeMap::new();
        for (service, settings) in launch.containers.as_ref().map_or(&none, |plan| &plan.services) {
            let resolved = resolved_environment(&config, service);
            let differs = |name: &&String| resolved.get(*name) != settings.environment.get(*name);
            let mut wrong: BTreeSet<_> = settings.delivered.iter().filter(differs).collect();
            if settings.replaces_env_files {
                wrong.extend(resolved.keys().filter(differs));
            }
            if !wrong.is_empty() && config["services"].get(service).is_some() {
                let names = comma_list(wrong);
                return Err(Value::new(format!(
                    "Compose would not give the container {service} the right value of {names}"
                )));
            }
        }
        Ok(config)
    }
}

fn have_env_files_changed(project: &Project, settings: &ContainerSettings) -> bool {
    settings.env_file_hashes.iter().any(|(path, hash)| {
        let content = project.store.read_file(path).ok().flatten();
        content.map(|content| digest(content.expose(), 64)) != *hash
    })
}
