//! A server that git env did not start: how it runs, and which values it is assumed to have.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::launch::{LaunchContext, layers_of, port_reference_in};
use super::remote_values::KnownAnswers;
use crate::config::{Service, is_valid_name};
use crate::diagnostic::ServiceNote;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::process::ProcessTree;
use crate::project::{Project, Selection};
use crate::store::{AppProcess, AppProcesses, Launch, Obstacle, State};
use crate::value::{Value, Variables};

/// File times and process start times both come from coarse clocks.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(20);

pub struct DiscoveredService {
    /// The settings for starting the server again. The command is empty if it is unknown.
    pub service: Service,
    /// The environment variables that the server was started with.
    pub inherited: Variables,
    /// How the server's apps run. A task runner has one for each of its packages.
    pub apps: AppProcesses,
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

    /// The server's current launch, assuming that the server has the values of `state`. git env has
    /// given it no variable, so `needs.required` has those that the server must get in another way.
    pub fn launch(&self, project: &Project, state: &State) -> Result<Launch> {
        let environment = self.inherited.get("GIT_ENV").map(Value::expose);
        let context = LaunchContext {
            inherited: &self.inherited,
            environment: environment.filter(|name| is_valid_name(name)),
            time: None,
            apps: &self.apps,
            answers: KnownAnswers::default(),
        };
        let mut launch = context.plan(project, &self.service, state, None)?;
        launch.always_passed.clear();
        launch.fetched.missing.clear();
        launch.fetched.unread_layers.clear();
        for app in launch.apps.values_mut() {
            app.port = app.port.take().map(|port| port_reference_in(&app.variables, port));
        }
        Ok(launch)
    }

    /// Whether one of the server's apps needs a value that its loader cannot have loaded.
    pub fn lacks_values(&self, project: &Project, state: &State) -> bool {
        self.launch(project, state).is_ok_and(|launch| !missing_variables(&launch).is_empty())
    }

    /// The current launch of a stale server. Where an inherited value differs from `state` and
    /// `is_outdated` is true for its name, the launch has the inherited value, so that a restart
    /// replaces it. Other inherited values were set on purpose, and a restart keeps them.
    pub fn stale_launch(
        &self,
        project: &Project,
        state: &State,
        is_outdated: &dyn Fn(&str) -> bool,
    ) -> Result<Launch> {
        let mut launch = self.launch(project, state)?;
        // What the server has decrypted from such a file is outdated.
        launch.input_hashes.retain(|file, _| {
            state.encrypted_by(file).is_none() || !self.has_changed_since_start(project, file)
        });
        let mut replaced = BTreeSet::new();
        let of_apps = launch.apps.values_mut().flat_map(|app| &mut app.variables);
        for (name, value) in launch.variables.iter_mut().chain(of_apps) {
            let inherited = self.inherited.get(name);
            if inherited.is_some()
                && inherited != value.as_ref()
                && (is_outdated(name) || state.overrides.contains_key(name))
            {
                *value = inherited.cloned();
                replaced.insert(name.clone());
            }
        }
        if !replaced.is_empty() {
            project.notes.note(ServiceNote::InheritedValuesReplaced {
                service: self.service.name.clone(),
                variables: Vec::from_iter(replaced),
            });
        }
        Ok(launch)
    }

    fn has_changed_since_start(&self, project: &Project, file: &TreePath) -> bool {
        let changed = fs::changed_at(&file.to_path(&project.repo().root));
        changed
            .zip(self.server_started)
            .is_some_and(|(changed, started)| changed > started + CLOCK_TOLERANCE)
    }

    /// Whether the server probably has outdated values. The values that an app loads itself are not
    /// visible from outside, so this compares the server's start time with the files' change times.
    pub fn is_stale(&self, project: &Project, selection: &Selection, state: &State) -> bool {
        let Ok(launch) = self.launch(project, state) else { return false };
        let changed_since_start = |file: &TreePath| self.has_changed_since_start(project, file);
        let is_current = |name: &String| {
            launch
                .variables
                .get(name)
                .is_some_and(|value| value.as_ref() == self.inherited.get(name))
        };
        let inherited_all_values = self.service.packages.is_empty()
            && !launch.variables.is_empty()
            && launch.needs.unknown.is_empty()
            && launch.variables.keys().all(is_current);
        let mut layers = layers_of(project, selection, &self.service, state);
        // The time of a named pipe changes whenever it is read.
        layers.retain(|layer| !state.pipes.contains(layer));
        self.service.files.iter().any(changed_since_start)
            || (!inherited_all_values && layers.iter().any(changed_since_start))
            || !missing_variables(&launch).is_empty()
    }
}

/// The variables for which a server that git env did not start cannot have the right value. `launch`
/// comes from `DiscoveredService::launch`.
pub fn missing_variables(launch: &Launch) -> BTreeSet<String> {
    let is_missing = |name: &&String| {
        // A wrapper such as `dotenv -e ../.env` may have loaded the value for the app.
        let lacks_value = |app: &AppProcess| match app.variables.get(*name) {
            Some(wanted) => app.changed_variables.get(*name) != Some(wanted),
            None => false,
        };
        launch.service.uses_key(name) && launch.apps.values().any(lacks_value)
    };
    let is_loaded_anyway =
        |(_, obstacle): &(_, &Obstacle)| matches!(obstacle, Obstacle::LoadedAnyway { .. });
    let unwanted = launch.needs.obstacles.iter().filter(is_loaded_anyway).map(|(name, _)| name);
    launch.needs.required.iter().filter(is_missing).chain(unwanted).cloned().collect()
}
