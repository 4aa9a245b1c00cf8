//! Recognizes the directories whose env files do not configure the project's own apps: those of
//! tests, documentation, examples and deployment.

use crate::fs::TreePath;
use crate::project::{DirectoryKind, Project, Selection};

/// Whether `directory` belongs to tests, documentation, examples or deployment. It does not if the
/// command runs there, or if the settings name it.
pub fn is_side_directory(project: &Project, selection: &Selection, directory: &TreePath) -> bool {
    let has_side_name = |directory: &TreePath| DirectoryKind::of(directory).is_some();
    let Some(side) = directory.ancestors().into_iter().rfind(has_side_name) else { return false };
    let config = &project.config;
    let mut in_use = vec![selection.directory.clone()];
    for service in config.services.values() {
        in_use.push(service.dir.clone());
        in_use.extend(service.files.iter().map(TreePath::parent));
    }
    in_use.extend(config.rules.values().flat_map(|rule| &rule.dirs).cloned());
    !in_use
        .iter()
        .any(|used| side.contains(used) && (used.contains(directory) || directory.contains(used)))
}
