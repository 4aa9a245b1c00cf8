//! Finds the loaders that read a file.

use super::{Project, Selection, environment_of};
use crate::config::App;
use crate::format::{FileFormat, Loader};
use crate::fs::TreePath;
use crate::resolve::Scope;
use crate::store::State;

impl Project {
    /// The loaders that are known to read `file`: first the `nearest_loaders_of` it, and then the
    /// loaders of the services.
    pub fn loaders_of(&self, selection: &Selection, file: &TreePath, state: &State) -> Vec<Loader> {
        if !FileFormat::of(file).is_readable_by_apps()
            || FileFormat::of(file).is_standalone_config()
        {
            return Vec::new();
        }
        let mut loaders = self.nearest_loaders_of(selection, file, state);
        for service in self.config.services.values() {
            let scope = self.scope_for_directory(selection, &service.dir, Some(service), state);
            for loader in self.loaders_in_scope(&scope, file, state) {
                if !loaders.contains(&loader) {
                    loaders.push(loader);
                }
            }
        }
        loaders
    }

    /// The loaders with which the selected app, or else the app in the directory of `file`, reads
    /// that file. The main loader comes first.
    pub fn nearest_loaders_of(
        &self,
        selection: &Selection,
        file: &TreePath,
        state: &State,
    ) -> Vec<Loader> {
        let config = &self.config;
        let selected = self.scope(selection, state);
        let is_read_by_selection = selected.candidate_files(config).contains(file)
            && selected.app_finds_file(config, state, file);
        let mut scope = if is_read_by_selection {
            selected
        } else {
            self.scope_for_directory(selection, &file.parent(), None, state)
        };
        // The file of another environment must suit the loaders that will read it there.
        if !scope.candidate_files(config).contains(file)
            && let Some(environment) = environment_of(file.file_name())
        {
            scope.environment = environment.to_owned();
            scope.is_environment_explicit = true;
        }
        let mut loaders = self.loaders_in_scope(&scope, file, state);
        let is_declared = !loaders.is_empty() && scope.app.as_ref().is_some_and(|app| app.declared);
        if !is_declared && !loaders.contains(&Loader::Docker) && self.is_passed_to_docker(file) {
            loaders.push(Loader::Docker);
        }
        // An app can tell its loader to read any other file.
        if loaders.is_empty() {
            loaders.extend(scope.loader());
        }
        loaders
    }

    /// The loaders of the scope's app that have `file` among their layers.
    fn loaders_in_scope(&self, scope: &Scope, file: &TreePath, state: &State) -> Vec<Loader> {
        let Some(app) = &scope.app else { return Vec::new() };
        let reads_file = |loader: &Loader| {
            let app = App { loader: *loader, other_loaders: Vec::new(), ..app.clone() };
            let scope = Scope { app: Some(app), ..scope.clone() };
            scope.layers(&self.config, state).contains(file)
                && scope.app_finds_file(&self.config, state, file)
        };
        [app.loader].iter().chain(&app.other_loaders).copied().filter(reads_file).collect()
    }

    fn is_passed_to_docker(&self, file: &TreePath) -> bool {
        let detect = || self.config.passes_to_docker(&self.repo().root, file);
        *self.cache.docker_files.borrow_mut().entry(file.clone()).or_insert_with(detect)
    }
}
