//! `Config`: the contents of `.git-env.toml` after they have been checked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::file_name::SETTINGS_FILE;
use super::references::ReferenceSettings;
use super::scan::ScanSettings;
use super::service::{LoaderSetting, Service, all_dependencies};
use super::vars::{Override, Rule};
use crate::diagnostic::ConfigHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;

/// The checked settings. Paths are relative to the work tree's root, and defaults are filled in.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The default environment.
    pub environment: Option<String>,
    /// File names that replace the default layers, lowest priority first. `{env}` stands for the
    /// name of the environment.
    pub layers: Option<Vec<String>>,
    pub loader: LoaderSetting,
    /// Config files that git env manages in addition to the layers.
    pub files: Vec<TreePath>,
    /// The environments whose files must not be changed.
    pub read_only: Vec<String>,
    pub services: BTreeMap<String, Service>,
    /// For each variable whose `[vars]` rule has `secret`, whether it is declared a secret.
    pub secrets: BTreeMap<String, bool>,
    /// The `[vars]` rules, by variable name.
    pub rules: BTreeMap<String, Rule>,
    /// The `[overrides.NAME]` tables, by profile name.
    pub overrides: BTreeMap<String, Vec<Override>>,
    /// Whether variables inherited from the parent process override the values in the files.
    pub inherited_wins: bool,
    /// The `ttl` setting of `[snapshots]`: the age at which a snapshot expires.
    pub snapshot_ttl: Option<Duration>,
    pub references: ReferenceSettings,
    pub scan: ScanSettings,
}

impl Config {
    /// The path of the settings file.
    pub fn path() -> TreePath {
        TreePath::new(SETTINGS_FILE).unwrap_or_default()
    }

    /// Whether each work tree has its own value for the variable `name`.
    pub fn is_local(&self, name: &str) -> bool {
        self.rules.get(name).is_some_and(|rule| rule.local)
    }

    /// Looks up a declared service. The error suggests a similar name.
    pub fn service(&self, name: &str) -> Result<&Service> {
        if let Some(service) = self.services.get(name) {
            return Ok(service);
        }
        let hint = if self.services.is_empty() {
            ConfigHint::DeclareService
        } else {
            ConfigHint::DeclaredServices { names: self.services.keys().cloned().collect() }
        };
        let error = Error::new(Kind::UnknownService, format!("there is no service named {name}"));
        Err(error.hint(hint).suggest(name, self.services.keys().map(String::as_str)))
    }

    /// The direct and indirect dependencies of the service `name`.
    pub fn dependencies_of(&self, name: &str) -> BTreeSet<String> {
        all_dependencies(&self.services, name)
    }
}
