//! Builds the `Scope` of a directory (its environment and its loader), and resolves its variables.
//! Also finds the loaders that read a file.

use super::open::AppKey;
use super::{Project, Selection, check_environment_name};
use crate::config::{App, NamedFiles, Service};
use crate::error::Result;
use crate::format::{FileFormat, Loader};
use crate::fs::TreePath;
use crate::resolve::{DEFAULT_ENVIRONMENT, LayerStack, Resolution, Resolved, Scope};
use crate::store::State;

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
        let is_configured = state.environment.is_some() || self.config.environment.is_some();
        let requested = match environment {
            None if !is_configured => self.laravel_environment(app.as_ref()),
            named => named,
        };
        Scope {
            directory: directory.clone(),
            environment: self.environment(requested, state),
            is_environment_explicit: is_configured || requested.is_some(),
            app,
            named: self.cached_named_files(directory),
        }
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

    /// The environment that APP_ENV selects, if `app` uses Laravel. Only the shell's APP_ENV
    /// counts, because Laravel looks at it before it reads any file.
    fn laravel_environment(&self, app: Option<&App>) -> Option<&str> {
        if app?.loader != Loader::Laravel {
            return None;
        }
        let name = self.inherited.get("APP_ENV")?.expose();
        check_environment_name(name).ok()?;
        Some(name)
    }

    /// The loaders that are known to read `file`. The loader of the selection or of the file's
    /// directory comes first, and then the loaders of the services.
    pub fn loaders_of(&self, selection: &Selection, file: &TreePath, state: &State) -> Vec<Loader> {
        if !FileFormat::of(file).is_readable_by_apps() {
            return Vec::new();
        }
        let config = &self.config;
        let selected = self.scope(selection, state);
        let is_read_by_selection = selected.candidate_files(config).contains(file)
            && selected.app_finds_file(config, state, file);
        let nearest = if is_read_by_selection {
            selected
        } else {
            self.scope_for_directory(selection, &file.parent(), None, state)
        };
        let mut loaders = Vec::from_iter(nearest.loader());
        for service in config.services.values() {
            let scope = self.scope_for_directory(selection, &service.dir, Some(service), state);
            if let Some(loader) = scope.loader()
                && !loaders.contains(&loader)
                && scope.layers(config, state).contains(file)
                && scope.app_finds_file(config, state, file)
            {
                loaders.push(loader);
            }
        }
        loaders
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
