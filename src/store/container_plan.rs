//! The part of a launch that describes the containers of a Compose service.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::state::Overrides;
use crate::fs::TreePath;
use crate::value::{Variables, sealed};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ContainerPlan {
    /// Compose's project directory.
    pub directory: TreePath,
    /// `None` if the project is named after its directory.
    pub project_name: Option<String>,
    pub files: Vec<TreePath>,
    /// The Compose services that the command names, and those that they depend on.
    pub services: BTreeMap<String, ContainerSettings>,
    /// What is added to, or removed from, the environment of the Compose command.
    #[serde(with = "sealed")]
    pub command_variables: Overrides,
    /// A hash of the resolved configuration. `None` if git env could not read all of it.
    pub fingerprint: Option<String>,
    /// Why a container cannot get its values.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ContainerSettings {
    /// The service is started only because another one depends on it.
    pub is_dependency: bool,
    pub image: Option<String>,
    pub published_ports: BTreeSet<u16>,
    /// The variables that the container must have, apart from those of its image.
    #[serde(with = "sealed")]
    pub environment: Variables,
    /// The names in `environment` whose value Compose would not load itself.
    pub delivered: BTreeSet<String>,
    /// Compose must not read the service's env files, and all of `environment` is delivered.
    pub replaces_env_files: bool,
    /// A hash of each dotenv file that the service reads, or `None` if the file was missing.
    pub env_file_hashes: BTreeMap<TreePath, Option<String>>,
    /// The published ports that the Compose file gives as a number.
    #[serde(default)]
    pub fixed_ports: BTreeSet<u16>,
    /// The variables that give a published port, each with that port.
    #[serde(default)]
    pub port_variables: BTreeMap<String, u16>,
    #[serde(default)]
    pub container_name: Option<String>,
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// The container runs none of the work tree's code.
    #[serde(default)]
    pub is_stock: bool,
}

impl ContainerSettings {
    pub fn port_variable(&self, port: u16) -> Option<String> {
        self.port_variables.iter().find(|(_, it)| **it == port).map(|(name, _)| name.clone())
    }
}

impl ContainerPlan {
    pub fn has_env_file(&self, path: &TreePath) -> bool {
        self.services.values().any(|service| service.env_file_hashes.contains_key(path))
    }
}
