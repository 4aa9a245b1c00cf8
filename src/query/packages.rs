//! What `list`, `status` and the terminal UI show of each package.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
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
    keep_own_variables(package, project.resolve(&package.scope, state))
}

/// Like `resolve_package` for each of `packages`. With `--reveal`, fetches the values of the
/// variables that will be shown, with one call to each secret manager.
pub(super) fn resolve_packages(
    project: &Project,
    packages: &[Package],
    state: &State,
    is_shown: &dyn Fn(&str) -> bool,
) -> Result<Vec<(PackageInfo, Resolved)>> {
    let mut all: Vec<_> = packages.iter().map(|it| resolve_package(project, it, state)).collect();
    if !project.caller.reveal {
        return Ok(all);
    }
    let readable: Vec<_> = (0..all.len()).filter(|index| all[*index].0.problem.is_none()).collect();
    let scopes = readable.iter().map(|index| &packages[*index].scope);
    let layers: Vec<_> =
        scopes.map(|it| (it.layers(&project.config, state), it.loader())).collect();
    let stacks = layers.iter().map(|(files, loader)| project.layer_stack(files, *loader, state));
    let is_wanted = |position: usize, definition: &Definition| {
        let (_, own) = &all[readable[position]];
        is_shown(&definition.name) && own.get(&definition.name).is_some()
    };
    let fetched = project.resolve_and_fetch_many(&Vec::from_iter(stacks), &is_wanted)?;
    for (index, resolved) in readable.into_iter().zip(fetched) {
        all[index] = keep_own_variables(&packages[index], Ok(resolved));
    }
    Ok(all)
}

fn keep_own_variables(package: &Package, result: Result<Resolved>) -> (PackageInfo, Resolved) {
    let (mut resolved, problem) = match result {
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
