//! The data from which a contract and its scripts are built.

use serde_json::Value as Json;

use crate::config::Service;
use crate::detect::{Container, DetectedProject, Package};
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::State;

pub struct ContractInputs<'a> {
    /// The project, with its settings as they would be after `init`.
    pub project: &'a Project,
    pub selection: &'a Selection,
    /// The settings of `project` as they are written in the file, without defaults.
    pub settings: &'a Json,
    pub detected: &'a DetectedProject,
    /// The existing contract, or null if there is none.
    pub previous: &'a Json,
    /// The loaded env files.
    pub state: &'a State,
    pub redactor: &'a Redactor,
    /// The texts for `_meta.assumptions`.
    pub assumptions: &'a [String],
    /// The texts for `_meta.todos`.
    pub todos: &'a [String],
}

impl<'a> ContractInputs<'a> {
    /// The innermost package that contains the directory of `service`, or else the first package.
    pub(super) fn package_of(&self, service: Option<&Service>) -> Option<&'a Package> {
        let packages = &self.detected.packages;
        let containing = service.and_then(|service| {
            packages.iter().rfind(|package| package.dir.contains(&service.dir))
        });
        containing.or(packages.first())
    }

    /// The Compose container that `service` runs.
    pub(super) fn container_of(&self, service: &Service) -> Option<&'a Container> {
        self.detected.containers.iter().find(|container| container.is_run_by(service))
    }
}
