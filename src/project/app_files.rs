//! Which dotenv files an app loads by itself, without any help from git env.

use super::Project;
use crate::config::{NamedBy, NamedFile, env_files_in};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::resolve::{Scope, loader_mode, loader_patterns, symfony_mode};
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

    /// The files that an option such as `--env-file` names, from lowest to highest priority.
    pub fn files_on_command_line(&self) -> Vec<TreePath> {
        let files = env_files_in(self.process.arguments.iter().map(Value::expose));
        files.into_iter().filter_map(|file| self.directory.join(file)).collect()
    }

    /// The path that a file which the code names has in this run.
    pub fn path_of(&self, file: &NamedFile) -> Option<TreePath> {
        file.in_process(|name| self.variable(name).map(Value::expose))
    }
}

impl Project {
    /// The files that the app of `scope` reads with `loader` in this `run`, from lowest to highest
    /// priority. The files do not have to exist. With an unknown loader, these are only the files
    /// that the app's code or its command line names.
    pub fn files_loaded_by_app(
        &self,
        scope: &Scope,
        loader: Option<Loader>,
        run: AppRun,
        state: &State,
    ) -> Vec<TreePath> {
        let named: Vec<_> = scope.named.called().collect();
        let own = loader.map(|loader| self.loader_files(scope, loader, run, state));
        let mut files = match own {
            Some(own) if !loader.is_some_and(Loader::is_called_by_code) => own,
            Some(own) if named.is_empty() => own,
            own => {
                let files_of = |file: &NamedFile| match &own {
                    Some(own) if file.named_by == NamedBy::Default => own.clone(),
                    _ => Vec::from_iter(run.path_of(file)),
                };
                named.into_iter().flat_map(files_of).collect()
            }
        };
        for file in run.files_on_command_line() {
            files.retain(|lower| *lower != file);
            files.push(file);
        }
        // With the `layers` setting, the user says that the app reads no other files than these.
        if self.config.layers.is_some() {
            let layers = scope.layers(&self.config, state);
            files.retain(|file| layers.contains(file));
        }
        files
    }

    /// The files that `loader` reads if the app's code names none.
    fn loader_files(
        &self,
        scope: &Scope,
        loader: Loader,
        run: AppRun,
        state: &State,
    ) -> Vec<TreePath> {
        if let (Loader::Dotenv, Some(path)) = (loader, run.variable("DOTENV_CONFIG_PATH")) {
            return Vec::from_iter(run.directory.join(path.expose()));
        }
        let start = match (&scope.app, loader) {
            // These find their files from their code, and their server may run in `public`.
            (Some(app), Loader::Laravel | Loader::Symfony | Loader::Rails) => &app.directory,
            _ => run.directory,
        };
        let mut mode_in_files = None;
        if loader == Loader::Symfony {
            // `composer dump-env` writes this file, which then replaces all dotenv files.
            if start.to_path(&self.repo().root).join(".env.local.php").exists() {
                return Vec::new();
            }
            mode_in_files = symfony_mode(start, state);
        }
        let variable = |name: &str| {
            let from_files = mode_in_files.as_deref().filter(|_| name == "APP_ENV");
            run.variable(name).map(Value::expose).or(from_files)
        };
        let arguments: Vec<_> = run.process.arguments.iter().map(Value::expose).collect();
        let mode = loader_mode(loader, variable, &arguments);
        let directory = scope.loader_directory(loader, start, state);
        let file_for = |pattern: &str| match mode {
            Some(mode) => directory.join(pattern.replace("{env}", mode)),
            None if pattern.contains("{env}") => None,
            None => directory.join(pattern),
        };
        let has_mode_file =
            file_for(".env.{env}").is_some_and(|file| state.content(&file).is_some());
        let patterns = loader_patterns(loader, mode.unwrap_or_default(), has_mode_file);
        patterns.iter().copied().filter_map(file_for).collect()
    }
}
