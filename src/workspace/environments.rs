//! Which environments a project has, and whether a change is meant for one of them.

use std::collections::BTreeSet;

use super::{Workspace, check_environment, environment_of};
use crate::fs::{self, TreePath};
use crate::layers::DEFAULT_ENVIRONMENT;
use crate::store::State;

impl Workspace {
    /// The default environment, those that have a file in a surveyed `state`, and those that the
    /// settings name.
    pub fn defined_environments(&self, state: &State) -> BTreeSet<String> {
        let files = state.files.keys().chain(state.unreadable.keys());
        let mut names: BTreeSet<_> =
            files.filter_map(|file| environment_of(file.name())).map(String::from).collect();
        names.insert(DEFAULT_ENVIRONMENT.to_owned());
        names.extend(self.config.environment.iter().chain(&self.config.read_only).cloned());

        let services = self.config.services.values().map(|service| &service.dir);
        let folders: BTreeSet<_> =
            services.chain([&self.folder]).flat_map(TreePath::descent).collect();
        for pattern in self.config.layers.iter().flatten() {
            names.extend(
                folders.iter().flat_map(|folder| self.environments_by_pattern(folder, pattern)),
            );
        }
        names
    }

    /// The environments for which a `layers` pattern, such as `config/{env}.env`, names a file in `folder`.
    fn environments_by_pattern(&self, folder: &TreePath, pattern: &str) -> Vec<String> {
        let root = &self.repo().root;
        let Some((before, after)) = pattern.split_once("{env}") else { return Vec::new() };
        let (parent, prefix) = before.rsplit_once('/').unwrap_or(("", before));
        let suffix = after.split('/').next().unwrap_or_default();
        let Some(parent) = folder.join(parent) else { return Vec::new() };
        let entries = fs::list(&parent.under(root)).unwrap_or_default();
        let names =
            entries.iter().filter_map(|entry| entry.strip_prefix(prefix)?.strip_suffix(suffix));
        let has_file = |name: &&str| {
            let file = folder.join(pattern.replace("{env}", name));
            check_environment(name).is_ok() && file.is_some_and(|file| file.under(root).is_file())
        };
        names.filter(has_file).map(String::from).collect()
    }

    /// Whether a change goes to the environment's own files. The other files are shared with the other
    /// environments, whose values must stay.
    pub fn targets_environment(&self, state: &State) -> bool {
        let scope = self.scope(state);
        if self.caller.named_environment {
            return true;
        }
        // The shared files are the default environment's own.
        if scope.environment == DEFAULT_ENVIRONMENT {
            return false;
        }
        if self.caller.environment.is_some() || state.environment.is_some() {
            return true;
        }
        // The `environment` setting can also just give the usual environment another name.
        let own_files = scope.own_files(&self.config);
        own_files.iter().any(|file| state.content(file).is_some())
            || self.config.read_only.contains(&scope.environment)
    }
}
