//! Finds the apps of a service and their loaders, and has the delivery of their values planned.

use std::collections::{BTreeMap, BTreeSet};

use super::app_loaders::{running_loaders, runs_app_code};
use super::app_process::app_of_command;
use super::delivery::{DeliveryPlanner, LoadingApp, needs_git_env};
use super::launch_diff::differing_keys;
use super::launch_environment::process_environment;
use super::programs::is_task_runner;
use super::turbo::has_framework_prefix;
use crate::config::Service;
use crate::format::Loader;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{Definition, Resolved, Scope};
use crate::source::Remote;
use crate::store::{AppProcess, AppProcesses, Launch, Obstacle, Overrides, State};

pub struct ServiceApps<'a> {
    pub project: &'a Project,
    pub state: &'a State,
    /// The scope and the wanted values of the service's directory, and of each of its packages.
    pub directories: &'a BTreeMap<&'a TreePath, (Scope, Resolved)>,
}

impl ServiceApps<'_> {
    /// Completes the `launch` of a service that loads its files by itself. `found` says how its apps
    /// were found running.
    pub fn plan_delivery(
        &self,
        launch: &mut Launch,
        found: &AppProcesses,
        earlier: Option<&Launch>,
    ) {
        let Self { project, state, directories } = *self;
        launch.apps = self.processes(&launch.service, found);
        if let Some(earlier) = earlier {
            update_inherited(launch, earlier, &self.remote_names());
            self.remove_outdated_remote_values(launch, earlier);
        }
        let mut apps = Vec::new();
        for (dir, process) in &launch.apps {
            let scope = &directories[dir].0;
            let mut of_process = self.loading_apps(dir, process, scope.loader());
            // If it is not known which files a library is told to read, the app is given every value.
            // Under a task runner, that would hide the values of the other packages.
            let is_declared = scope.app.as_ref().is_some_and(|app| app.declared);
            let is_alone = launch.service.packages.is_empty() && process.turbo_arguments.is_none();
            if is_alone && !is_declared && !scope.named.is_complete() {
                for app in &mut of_process {
                    app.loader.take_if(|loader| loader.is_called_by_code());
                }
            }
            apps.extend(of_process);
        }
        let Launch { service, inherited, .. } = &*launch;
        let planner = DeliveryPlanner { project, service, state, inherited };
        (launch.always_passed, launch.needs) = planner.plan(&apps);
    }

    /// Completes the `launch` of a service that is given all variables. Its app may still load files,
    /// and end up with another value.
    pub fn plan_injection(&self, launch: &mut Launch) {
        let Self { project, state, directories } = *self;
        let service = &launch.service;
        let process = app_of_command(project, &service.dir, &service.command);
        // A database or another program can share the directory of an app.
        if service.external.is_some() || !runs_app_code(&process) {
            return;
        }
        let apps = self.loading_apps(&service.dir, &process, None);
        let plan = |launch: &Launch| {
            let (service, inherited) = (&launch.service, &process_environment(launch));
            DeliveryPlanner { project, service, state, inherited }.plan(&apps)
        };
        let (_, mut needs) = plan(launch);
        // Next.js would cut a given value at its `$`, but may read it correctly from its file.
        for (name, obstacle) in &needs.obstacles {
            if matches!(obstacle, Obstacle::Expanded { .. }) {
                launch.always_passed.insert(name.clone(), None);
            }
        }
        if !launch.always_passed.is_empty() {
            (_, needs) = plan(launch);
        }
        // The packages of a declared task runner are not known. They may load a plain file by
        // themselves, or have a framework for which turbo passes more variables.
        let (scope, wanted) = &directories[&launch.service.dir];
        needs.obstacles.retain(|name, obstacle| {
            !matches!(obstacle, Obstacle::FilteredByTurbo { .. })
                || !has_framework_prefix(name)
                    && wanted.get(name).is_some_and(|wanted| needs_git_env(project, scope, wanted))
        });
        launch.needs.obstacles = needs.obstacles;
    }

    /// Adds an obstacle for each variable that has changed since the `earlier` launch, but that the
    /// app's command sets to a value of its own, as `PORT=4000 node app.js` does.
    pub fn check_assignments(&self, launch: &mut Launch, earlier: &Launch) {
        let service = &launch.service;
        let mut commands = vec![(&service.dir, service.command.as_str(), &earlier.variables)];
        for (dir, app) in earlier.apps.iter().filter(|(dir, _)| service.packages.contains(dir)) {
            commands
                .extend(app.command.iter().map(|command| (dir, command.expose(), &app.variables)));
        }
        for (dir, command, old_values) in commands {
            let new_values = readable_values(&self.directories[dir].1);
            let process = app_of_command(self.project, dir, command);
            // Among several tasks, it is not known which of them uses the variable.
            if process.arguments.chunks(1).any(is_task_runner) {
                continue;
            }
            for (name, assigned) in process.changed_variables {
                let wanted = new_values.get(&name);
                if wanted.is_some_and(|wanted| *wanted != assigned)
                    && wanted != old_values.get(&name)
                    && service.uses_key(&name)
                {
                    launch.needs.obstacles.insert(name, Obstacle::SetByCommand);
                }
            }
        }
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.directories.values().flat_map(|(_, resolved)| resolved.effective_definitions())
    }

    /// The variables whose value another program supplies.
    fn remote_names(&self) -> BTreeSet<&String> {
        self.definitions().filter(|it| !it.remotes.is_empty()).map(|it| &it.name).collect()
    }

    /// A service that was started under `op run` or `dotenvx run` has inherited the real values.
    /// It loses them when their encrypted file has changed, or the user asks for fresh values.
    fn remove_outdated_remote_values(&self, launch: &mut Launch, earlier: &Launch) {
        let is_refreshed = self.project.caller.refresh && launch.service.is_discovered;
        let changed = differing_keys(&earlier.input_hashes, &launch.input_hashes);
        let is_outdated = |remote: &Remote| {
            is_refreshed || matches!(remote, Remote::File(file) if changed.contains(file))
        };
        for definition in self.definitions().filter(|_| launch.service.fetch) {
            if definition.remotes.iter().any(is_outdated) {
                launch.inherited.remove(&definition.name);
            }
        }
    }

    /// The apps of `service`. The directory of a task runner counts only if a server runs there.
    fn processes(&self, service: &Service, found: &AppProcesses) -> AppProcesses {
        let has_own_app = service.packages.is_empty() || found.contains_key(&service.dir);
        let dirs = service.packages.iter().chain(has_own_app.then_some(&service.dir));
        let describe = |dir: &TreePath| {
            let process = match found.get(dir) {
                Some(found) if service.is_discovered => found.clone(),
                _ => app_of_command(self.project, &service.dir, &service.command),
            };
            AppProcess { variables: readable_values(&self.directories[dir].1), ..process }
        };
        dirs.map(|dir| (dir.clone(), describe(dir))).collect()
    }

    /// One app for each loader that `process` runs, or else one app with the `assumed` loader.
    fn loading_apps<'a>(
        &'a self,
        dir: &TreePath,
        process: &'a AppProcess,
        assumed: Option<Loader>,
    ) -> Vec<LoadingApp<'a>> {
        let (scope, wanted) = &self.directories[dir];
        let mut loaders: Vec<_> = running_loaders(scope, process).into_iter().map(Some).collect();
        if loaders.is_empty() {
            loaders.push(assumed);
        }
        loaders.into_iter().map(|loader| LoadingApp { scope, loader, process, wanted }).collect()
    }
}

/// Removes the variables that have changed since the `earlier` launch from the inherited variables,
/// because an app's loader never overrides an inherited variable.
///
/// A service that was started manually may rely on its shell to export the files, as with `source
/// .env`. So it gets the new values in their place, and new variables too if it inherited all others.
/// The `remote` variables are left out of that, so that they can be fetched again.
fn update_inherited(launch: &mut Launch, earlier: &Launch, remote: &BTreeSet<&String>) {
    let Launch { service, inherited, variables, apps, .. } = launch;
    let mut changed = differing_keys(&earlier.variables, variables);
    for package in &service.packages {
        if let (Some(old), Some(new)) = (earlier.apps.get(package), apps.get(package)) {
            changed.extend(differing_keys(&old.variables, &new.variables));
        }
    }
    let has_inherited_all = service.packages.is_empty()
        && !earlier.variables.is_empty()
        && earlier.variables.keys().all(|name| inherited.contains_key(name));
    for name in changed {
        let was_inherited = inherited.remove(&name).is_some();
        if (was_inherited || has_inherited_all)
            && service.is_discovered
            && !(service.fetch && remote.contains(&name))
            && let Some(Some(value)) = variables.get(&name)
        {
            inherited.insert(name, value.clone());
        }
    }
}

/// The value of each variable, except those that cannot be decrypted.
pub fn readable_values(resolved: &Resolved) -> Overrides {
    let readable =
        resolved.effective_definitions().filter(|definition| !definition.has_only_mask());
    readable.map(|definition| (definition.name.clone(), definition.value.clone())).collect()
}
