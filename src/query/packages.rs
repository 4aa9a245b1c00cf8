//! What `list`, `status` and the terminal UI show of each package.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Error;
use crate::fs::TreePath;
use crate::project::{Package, Project};
use crate::resolve::{Definition, Resolved};
use crate::store::State;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PackageInfo {
    pub dir: TreePath,
    /// The declared service that runs in `dir`.
    pub service: Option<String>,
    /// The package's own layers, lowest first.
    pub files: Vec<TreePath>,
    /// Why the package's variables cannot be read.
    pub problem: Option<Error>,
}

/// Resolves the variables that the package's own files set. If that fails, there are no variables,
/// and the `PackageInfo` has the error.
pub(super) fn resolve_package(
    project: &Project,
    package: &Package,
    state: &State,
) -> (PackageInfo, Resolved) {
    let (mut resolved, problem) = match project.resolve(&package.scope, state) {
        Ok(resolved) => (resolved, None),
        Err(error) => (Resolved::default(), Some(error)),
    };
    let is_own = |definition: &Definition| {
        definition.source.file().is_some_and(|file| package.files.contains(file))
    };
    resolved.by_name.retain(|_, definitions| definitions.iter().any(is_own));
    let info = PackageInfo {
        dir: package.directory().clone(),
        service: package.service.clone(),
        files: package.files.clone(),
        problem,
    };
    (info, resolved)
}
