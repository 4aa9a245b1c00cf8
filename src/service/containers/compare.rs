//! Compares a container that exists with what a launch wants.

use crate::compose::EngineContainer;
use crate::store::{ContainerPlan, ContainerSettings, Launch};
use crate::value::Variables;

/// Whether `container` is one of those that the Compose command of `launch` names.
pub fn belongs_to(container: &EngineContainer, launch: &Launch) -> bool {
    let Some(command) = launch.service.compose() else { return false };
    let is_named = command.services.contains(&container.service);
    // A launch from an earlier version of git env has no plan.
    let Some(plan) = &launch.containers else {
        return launch.service.dir.contains(&container.directory)
            && (is_named || command.services.is_empty());
    };
    let is_target = plan.services.get(&container.service).is_some_and(|it| !it.is_dependency)
        || (command.services.is_empty() && plan.fingerprint.is_none());
    plan.directory == container.directory
        && is_in_project(container, plan)
        && (is_named || is_target)
}

/// Whether `container` has the project name of `plan`.
pub fn is_in_project(container: &EngineContainer, plan: &ContainerPlan) -> bool {
    match &plan.project_name {
        Some(name) => *name == container.project_name,
        None => container.has_default_project_name,
    }
}

/// Whether the variables, the image or the ports of `container` differ from those of `launch`.
/// That is not known while a value of the launch has not been fetched.
pub fn is_outdated(container: &EngineContainer, launch: &Launch) -> bool {
    let wanted = known_settings(container, launch).filter(|_| launch.fetched.is_complete());
    let Some(wanted) = wanted else { return false };
    let differs = |(name, value)| container.environment.get(name) != Some(value);
    wanted.environment.iter().any(differs)
        || own_environment(container, wanted).len() > wanted.environment.len()
        || has_other_image(container, wanted)
        || !wanted.published_ports.is_subset(&container.published_ports)
}

pub fn has_other_image(container: &EngineContainer, wanted: &ContainerSettings) -> bool {
    wanted.image.as_ref().is_some_and(|it| short_image(it) != short_image(&container.image))
}

/// Makes `launch` describe the variables that `container` really has, so that a rollback brings
/// back exactly those.
pub fn take_values_from(container: &EngineContainer, launch: &mut Launch) {
    let Some(wanted) = known_settings(container, launch) else { return };
    let environment = own_environment(container, wanted);
    if let Some(plan) = &mut launch.containers
        && let Some(settings) = plan.services.get_mut(&container.service)
    {
        settings.environment = environment;
        settings.replaces_env_files = true;
        plan.fingerprint = Some(container.id.clone());
        plan.obstacle = None;
    }
}

/// Makes `launch`, which lacks fetched values, describe the values that the `containers` have.
pub fn take_missing_values_from(containers: &[EngineContainer], launch: &mut Launch) {
    if containers.is_empty() || containers.iter().any(|it| known_settings(it, launch).is_none()) {
        return;
    }
    for container in containers {
        take_values_from(container, launch);
    }
    launch.fetched.unread_layers.clear();
    for name in std::mem::take(&mut launch.fetched.missing) {
        let value = containers.iter().find_map(|container| container.environment.get(&name));
        if let Some(plan) = &mut launch.containers {
            plan.command_variables.insert(name.clone(), value.cloned());
        }
        launch.fetched.variables.insert(name, Vec::from_iter(value.cloned()));
    }
}

fn known_settings<'a>(
    container: &EngineContainer,
    launch: &'a Launch,
) -> Option<&'a ContainerSettings> {
    let plan = launch.containers.as_ref().filter(|plan| plan.fingerprint.is_some())?;
    plan.services.get(&container.service)
}

/// The variables of `container`, without those that its image or the `docker` client has added.
fn own_environment(container: &EngineContainer, wanted: &ContainerSettings) -> Variables {
    let mut variables = container.environment.clone();
    variables.retain(|name, value| {
        let is_added = name.to_lowercase().ends_with("_proxy")
            || container.image_environment.as_ref().is_none_or(|it| it.get(name) == Some(value));
        wanted.environment.contains_key(name) || !is_added
    });
    variables
}

/// Some engines report the full name of an image.
fn short_image(name: &str) -> &str {
    let name = name.trim_start_matches("docker.io/").trim_start_matches("library/");
    name.trim_end_matches(":latest")
}
