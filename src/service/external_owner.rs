//! Tells whether what a `status` command sees belongs to this work tree.
//!
//! The work trees have the same commands, and often the same ports and container names. So a
//! `status` command can succeed for the server of another work tree, and `stop` would then end it.

use std::path::Path;

use super::commands::is_running_externally;
use super::containers::{ENGINE_TIMEOUT, OtherContainers, plan_inside, project_name};
use super::service_ports::ports_of_external;
use crate::compose::{Engine, EngineContainer};
use crate::error::{Error, Kind, Result};
use crate::process::{ProcessTable, listeners_on};
use crate::project::Project;
use crate::store::Launch;

/// Whether the external service of `launch` runs for this work tree.
pub fn is_running_here(project: &Project, launch: &Launch) -> bool {
    is_running_externally(launch, &project.repo().root)
        && tree_that_answers(project, launch).is_none()
}

/// The name of the other work tree that has a port or a container of an external service, if this
/// work tree has none of them.
pub fn tree_that_answers(project: &Project, launch: &Launch) -> Option<String> {
    if !has_own_commands(project, launch) {
        return None;
    }
    let root = &project.repo().root;
    let ports: Vec<_> = ports_of_external(launch).iter().map(|it| it.port).collect();
    let pids: Vec<_> = ports.iter().flat_map(|port| listeners_on(*port)).collect();
    if !pids.is_empty() {
        if process_in(root, &pids).is_some() {
            return None;
        }
        let mut trees = project.other_trees().ok()?.into_iter();
        if let Some(tree) = trees.find(|tree| process_in(&tree.root, &pids).is_some()) {
            return Some(tree.name);
        }
    }
    let plan = plan_inside(project, launch).map(|(_, plan)| plan);
    if ports.is_empty() && plan.is_none() {
        return None;
    }
    let is_of_service = |container: &EngineContainer| {
        ports.iter().any(|port| container.published_ports.contains(port))
            || plan.iter().any(|plan| {
                plan.services.get(&container.service).is_some_and(|wanted| {
                    container.project_name == project_name(plan, root)
                        || wanted.container_name.as_ref() == Some(&container.name)
                        || !wanted.published_ports.is_disjoint(&container.published_ports)
                })
            })
    };
    let others = OtherContainers::find(project, &launch.inherited, ENGINE_TIMEOUT);
    let other = others.running().find(|other| is_of_service(&other.container))?;
    let own = Engine::new(root, &launch.inherited, ENGINE_TIMEOUT).containers(false);
    (!own.unwrap_or_default().iter().any(is_of_service)).then(|| other.tree.name.clone())
}

/// Fails if the `stop` command could reach the containers of another work tree. git env does not
/// understand such a command, so it cannot limit it to the containers of this work tree.
pub fn check_stop_command(project: &Project, launch: &Launch) -> Result<()> {
    if !has_own_commands(project, launch) {
        return Ok(());
    }
    let Some((_, plan)) = plan_inside(project, launch) else { return Ok(()) };
    let root = &project.repo().root;
    let name = project_name(&plan, root);
    let others = OtherContainers::find(project, &launch.inherited, ENGINE_TIMEOUT);
    let other = others.running().find(|other| other.container.project_name == name);
    match other.filter(|_| is_running_externally(launch, root)) {
        None => Ok(()),
        Some(other) => {
            let message = format!(
                "the stop command of {} was not run, because the work tree {} has containers in \
                 the same Compose project, {name}; stop this work tree's containers by name",
                launch.service.name, other.tree.name
            );
            Err(Error::new(Kind::Service, message))
        }
    }
}

/// For a Compose service, the engine says which work tree each container belongs to.
fn has_own_commands(project: &Project, launch: &Launch) -> bool {
    launch.service.external.is_some()
        && launch.service.compose().is_none()
        && project.has_other_trees()
}

/// Whether the process `pid` runs in another work tree. It then has none of this work tree's values.
pub fn runs_in_other_tree(project: &Project, pid: i32) -> bool {
    let trees = project.other_trees().unwrap_or_default();
    trees.iter().any(|tree| process_in(&tree.root, &[pid]).is_some())
}

/// One of `pids` that runs in the work tree at `root`, and not in a work tree inside it.
pub fn process_in(root: &Path, pids: &[i32]) -> Option<i32> {
    let directories = ProcessTable::read(root).working_directories;
    pids.iter().copied().find(|pid| {
        directories.get(pid).is_some_and(|directory| {
            directory.ancestors().find(|it| it.join(".git").exists()) == Some(root)
        })
    })
}
