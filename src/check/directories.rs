//! Finds the directories to check. In a monorepo, each package has its own variables.

use std::collections::BTreeSet;

use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Resolved, Scope, is_layer_name};
use crate::store::State;

/// The variables of one directory.
pub struct ResolvedDirectory {
    pub scope: Scope,
    pub resolved: Resolved,
}

/// The selected directory, the directories that contain a layer, and the directories that a service
/// or a rule names.
pub fn config_directories(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> BTreeSet<TreePath> {
    let files = state.files.keys().chain(state.unreadable.keys());
    let mut directories: BTreeSet<_> =
        files.filter(|file| is_layer_name(file)).map(TreePath::parent).collect();
    directories.extend(project.config.services.values().map(|service| service.dir.clone()));
    directories.extend(project.config.rules.values().flat_map(|rule| &rule.dirs).cloned());
    directories.insert(selection.directory.clone());
    directories
}

/// The variables that apply in `directory`. `checked` must be sorted by path.
///
/// They are the variables of `directory` or of its nearest parent in `checked`. If there is no such
/// parent, they are the variables of the first checked directory, provided that it is inside
/// `directory`.
pub fn variables_for<'a>(
    checked: &'a [ResolvedDirectory],
    directory: &TreePath,
) -> Option<&'a ResolvedDirectory> {
    let nearest_parent = checked.iter().rfind(|parent| parent.scope.directory.contains(directory));
    nearest_parent.or(checked.first().filter(|first| directory.contains(&first.scope.directory)))
}
