//! Builds the `Scope` of a directory (its environment and its loader), and resolves its variables.

use super::open::AppKey;
use super::{Project, Selection, check_environment_name};
use crate::config::{App, NamedFiles, Service};
use crate::error::Result;
use crate::format::Loader;
use crate::fs::TreePath;
use crate::resolve::{
    DEFAULT_ENVIRONMENT, LayerStack, Resolution, Resolved, SYMFONY_DEFAULT_MODE, Scope,
    loader_mode, symfony_mode,
};
use crate::store::State;
use crate::value::Value;

impl Project {
    /// The active environment. In order of priority: `requested`, the choice of `git env use`, the
    /// `environment` setting, and the default.
    pub fn environment(&self, requested: Option<&str>, state: &State) -> String {
        let configured = state.environment.as_deref().or(self.config.environment.as_deref());
        requested.or(configured).unwrap_or(DEFAULT_ENVIRONMENT).to_owned()
    }

    /// The scope of the selected directory, service and environment.
    pub fn scope(&self, selection: &Selection, state: &State) -> Scope {
        self.scope_for_directory(selection, &selection.directory, selection.service.as_ref(), state)
    }

    /// The scope of `directory` and `service` in the selected environment.
    pub fn scope_for_directory(
        &self,
        selection: &Selection,
        directory: &TreePath,
        service: Option<&Service>,
        state: &State,
    ) -> Scope {
        self.scope_in_environment(directory, service, selection.environment.as_deref(), state)
    }

    /// The scope of `directory` and `service` in `environment`, or else in the active environment.
    pub fn scope_in_environment(
        &self,
        directory: &TreePath,
        service: Option<&Service>,
        environment: Option<&str>,
        state: &State,
    ) -> Scope {
        let app = self.cached_app(directory, service);
        let chosen = environment.or(state.environment.as_deref());
        let (environment, is_environment_explicit) = match &app {
            Some(app) if app.loader == Loader::Symfony => {
                self.symfony_environment(app, chosen, state)
            }
            _ => {
                let chosen = chosen.or(self.config.environment.as_deref());
                let chosen = chosen.or_else(|| self.shell_environment(app.as_ref()?.loader));
                (chosen.unwrap_or(DEFAULT_ENVIRONMENT).to_owned(), chosen.is_some())
            }
        };
        let named = self.cached_named_files(directory);
        Scope { directory: directory.clone(), environment, is_environment_explicit, app, named }
    }

    /// The `layers` setting lists all files, so the code is not read then.
    pub(super) fn cached_named_files(&self, directory: &TreePath) -> NamedFiles {
        if self.config.layers.is_some() {
            return NamedFiles::default();
        }
        let find = || NamedFiles::find(&self.repo().root, directory);
        self.cache.named_files.borrow_mut().entry(directory.clone()).or_insert_with(find).clone()
    }

    /// The app that runs in `directory`, if its loader is known. It is detected only once.
    fn cached_app(&self, directory: &TreePath, service: Option<&Service>) -> Option<App> {
        let key = AppKey {
            directory: directory.clone(),
            service: service.map(|service| service.name.clone()),
        };
        let detect = || self.config.find_app(&self.repo().root, directory, service);
        self.cache.apps.borrow_mut().entry(key).or_insert_with(detect).clone()
    }

    /// The environment that a variable of the shell, such as RAILS_ENV, selects for `loader`.
    fn shell_environment(&self, loader: Loader) -> Option<&str> {
        let variable = |name: &str| self.inherited.get(name).map(Value::expose);
        let mode = match loader {
            Loader::Laravel | Loader::Symfony => variable("APP_ENV"),
            Loader::Rails | Loader::Bun => {
                loader_mode(loader, variable, &[]).filter(|mode| *mode != DEFAULT_ENVIRONMENT)
            }
            _ => None,
        };
        mode.filter(|mode| check_environment_name(mode).is_ok())
    }

    /// The environment of a Symfony app, and whether it was chosen outside the app's own files.
    /// Symfony's name for the default environment is `dev`.
    fn symfony_environment(
        &self,
        app: &App,
        chosen: Option<&str>,
        state: &State,
    ) -> (String, bool) {
        let configured =
            self.config.environment.as_deref().filter(|name| *name != DEFAULT_ENVIRONMENT);
        match chosen.or(configured).or_else(|| self.shell_environment(app.loader)) {
            Some(DEFAULT_ENVIRONMENT) if chosen.is_some() => {
                (SYMFONY_DEFAULT_MODE.to_owned(), false)
            }
            Some(name) => (name.to_owned(), true),
            None => {
                let mode = symfony_mode(&app.directory, state);
                let mode = mode.filter(|mode| check_environment_name(mode).is_ok());
                (mode.unwrap_or_else(|| SYMFONY_DEFAULT_MODE.to_owned()), false)
            }
        }
    }

    /// The inputs for resolving `files` with the environment of this process. They include the
    /// temporary overrides, but no profile and no values from the command line.
    pub fn layer_stack<'a>(
        &'a self,
        files: &'a [TreePath],
        loader: Option<Loader>,
        state: &'a State,
    ) -> LayerStack<'a> {
        LayerStack {
            files,
            loader,
            state,
            inherited: &self.inherited,
            inherited_wins: self.config.inherited_wins,
            profile: None,
            command_line: &[],
            time: None,
            fetched: None,
            fetches_references: !self.config.references.is_fetching_off,
            rules: &self.config.rules,
            classifier: &self.classifier,
        }
    }

    /// Resolves every variable of `scope`.
    pub fn resolve(&self, scope: &Scope, state: &State) -> Result<Resolved> {
        self.resolve_stack(self.layer_stack(
            &scope.layers(&self.config, state),
            scope.loader(),
            state,
        ))
    }

    /// Resolves every variable of `stack`.
    pub fn resolve_stack(&self, stack: LayerStack) -> Result<Resolved> {
        self.resolve_key(None, stack)
    }

    /// Resolves `key`, or with `None` every variable. The result may include other variables.
    pub fn resolve_key(&self, key: Option<&str>, stack: LayerStack) -> Result<Resolved> {
        let resolution = Resolution::prepare(key, stack)?;
        let answers = self.sources.fetch(resolution.requests(), stack.state);
        resolution.finish(&answers)
    }
}
