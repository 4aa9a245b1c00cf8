//! Finds the containers of the other work trees, and decides which of them this work tree uses.
//!
//! Most Compose files publish a database on a fixed port. A second container could not start, and
//! this work tree's URLs lead to the first one anyway. Nothing is recorded about a shared container,
//! so no command of this work tree can stop or recreate it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::compare::{has_other_image, is_outdated};
use crate::compose::{Engine, EngineContainer, default_project_name};
use crate::diagnostic::{OtherTreeNote, TreeName};
use crate::project::Project;
use crate::store::{ContainerPlan, Launch};
use crate::value::Variables;

#[derive(Clone)]
pub struct OtherContainer {
    pub tree: TreeName,
    pub container: EngineContainer,
}

/// The containers of the repository's other work trees, also those that have stopped.
#[derive(Default)]
pub struct OtherContainers {
    pub all: Vec<OtherContainer>,
}

/// The containers of other work trees that one service uses in place of its own.
#[derive(Clone, Default)]
pub struct Shared {
    pub containers: Vec<OtherContainer>,
    /// The service has no container of its own.
    pub is_whole: bool,
}

/// A container that another work tree runs for both.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SharedWith {
    /// The name of the Compose service.
    pub container: String,
    pub work_tree: String,
}

pub fn project_name(plan: &ContainerPlan, root: &Path) -> String {
    plan.project_name.clone().unwrap_or_else(|| default_project_name(&plan.directory.to_path(root)))
}

impl OtherContainers {
    /// Finds none if the engine does not answer. A start then fails by itself.
    pub fn find(project: &Project, variables: &Variables, timeout: Duration) -> Self {
        let trees = project.other_trees().unwrap_or_default();
        if trees.is_empty() {
            return Self::default();
        }
        let roots: Vec<_> = trees.iter().map(|tree| tree.root.as_path()).collect();
        let engine = Engine::new(&project.repo().root, variables, timeout);
        let found = engine.containers_of(&roots, true).unwrap_or_default();
        let (indexes, mut containers): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        engine.read_images(&mut containers);
        let with_tree = |(index, container): (usize, _)| OtherContainer {
            tree: trees[index].label(),
            container,
        };
        Self { all: indexes.into_iter().zip(containers).map(with_tree).collect() }
    }

    pub fn on_port(&self, port: u16) -> Option<&OtherContainer> {
        self.running().find(|other| other.container.published_ports.contains(&port))
    }

    pub fn running(&self) -> impl Iterator<Item = &OtherContainer> {
        let states = ["running", "restarting", "paused"];
        self.all.iter().filter(move |other| states.contains(&other.container.status.as_str()))
    }

    pub fn in_project(&self, name: &str) -> Option<&OtherContainer> {
        self.all.iter().find(|other| other.container.project_name == name)
    }

    pub fn shared_with(&self, launch: &Launch) -> Shared {
        let Some(plan) = launch.containers.as_ref().filter(|plan| plan.fingerprint.is_some())
        else {
            return Shared::default();
        };
        let mut shared = Shared::default();
        let mut own = Vec::new();
        for (name, _) in plan.services.iter().filter(|(_, it)| !it.is_dependency) {
            match self.usable_for(plan, name) {
                Some(other) => shared.containers.push(other.clone()),
                None => own.push(name),
            }
        }
        // A container reaches another by its name only inside one project's network.
        let needs_shared = |name: &&String| {
            let needed = with_dependencies(plan, name);
            !plan.services[*name].is_stock || needed.iter().any(|name| shared.contains(name))
        };
        if own.iter().any(needs_shared) {
            return Shared::default();
        }
        shared.is_whole = own.is_empty() && !shared.containers.is_empty();
        shared
    }

    /// The container of the same Compose service that has the image and all the ports of `name`, if
    /// one of the ports is fixed and the service does not run the code of its work tree.
    fn usable_for(&self, plan: &ContainerPlan, name: &String) -> Option<&OtherContainer> {
        let settings = &plan.services[name];
        let other = settings.fixed_ports.iter().find_map(|port| self.on_port(*port))?;
        let is_stock = |name: &&String| plan.services.get(*name).is_some_and(|it| it.is_stock);
        let is_usable = other.container.service == *name
            && other.container.directory == plan.directory
            && !has_other_image(&other.container, settings)
            && settings.published_ports.is_subset(&other.container.published_ports)
            && with_dependencies(plan, name).iter().all(is_stock);
        is_usable.then_some(other)
    }
}

fn with_dependencies<'a>(plan: &'a ContainerPlan, name: &'a String) -> BTreeSet<&'a String> {
    let mut found = BTreeSet::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            pending.extend(plan.services.get(name).into_iter().flat_map(|it| &it.depends_on));
        }
    }
    found
}

impl Shared {
    pub fn contains(&self, name: &str) -> bool {
        self.containers.iter().any(|other| other.container.service == name)
    }

    pub fn describe(&self) -> Vec<SharedWith> {
        let describe = |other: &OtherContainer| SharedWith {
            container: other.container.service.clone(),
            work_tree: other.tree.name.clone(),
        };
        self.containers.iter().map(describe).collect()
    }

    /// Adds a note for each container that differs from what `launch` wants.
    pub fn note_outdated(&self, project: &Project, launch: &Launch) {
        for other in self.containers.iter().filter(|it| is_outdated(&it.container, launch)) {
            other.note_keeps_values(project);
        }
    }
}

impl OtherContainer {
    pub fn note_keeps_values(&self, project: &Project) {
        let (container, tree) = (self.container.service.clone(), self.tree.name.clone());
        project.notes.note(OtherTreeNote::SharedContainerKeepsValues { container, tree });
    }
}
