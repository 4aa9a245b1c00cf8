//! Finds the most likely env files without walking the whole work tree, which would take longer
//! than the rest of a commit hook. The secrets of other env files are in the index of past secrets.

use std::collections::BTreeSet;

use crate::fs::{self, TreePath};
use crate::project::Project;

/// The directories in which monorepos keep their packages.
const PACKAGE_PARENTS: &[&str] = &["apps", "packages", "services", "projects", "libs"];
/// How many subdirectories of one directory are checked.
const MAX_SUBDIRECTORIES: usize = 64;

/// The env files in the root, in top-level directories, in monorepo packages, and in the ancestor
/// directories of the `staged` paths.
pub fn nearby_env_files<'a>(
    project: &Project,
    staged: impl Iterator<Item = &'a str>,
) -> Vec<TreePath> {
    let root = &project.repo().root;
    let children = |directory: &TreePath| {
        let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
        names.into_iter().filter_map(|name| directory.join(name)).collect::<Vec<_>>()
    };
    let has_env_file = |directory: &TreePath| {
        [".env", ".env.local"].iter().any(|name| directory.to_path(root).join(name).is_file())
    };

    let mut directories: BTreeSet<_> =
        staged.filter_map(TreePath::new).flat_map(|path| path.parent().ancestors()).collect();
    directories.insert(TreePath::default());
    directories.retain(|directory| directory.as_str().is_empty() || has_env_file(directory));

    let top_level = children(&TreePath::default());
    // A name with a dot is usually a file or a hidden directory.
    let top_directories =
        top_level.iter().filter(|path| !path.file_name().contains('.')).take(MAX_SUBDIRECTORIES);
    let packages = top_level
        .iter()
        .filter(|path| PACKAGE_PARENTS.contains(&path.file_name()))
        .flat_map(|parent| children(parent).into_iter().take(MAX_SUBDIRECTORIES));
    directories.extend(top_directories.cloned().chain(packages).filter(has_env_file));

    let is_env_file =
        |path: &TreePath| path.file_name().starts_with(".env") && path.to_path(root).is_file();
    directories.iter().flat_map(children).filter(is_env_file).collect()
}
