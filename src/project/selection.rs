//! Defines `Selection`, and validates the names of environments.

use std::env;

use super::Project;
use crate::config::{Service, is_valid_name};
use crate::diagnostic::{ProjectHint, ProjectNote};
use crate::error::{Error, Kind, Result, closest_match};
use crate::format::FileFormat;
use crate::fs::{self, TreePath};
use crate::resolve::is_layer_name;

/// The environment, the directory and the service that a command is about.
#[derive(Clone, Debug)]
pub struct Selection {
    /// From `-e`, GIT_ENV or a profile. With `None`, the environment is the one that `use` or the
    /// settings chose.
    pub environment: Option<String>,
    /// Whether `-e` named the environment. A change then goes to the files that are named after it.
    pub is_environment_named: bool,
    /// The directory whose layers apply: the current directory, or that of the service.
    pub directory: TreePath,
    /// The service that `-s` named.
    pub service: Option<Service>,
}

impl Selection {
    /// The root of the work tree, in the environment that `use` or the settings chose.
    pub fn root() -> Self {
        let directory = TreePath::default();
        Self { environment: None, is_environment_named: false, directory, service: None }
    }

    /// The environment, if `-e` named it.
    pub fn named_environment(&self) -> Option<String> {
        if self.is_environment_named { self.environment.clone() } else { None }
    }

    /// Returns this selection with another directory.
    pub fn in_directory(&self, directory: TreePath) -> Self {
        Self { directory, ..self.clone() }
    }

    /// Returns this selection with `service` and its directory selected.
    pub fn for_service(&self, service: Service) -> Self {
        Self { directory: service.dir.clone(), service: Some(service), ..self.clone() }
    }

    /// Whether the command applies to `file`. If a service is selected, only its files are covered.
    pub fn covers(&self, file: &TreePath) -> bool {
        self.service.as_ref().is_none_or(|service| service.has_file(file))
    }
}

impl Project {
    /// Selects the current directory and an environment. `named` is the value of `-e`. Without it,
    /// GIT_ENV is used.
    pub fn select(&self, named: Option<String>) -> Result<Selection> {
        let is_environment_named = named.is_some();
        let from_shell = || env::var("GIT_ENV").ok().filter(|name| !name.is_empty());
        let environment = named.or_else(from_shell);
        if let Some(name) = &environment {
            check_environment_name(name)?;
            if let Some(note) = self.environment_typo_note(name)? {
                self.notes.note(note);
            }
        }
        let directory = self.repo().current_directory.clone();
        Ok(Selection { environment, is_environment_named, directory, service: None })
    }

    /// Returns a note if the environment `name` has no file, and an environment with a similar name
    /// has one. `-e prod` is valid, but it is probably a typo if only `.env.production` exists.
    pub(super) fn environment_typo_note(&self, name: &str) -> Result<Option<ProjectNote>> {
        let repo = self.repo();
        let mut file_names = Vec::new();
        for directory in repo.current_directory.ancestors() {
            file_names.extend(fs::list_directory(&directory.to_path(&repo.root))?);
        }
        let existing: Vec<_> = file_names.iter().filter_map(|file| environment_of(file)).collect();
        if existing.contains(&name) {
            return Ok(None);
        }
        let longer_name = || existing.iter().copied().find(|other| other.starts_with(name));
        let similar = closest_match(name, existing.iter().copied()).or_else(longer_name);
        Ok(similar.map(|similar| ProjectNote::EnvironmentMayBeTypo {
            environment: name.to_owned(),
            similar: similar.to_owned(),
        }))
    }
}

/// Fails if `name` is not valid as the name of an environment.
pub fn check_environment_name(name: &str) -> Result<()> {
    let file = TreePath::new(format!(".env.{name}"));
    if is_valid_name(name)
        && file.is_some_and(|file| is_layer_name(&file) && !FileFormat::of(&file).has_envelope())
    {
        return Ok(());
    }
    Err(Error::new(Kind::Usage, "invalid environment name").hint(ProjectHint::EnvironmentNameRules))
}

/// The environment that a layer is named after, such as `staging` for `.env.staging.local`.
pub fn environment_of(file_name: &str) -> Option<&str> {
    let stem = file_name.trim_end_matches(".encrypted").trim_end_matches(".local");
    stem.strip_prefix(".env.").filter(|name| check_environment_name(name).is_ok())
}
