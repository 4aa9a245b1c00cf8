//! Lists the environments of a project, and decides whether a change goes to the files of one
//! environment or to the shared files.

use std::collections::BTreeSet;

use super::{Project, Selection, check_environment_name, environment_of};
use crate::fs::{self, TreePath};
use crate::resolve::DEFAULT_ENVIRONMENT;
use crate::store::State;

impl Project {
    /// The default environment, the environments that have a file, and the environments that the
    /// settings name. `state` must come from `load_all_files`.
    pub fn defined_environments(&self, selection: &Selection, state: &State) -> BTreeSet<String> {
        // A file such as `.env.secrets` is for every environment if the app's code always loads it.
        let is_for_one_environment = |file: &&TreePath| {
            let named = self.cached_named_files(&file.parent()).files;
            let plain = TreePath::new(file.as_str().trim_end_matches(".encrypted"));
            !named
                .iter()
                .any(|named| !named.is_for_environment() && named.in_environment(None) == plain)
        };
        let files = state.files.keys().chain(state.unreadable.keys()).chain(&state.pipes);
        let files = files.filter(is_for_one_environment);
        let mut names: BTreeSet<_> =
            files.filter_map(|file| environment_of(file.file_name())).map(String::from).collect();
        names.insert(DEFAULT_ENVIRONMENT.to_owned());
        names.extend(self.config.environment.iter().chain(&self.config.read_only).cloned());

        let service_directories = self.config.services.values().map(|service| &service.dir);
        let directories: BTreeSet<_> = service_directories
            .chain([&selection.directory])
            .flat_map(TreePath::ancestors)
            .collect();
        for pattern in self.config.layers.iter().flatten() {
            for directory in &directories {
                names.extend(self.environments_by_pattern(directory, pattern));
            }
        }
        names
    }

    /// The environments for which a `layers` pattern, such as `config/{env}.env`, matches a file
    /// in `directory`.
    fn environments_by_pattern(&self, directory: &TreePath, pattern: &str) -> Vec<String> {
        let root = &self.repo().root;
        let Some((before, after)) = pattern.split_once("{env}") else { return Vec::new() };
        let (parent, prefix) = before.rsplit_once('/').unwrap_or(("", before));
        let suffix = after.split('/').next().unwrap_or_default();
        let Some(parent) = directory.join(parent) else { return Vec::new() };
        let entries = fs::list_directory(&parent.to_path(root)).unwrap_or_default();
        let names =
            entries.iter().filter_map(|entry| entry.strip_prefix(prefix)?.strip_suffix(suffix));
        let has_file = |name: &&str| {
            let file = directory.join(pattern.replace("{env}", name));
            check_environment_name(name).is_ok()
                && file.is_some_and(|file| file.to_path(root).is_file())
        };
        names.filter(has_file).map(String::from).collect()
    }

    /// Whether a change goes to a file that is named after the environment, such as `.env.staging`.
    /// All environments share the other files, so a change there would affect all of them.
    pub fn targets_environment(&self, selection: &Selection, state: &State) -> bool {
        let scope = self.scope(selection, state);
        if selection.is_environment_named {
            return true;
        }
        // The default environment keeps its values in the shared files.
        if scope.environment == DEFAULT_ENVIRONMENT || !scope.is_environment_explicit {
            return false;
        }
        if selection.environment.is_some() || state.environment.is_some() {
            return true;
        }
        // Only the `environment` setting names it, which may be just another name for the default
        // environment. It is a separate environment if it has a file or is read-only.
        let own_files = scope.environment_files(&self.config);
        own_files.iter().any(|file| state.has_layer(file))
            || self.config.read_only.contains(&scope.environment)
    }
}
