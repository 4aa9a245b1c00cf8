//! Chooses the files, the directory, the name and the profiles of a project, as Compose does.

use std::collections::BTreeMap;
use std::path::Path;

use super::budget::Budget;
use super::interpolate::interpolate;
use super::loader::{Loader, Part};
use super::model::{Model, Sources, default_project_name};
use crate::config::{COMPOSE_FILES, ComposeOptions};
use crate::fs::TreePath;
use crate::value::Value;

/// Compose takes the first of these that exists, whatever the name of the main file is.
const OVERRIDE_FILES: [&str; 4] = [
    "compose.override.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "docker-compose.override.yaml",
];

impl Model {
    /// The project that `docker compose` with `options` would use in `directory`.
    pub fn load(sources: Sources, directory: &TreePath, options: &ComposeOptions) -> Self {
        let mut loader =
            Loader { sources, model: Self::default(), parsed: BTreeMap::new(), includes: 0 };
        loader.load(directory, options);
        loader.model
    }
}

impl Loader<'_> {
    fn load(&mut self, directory: &TreePath, options: &ComposeOptions) {
        let mut part = Part { directory: directory.clone(), ..Part::default() };
        let env_files = self.paths(&part, "--env-file", &options.env_files);
        let chosen = options.directory.as_ref().and_then(|path| self.path(&part, "Compose", path));
        let mut files = self.paths(&part, "-f", &options.files);
        let mut expected = options.files.len();
        let start = chosen.clone().or(files.first().map(TreePath::parent));
        let start = start.unwrap_or_else(|| directory.clone());
        let has_env_files = !options.env_files.is_empty();
        let first = if has_env_files { env_files } else { Vec::from_iter(start.join(".env")) };
        self.add_variable_files(&mut part, &first);

        if expected == 0 {
            if let Some(list) = self.variable(&part, "COMPOSE_FILE") {
                let separator = self.variable(&part, "COMPOSE_PATH_SEPARATOR");
                let written: Vec<_> =
                    list.split(separator.as_deref().unwrap_or(":")).map(String::from).collect();
                expected = written.len();
                files = self.paths(&part, "COMPOSE_FILE", &written);
            } else {
                files = self.default_files(&start);
            }
        }
        part.directory = chosen.or(files.first().map(TreePath::parent)).unwrap_or(start);
        if !has_env_files {
            let own = part.directory.join(".env").filter(|file| !first.contains(file));
            self.add_variable_files(&mut part, own.as_slice());
        }

        let mut services = self.load_part(&part, &files);
        for service in services.values_mut() {
            service.is_partial |= files.len() < expected;
        }
        let mut name = None;
        for file in files.iter().filter_map(|file| self.parsed.get(file)?.as_ref()) {
            name = file.documents.iter().rev().find_map(|it| it["name"].as_str()).or(name);
        }
        let name = name.map(|name| interpolate(name, &|name| self.lookup(&part, name)));
        let profiles = self.variable(&part, "COMPOSE_PROFILES").unwrap_or_default();
        self.model.name = (options.name.clone().or(self.variable(&part, "COMPOSE_PROJECT_NAME")))
            .or(name.map(|name| default_project_name(Path::new(&name))))
            .filter(|name| !name.is_empty());
        self.model.active_profiles = match options.profiles.is_empty() {
            true => profiles.split(',').map(|name| name.trim().to_owned()).collect(),
            false => options.profiles.clone(),
        };
        // Compose offers the name of the project as a variable.
        let default = || default_project_name(&part.directory.to_path(self.sources.root));
        let name = Value::new(self.model.name.clone().unwrap_or_else(default));
        for service in services.values_mut() {
            service.defaults.insert("COMPOSE_PROJECT_NAME".into(), name.clone());
        }
        if self.sources.budget.is_exceeded() {
            self.problem(Budget::PROBLEM.into());
            services.clear();
        }
        self.model.services = services;
        self.model.files = files;
        self.model.directory = part.directory;
    }

    /// The main file in the nearest directory that has one, and its override.
    fn default_files(&self, start: &TreePath) -> Vec<TreePath> {
        let find = |directory: &TreePath, names: [&str; 4]| {
            let mut paths = names.into_iter().filter_map(|name| directory.join(name));
            paths.find(|path| path.to_path(self.sources.root).exists())
        };
        let main = start.ancestors().iter().rev().find_map(|dir| find(dir, COMPOSE_FILES));
        let extra = main.as_ref().and_then(|main| find(&main.parent(), OVERRIDE_FILES));
        main.into_iter().chain(extra).collect()
    }
}
