//! Asks about the containers of one launch, and prepares the commands that control them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::compare::{belongs_to, is_in_project};
use super::shared::OtherContainers;
use crate::compose::{Compose, Engine, EngineContainer, EngineError, is_client_variable};
use crate::error::{Error, Kind, Result};
use crate::shell::shell_word;
use crate::store::{Launch, Store};
use crate::value::{Value, Variables};

/// The time for the engine to answer when a service is to be started, stopped or checked.
pub const ENGINE_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether a container of `launch` runs. An engine that is too slow to answer counts as yes, so that
/// a restart fails and is not silently left out.
pub fn are_running(launch: &Launch, root: &Path) -> bool {
    match running_containers(launch, root) {
        Ok(containers) => !containers.is_empty(),
        Err(error) => error == EngineError::TimedOut,
    }
}

/// The launch for the `stop` command, or `None` if no container runs.
pub fn launch_to_stop(
    launch: &Launch,
    root: &Path,
    others: &OtherContainers,
) -> Result<Option<Launch>> {
    let containers = running_containers(launch, root).map_err(|_| {
        let message = "the container engine cannot be reached, so the containers may still run";
        Error::new(Kind::Service, message)
    })?;
    let Some(container) = containers.first() else { return Ok(None) };
    let mut launch = launch.clone();
    // The files may name another project by now.
    if let Some(plan) = &mut launch.containers {
        let name = Some(Value::new(&container.project_name));
        plan.command_variables.insert("COMPOSE_PROJECT_NAME".into(), name);
    }
    // A `stop` or a `down` of the project would also reach the containers of the other work tree.
    if others.in_project(&container.project_name).is_some()
        && let Some(command) = launch.service.compose()
        && let Some(external) = &mut launch.service.external
    {
        let own: BTreeSet<_> = containers.iter().map(|it| shell_word(&it.service)).collect();
        let own = Vec::from_iter(own).join(" ");
        external.stop = format!("{} stop {own}", command.project.shell_command());
    }
    Ok(Some(launch))
}

/// Fails if `launch` would create a second project beside the containers that the service runs now.
/// They are not stopped instead, because the new project would not have their volumes.
pub fn check_same_project(store: &Store, launch: &Launch, root: &Path) -> Result<()> {
    let Some(plan) = &launch.containers else { return Ok(()) };
    let Some(record) = store.service_record(&launch.service.name)? else { return Ok(()) };
    let Some(old) = store.decrypt_launch(&record)? else { return Ok(()) };
    if old.containers.as_ref().is_none_or(|old| old.project_name == plan.project_name) {
        return Ok(());
    }
    // If the engine cannot be reached, the start itself fails.
    let containers = running_containers(&old, root).unwrap_or_default();
    let Some(left) = containers.iter().find(|it| !is_in_project(it, plan)) else { return Ok(()) };
    let message = format!(
        "the name of the Compose project would change, and the containers of {} would keep running; \
         stop the service first",
        left.project_name
    );
    Err(Error::new(Kind::Service, message))
}

/// False if a container of `launch` is known to be failing.
pub fn are_healthy(launch: &Launch, root: &Path) -> bool {
    let is_failing = |container: &EngineContainer| {
        container.status == "restarting" || container.health.as_deref() == Some("unhealthy")
    };
    !running_containers(launch, root).is_ok_and(|containers| containers.iter().any(is_failing))
}

fn running_containers(
    launch: &Launch,
    root: &Path,
) -> std::result::Result<Vec<EngineContainer>, EngineError> {
    let mut containers = Engine::new(root, &launch.inherited, ENGINE_TIMEOUT).containers(false)?;
    containers.retain(|container| belongs_to(container, launch));
    Ok(containers)
}

/// The environment of a Compose command, given the `variables` that any other command would get.
///
/// A `PATH`, `HOME` or `DOCKER_HOST` in the layers is meant for a container. As when the user runs
/// Compose, it must not change which program runs, or which engine it talks to.
pub fn command_environment(launch: &Launch, mut variables: Variables) -> Variables {
    for (name, value) in launch.containers.iter().flat_map(|plan| &plan.command_variables) {
        variables.remove(name);
        variables.extend(value.clone().map(|value| (name.clone(), value)));
    }
    variables.retain(|name, _| !is_client_variable(name));
    variables.extend(launch.inherited.clone().into_iter().filter(|(it, _)| is_client_variable(it)));
    variables
}

/// `script`, with `docker-compose` at its start if the `docker compose` plugin is missing.
pub fn with_installed_compose<'a>(script: &'a str, variables: &Variables) -> Cow<'a, str> {
    match script.strip_prefix("docker compose ") {
        Some(rest) if Compose::find(variables, false) == Some(Compose::Standalone) => {
            format!("{} {rest}", Compose::Standalone.name()).into()
        }
        _ => script.into(),
    }
}
