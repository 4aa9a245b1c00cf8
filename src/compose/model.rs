//! A Compose project, as git env understands it without running Compose.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use serde_json::Value as Json;

use super::budget::Budget;
use super::definition::{Definition, Location, normalize};
use super::merge::into_map;
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::value::{SIZE_LIMIT, Variables};

/// Where a model gets its input.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub root: &'a Path,
    pub read: &'a dyn Fn(&TreePath) -> Option<String>,
    /// The environment of the Compose command.
    pub variables: &'a Variables,
    pub budget: &'a Budget,
}

#[derive(Default)]
pub struct Model {
    pub directory: TreePath,
    /// `None` if the project is named after its directory.
    pub name: Option<String>,
    /// The main files, in the order in which they are merged.
    pub files: Vec<TreePath>,
    pub included: BTreeSet<TreePath>,
    /// The services of all profiles.
    pub services: BTreeMap<String, Definition>,
    pub active_profiles: Vec<String>,
    /// Why parts of the project are missing. The texts quote no value.
    pub problems: Vec<String>,
}

/// The text of a file. A symlink is followed only inside the work tree.
pub fn read_from_disk(root: &Path, path: &TreePath) -> Option<String> {
    let file = fs::open_regular(&path.resolve_symlinks(root)?.to_path(root)).ok()?;
    let mut bytes = Vec::new();
    file.take(SIZE_LIMIT as u64).read_to_end(&mut bytes).ok()?;
    decode(&bytes).map(|(text, _)| text)
}

/// The name that Compose gives a project in `directory`.
pub fn default_project_name(directory: &Path) -> String {
    let mut name = directory.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.retain(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    name.trim_start_matches(['_', '-']).to_owned()
}

impl Model {
    /// Whether `up` starts `service` without being given its name.
    pub fn is_enabled(&self, service: &Definition) -> bool {
        let profiles = service.list("profiles");
        profiles.is_empty()
            || self.active_profiles.iter().any(|name| name == "*" || profiles.contains(name))
    }

    /// The files and directories of the work tree that `service` mounts.
    pub fn mounted_paths(&self, service: &Definition, root: &Path) -> Vec<TreePath> {
        let location = Location { root, directory: &self.directory, lookup: &|_| None };
        let path = |volume: &Json| {
            let short_form = volume.as_str().and_then(|text| Some(text.split_once(':')?.0));
            let source = short_form.or(volume["source"].as_str())?;
            // Any other source is the name of a volume.
            location.path(Some(source).filter(|source| source.starts_with(['.', '/']))?)
        };
        service.get("volumes").as_array().into_iter().flatten().filter_map(path).collect()
    }

    /// Replaces the settings with those that `docker compose config --no-interpolate` printed.
    pub fn adopt(&mut self, config: &Json, root: &Path) {
        let location = Location { root, directory: &self.directory, lookup: &|_| None };
        for (name, settings) in config["services"].as_object().into_iter().flatten() {
            let mut settings = into_map(settings.clone());
            // Some versions of Compose print the values of the env files in place of their names.
            // The paths also have their variables expanded in the model only.
            settings.retain(|key, _| key != "env_file" && key != "build");
            normalize(&mut settings, location);
            let source = self.files.first().map(ToString::to_string).unwrap_or_default();
            let new = || Definition { source, ..Definition::default() };
            self.services.entry(name.clone()).or_insert_with(new).settings.extend(settings);
        }
    }
}
