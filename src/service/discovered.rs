//! A server that git env did not start: how it runs, and which values it is assumed to have.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::launch::{layers_of, plan_launch};
use crate::config::{Service, is_valid_name};
use crate::diagnostic::ServiceNote;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::process::ProcessTree;
use crate::project::{Project, Selection};
use crate::store::{Launch, State};
use crate::value::Variables;

/// File times and process start times both come from coarse clocks.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(20);

pub struct DiscoveredService {
    /// The settings for starting the server again. The command is empty if it is unknown.
    pub service: Service,
    /// The environment variables that the server was started with.
    pub inherited: Variables,
    /// The topmost process, which can be a wrapper such as npm.
    pub pid: i32,
    /// The youngest process that listens on a port.
    pub server_pid: i32,
    /// The ids of all of the server's processes.
    pub members: Vec<i32>,
    pub tree: ProcessTree,
    pub ports: BTreeSet<u16>,
    /// For example "node" or "python". "other" if the language is unknown.
    pub language: &'static str,
    /// When the topmost process started.
    pub started: Option<Timestamp>,
    /// When `server_pid` started, which is when the server last read the config files.
    pub(super) server_started: Option<Timestamp>,
    /// The name of a program that would restart the server, or exit with it, if it were stopped.
    pub supervisor: Option<String>,
    /// A changed variable whose old value the shell has expanded into the server's command line.
    pub variable_in_command: Option<String>,
}

impl DiscoveredService {
    /// The reason why git env cannot restart this server, if there is one. The text completes the
    /// sentence "NAME was not restarted, because ...".
    pub fn restart_blocker(&self) -> Option<String> {
        if let Some(supervisor) = &self.supervisor {
            return Some(format!("it runs under {supervisor}"));
        }
        if self.service.command.is_empty() {
            return Some("the command that started it cannot be determined".into());
        }
        let variable = self.variable_in_command.as_ref()?;
        Some(format!("its command line holds the old value of {variable}"))
    }

    /// The server's current launch, assuming that the server has the values of `state`.
    pub fn launch(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
    ) -> Result<Launch> {
        let environment = self.inherited.get("GIT_ENV").map(|name| name.expose().to_owned());
        let base = Launch {
            time: None,
            service: self.service.clone(),
            environment: environment.filter(|name| is_valid_name(name)),
            inherited: self.inherited.clone(),
            variables: BTreeMap::new(),
            always_passed: BTreeMap::new(),
            input_hashes: BTreeMap::new(),
        };
        Ok(Launch {
            inherited: self.inherited.clone(),
            always_passed: BTreeMap::new(),
            ..plan_launch(project, selection, &self.service, state, Some(&base))?
        })
    }

    /// The current launch of a stale server. Where an inherited value differs from `state` and
    /// `is_outdated` is true for its name, the launch has the inherited value, so that a restart
    /// replaces it. Other inherited values were set on purpose, and a restart keeps them.
    pub fn stale_launch(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
        is_outdated: &dyn Fn(&str) -> bool,
    ) -> Result<Launch> {
        let mut launch = self.launch(project, selection, state)?;
        let mut replaced = Vec::new();
        for (name, value) in &mut launch.variables {
            let inherited = self.inherited.get(name);
            if inherited != value.as_ref()
                && ((inherited.is_some() && is_outdated(name))
                    || state.overrides.contains_key(name))
            {
                *value = inherited.cloned();
                replaced.push(name.clone());
            }
        }
        if !replaced.is_empty() {
            project.notes.note(ServiceNote::InheritedValuesReplaced {
                service: self.service.name.clone(),
                variables: replaced,
            });
        }
        Ok(launch)
    }

    /// Whether the server probably has outdated values. The values that an app loads itself are not
    /// visible from outside, so this compares the server's start time with the files' change times.
    pub fn is_stale(&self, project: &Project, selection: &Selection, state: &State) -> bool {
        let Ok(launch) = self.launch(project, selection, state) else { return false };
        let changed_since_start = |file: &TreePath| {
            let changed = fs::changed_at(&file.to_path(&project.repo().root));
            changed
                .zip(self.server_started)
                .is_some_and(|(changed, started)| changed > started + CLOCK_TOLERANCE)
        };
        let is_current = |name: &String| {
            launch
                .variables
                .get(name)
                .is_some_and(|value| value.as_ref() == self.inherited.get(name))
        };
        let inherited_all_values = self.service.packages.is_empty()
            && !launch.variables.is_empty()
            && launch.variables.keys().all(is_current);
        let layers = layers_of(project, selection, &self.service, state);
        self.service.files.iter().any(changed_since_start)
            || (!inherited_all_values && layers.iter().any(changed_since_start))
            || !state.overrides.keys().filter(|name| self.service.uses_key(name)).all(is_current)
    }
}
