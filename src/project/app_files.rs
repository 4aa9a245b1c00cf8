//! Which dotenv files an app loads by itself, without any help from git env.

use super::Project;
use crate::format::Loader;
use crate::fs::TreePath;
use crate::resolve::{Scope, loader_mode, loader_patterns};
use crate::store::{AppProcess, State};
use crate::value::{Value, Variables};

/// An app as it runs, or as it would run.
#[derive(Clone, Copy)]
pub struct AppRun<'a> {
    /// The app's working directory.
    pub directory: &'a TreePath,
    pub process: &'a AppProcess,
    /// The variables that the service's command is started with.
    pub environment: &'a Variables,
}

impl<'a> AppRun<'a> {
    /// The value that the app's process has for `name` when it starts.
    pub fn variable(&self, name: &str) -> Option<&'a Value> {
        match self.process.changed_variables.get(name) {
            Some(changed) => changed.as_ref(),
            None => self.environment.get(name),
        }
    }
}

impl Project {
    /// The files that `loader` reads in this `run` of the app of `scope`, from lowest to highest
    /// priority. The files do not have to exist.
    pub fn files_loaded_by_app(
        &self,
        scope: &Scope,
        loader: Loader,
        run: AppRun,
        state: &State,
    ) -> Vec<TreePath> {
        let arguments: Vec<_> = run.process.arguments.iter().map(Value::expose).collect();
        let mode = loader_mode(loader, |name| run.variable(name).map(Value::expose), &arguments);
        let start = match &scope.app {
            // Laravel finds its files from its code, and its server runs in `public`.
            Some(app) if loader == Loader::Laravel => &app.directory,
            _ => run.directory,
        };
        let directory = Scope::loader_directory(loader, start, state);
        let file_for = |pattern: &str| match mode {
            Some(mode) => directory.join(pattern.replace("{env}", mode)),
            None if pattern.contains("{env}") => None,
            None => directory.join(pattern),
        };
        let has_mode_file =
            file_for(".env.{env}").is_some_and(|file| state.content(&file).is_some());
        let patterns = loader_patterns(loader, mode.unwrap_or_default(), has_mode_file);
        let mut files: Vec<_> = patterns.iter().copied().filter_map(file_for).collect();
        // With the `layers` setting, the user says that the app reads no other files than these.
        if self.config.layers.is_some() {
            let layers = scope.layers(&self.config, state);
            files.retain(|file| layers.contains(file));
        }
        files
    }
}
