//! Starts or recreates the containers of a Compose service, and waits until they are healthy.

use std::collections::BTreeSet;
use std::io::PipeWriter;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use super::invocation::ComposeInvocation;
use super::running::ENGINE_TIMEOUT;
use crate::compose::{Compose, Engine, EngineContainer, resolved_environment};
use crate::config::ComposeCommand;
use crate::display::comma_list;
use crate::service::command_recorder::CommandRecorder;
use crate::service::commands::{
    COMMAND_TIMEOUT, INTERRUPTED, IsCancelled, SETTLE_TIME, StepResult, spawn_command,
    wait_for_command,
};
use crate::shell::shell_word;
use crate::value::Value;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A container may fail once or twice while it waits for another one.
const RESTART_LIMIT: u64 = 3;

pub struct ContainerStart<'a> {
    pub invocation: &'a ComposeInvocation,
    /// The pipe to the service's log.
    pub output: Option<&'a PipeWriter>,
    pub recorder: Option<&'a CommandRecorder>,
    /// How long the containers may take to become healthy.
    pub timeout: Duration,
    pub was_running: bool,
    pub is_cancelled: IsCancelled<'a>,
}

impl ContainerStart<'_> {
    /// Succeeds only if the containers are healthy, and have the variables that Compose resolved.
    pub fn run(&self) -> StepResult {
        let config = self.invocation.prepare()?;
        let mut ran_before = BTreeSet::new();
        if self.was_running && !self.is_single() {
            let running = self.containers(&config)?.into_iter().filter(|it| it.status == "running");
            ran_before.extend(running.map(|container| container.service));
        }
        let result = self.up(&config).and_then(|()| self.wait(&config, &ran_before));
        if result.is_err() && !(self.is_cancelled)() {
            _ = Self { recorder: None, ..*self }
                .compose(&["logs", "--no-color", "--tail", "50"], ENGINE_TIMEOUT);
        }
        // The engine would keep restarting the containers of a failed start.
        if result.is_err() && !self.was_running {
            let without_log =
                Self { output: None, recorder: None, is_cancelled: &|| false, ..*self };
            _ = without_log.compose(&["stop"], COMMAND_TIMEOUT);
        }
        result
    }

    fn up(&self, config: &Json) -> StepResult {
        let ComposeInvocation { command, launch, .. } = self.invocation;
        let restart = launch.service.external.as_ref().and_then(|it| it.restart.as_deref());
        let restart = restart.filter(|_| self.was_running).and_then(ComposeCommand::parse);
        let options =
            &restart.as_ref().filter(|it| it.is_detached_up).unwrap_or(command).up_options;
        let seconds = self.timeout.as_secs().max(1).to_string();
        let mut arguments = vec!["up", "-d"];
        // Among several services there can be a job that ends, which `--wait` takes for a failure.
        if self.is_single() {
            arguments.extend(["--wait", "--wait-timeout", &seconds]);
        }
        arguments.extend(options.iter().map(String::as_str));
        let run = |arguments: &[&str]| {
            self.compose(arguments, COMMAND_TIMEOUT.saturating_add(self.timeout)).map_err(
                |reason| {
                    let containers = self.containers(config).unwrap_or_default();
                    containers
                        .iter()
                        .find_map(|container| self.failure(container))
                        .unwrap_or(reason)
                },
            )
        };
        if !self.was_running {
            return run(&arguments);
        }
        // A dependency is a service of its own, and is recreated only if its own values change.
        arguments.push("--no-deps");
        if !self.is_single() {
            let ids = || -> Result<BTreeSet<_>, Value> {
                Ok(self.containers(config)?.into_iter().map(|container| container.id).collect())
            };
            let before = ids()?;
            run(&arguments)?;
            if ids()? != before {
                return Ok(());
            }
        }
        arguments.push("--force-recreate");
        run(&arguments)
    }

    /// A container may be a job that ends normally, unless its service is in `ran_before`.
    fn wait(&self, config: &Json, ran_before: &BTreeSet<String>) -> StepResult {
        let began = Instant::now();
        let mut runs = Vec::new();
        let mut unchanged_since = began;
        loop {
            let containers = self.containers(config)?;
            if containers.is_empty() {
                return Err(Value::new("Compose has started no container"));
            }
            if let Some(failure) = containers.iter().find_map(|container| self.failure(container)) {
                return Err(failure);
            }
            let has_exited = |container: &&EngineContainer| container.status == "exited";
            let mut exited = containers.iter().filter(has_exited);
            let have_all_exited = exited.clone().count() == containers.len();
            if let Some(ended) =
                exited.find(|it| have_all_exited || ran_before.contains(&it.service))
            {
                let name = &ended.service;
                return Err(Value::new(format!("the container {name} exited with status 0")));
            }
            let current: Vec<_> = containers.iter().map(|it| (it.id.clone(), it.started)).collect();
            if std::mem::replace(&mut runs, current) != runs {
                unchanged_since = Instant::now();
            }
            let is_ready = |container: &EngineContainer| match container.status.as_str() {
                "running" => match &container.health {
                    Some(health) => health == "healthy",
                    None => unchanged_since.elapsed() >= SETTLE_TIME.min(self.timeout),
                },
                status => status == "exited",
            };
            let Some(waiting) = containers.iter().find(|container| !is_ready(container)) else {
                return containers.iter().try_for_each(|it| check_values(it, config));
            };
            if (self.is_cancelled)() {
                return Err(Value::new(INTERRUPTED));
            }
            if began.elapsed() > self.timeout.saturating_add(SETTLE_TIME) {
                let (name, timeout) = (&waiting.service, self.timeout);
                return Err(Value::new(format!(
                    "the container {name} was not ready for {timeout:?}"
                )));
            }
            sleep(POLL_INTERVAL);
        }
    }

    /// Why `container` will not become ready.
    fn failure(&self, container: &EngineContainer) -> Option<Value> {
        let EngineContainer { service, exit_code, health_output, .. } = container;
        let cause = match (container.status.as_str(), container.health.as_deref()) {
            ("exited" | "dead", _) if *exit_code != 0 || self.is_single() => {
                format!("exited with status {exit_code}")
            }
            ("restarting", _) if container.restart_count >= RESTART_LIMIT => {
                format!("keeps exiting with status {exit_code}")
            }
            ("running", Some("unhealthy")) => match health_output.expose() {
                // Docker cuts long output, and a part of a secret may not be recognized.
                output if output.is_empty() || output.len() > 300 => "is unhealthy".into(),
                output => format!("is unhealthy: {output}"),
            },
            _ => return None,
        };
        Some(Value::new(format!("the container {service} {cause}")))
    }

    fn is_single(&self) -> bool {
        self.invocation.command.services.len() == 1
    }

    /// The containers of the named services, also those that have stopped.
    fn containers(&self, config: &Json) -> Result<Vec<EngineContainer>, Value> {
        let ComposeInvocation { command, launch, root, .. } = self.invocation;
        let mut containers = Engine::new(root, &launch.inherited, ENGINE_TIMEOUT)
            .containers(true)
            .map_err(|_| Value::new("`docker ps` failed, so the containers cannot be checked"))?;
        containers.retain(|container| {
            config["name"] == container.project_name
                && config["services"].get(&container.service).is_some()
                && (command.services.is_empty() || command.services.contains(&container.service))
        });
        Ok(containers)
    }

    /// Runs Compose with `arguments`, followed by the names of the services.
    fn compose(&self, arguments: &[&str], timeout: Duration) -> StepResult {
        let ComposeInvocation { command, options, launch, root, .. } = self.invocation;
        let program = if command.is_standalone { Compose::Standalone } else { Compose::Plugin };
        let mut words = options.arguments();
        words.extend(arguments.iter().map(ToString::to_string).chain(command.services.clone()));
        let words: Vec<_> = words.iter().map(shell_word).collect();
        let script = format!("{} {}", program.name(), words.join(" "));
        let output = self.output.and_then(|pipe| pipe.try_clone().ok());
        let process = spawn_command(
            launch,
            &script,
            &launch.service.dir.to_path(root),
            output,
            self.recorder,
        )?;
        wait_for_command("Compose", process, timeout, self.is_cancelled)
    }
}

fn check_values(container: &EngineContainer, config: &Json) -> StepResult {
    let mut wrong = resolved_environment(config, &container.service);
    wrong.retain(|name, value| container.environment.get(name) != Some(value));
    if wrong.is_empty() {
        return Ok(());
    }
    let (service, names) = (&container.service, comma_list(wrong.keys()));
    Err(Value::new(format!("the container {service} does not have the new value of {names}")))
}
