//! A server that was started by hand: how it runs, and what it is taken to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::launch::plan;
use crate::config::{Service, is_name};
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::notes::listed;
use crate::process::Tree;
use crate::store::{Launch, State};
use crate::value::Variables;
use crate::workspace::Workspace;

pub struct Found {
    /// As it would be run again. Its command is empty if that could not be recovered.
    pub service: Service,
    pub inherited: Variables,
    /// Its topmost process, and the one that serves.
    pub pid: i32,
    pub server: i32,
    pub members: Vec<i32>,
    pub tree: Tree,
    pub ports: BTreeSet<u16>,
    pub kind: &'static str,
    pub started: Option<Timestamp>,
    /// When the youngest process with a port started, and so last read the files.
    pub(super) loaded: Option<Timestamp>,
    /// What would start it again, or end with it.
    pub supervisor: Option<String>,
    /// A key that is changing, and whose old value a shell has put among its arguments.
    pub baked: Option<String>,
}

impl Found {
    /// Why it cannot be taken over.
    pub fn obstacle(&self) -> Option<String> {
        let lost =
            || self.service.command.is_empty().then(|| "its command cannot be recovered".into());
        let baked = || {
            self.baked.as_ref().map(|key| format!("its command line holds the old value of {key}"))
        };
        self.supervisor
            .as_ref()
            .map(|name| format!("it runs under {name}"))
            .or_else(lost)
            .or_else(baked)
    }

    /// As it runs, on the assumption that it holds what `state` gives.
    pub fn launch(&self, workspace: &Workspace, state: &State) -> Result<Launch> {
        let environment = self
            .inherited
            .get("GIT_ENV")
            .map(|name| name.expose().to_owned())
            .filter(|name| is_name(name));
        let (service, inherited) = (self.service.clone(), self.inherited.clone());
        let bare = Launch {
            time: None,
            service,
            environment,
            inherited,
            variables: BTreeMap::new(),
            temporary: BTreeMap::new(),
            files: BTreeMap::new(),
        };
        Ok(Launch {
            inherited: self.inherited.clone(),
            temporary: BTreeMap::new(),
            ..plan(workspace, &self.service, state, Some(&bare))?
        })
    }

    /// The same, but with the inherited values that the files contradict, where those are `outdated`.
    /// A restart replaces them. The others were set on purpose.
    pub fn stale_launch(
        &self,
        workspace: &Workspace,
        state: &State,
        is_outdated: &dyn Fn(&str) -> bool,
    ) -> Result<Launch> {
        let (mut launch, mut replaced) = (self.launch(workspace, state)?, Vec::new());
        for (name, value) in &mut launch.variables {
            let held = self.inherited.get(name);
            if held != value.as_ref()
                && (held.is_some() && is_outdated(name) || state.overrides.contains_key(name))
            {
                *value = held.cloned();
                replaced.push(name.clone());
            }
        }
        if !replaced.is_empty() {
            workspace.notes.note(format!(
                "a restart also replaces what {} inherited for {}",
                self.service.name,
                listed(replaced)
            ));
        }
        Ok(launch)
    }

    /// What a loader read leaves no trace, so this goes by when the files last changed.
    pub fn is_stale(&self, workspace: &Workspace, state: &State) -> bool {
        /// The clocks of files and of processes both tick coarsely.
        const SLACK: Duration = Duration::from_millis(20);
        let Ok(launch) = self.launch(workspace, state) else { return false };
        let is_newer = |file: &TreePath| {
            let changed = fs::changed_at(&file.under(&workspace.repo().root));
            changed.zip(self.loaded).is_some_and(|(changed, loaded)| changed > loaded + SLACK)
        };
        let holds = |name: &String| {
            launch
                .variables
                .get(name)
                .is_some_and(|value| value.as_ref() == self.inherited.get(name))
        };
        let holds_all = self.service.packages.is_empty()
            && !launch.variables.is_empty()
            && launch.variables.keys().all(holds);
        let (layers, own) =
            (super::launch::layers_of(workspace, &self.service, state), &self.service.files);
        own.iter().any(is_newer)
            || !holds_all && layers.iter().any(is_newer)
            || !state.overrides.keys().filter(|name| self.service.uses(name)).all(holds)
    }
}
