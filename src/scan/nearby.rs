//! Finds the most likely env files at once, without a search of the work tree. Unlike that search,
//! it also looks into ignored directories.

use std::collections::BTreeSet;
use std::path::Path;

use crate::format::is_local_config;
use crate::fs::{self, TreePath};
use crate::git;
use crate::project::Project;

/// The directories in which monorepos keep their packages.
const PACKAGE_PARENTS: &[&str] = &["apps", "packages", "services", "projects", "libs"];
/// How many subdirectories of one directory are checked.
const MAX_SUBDIRECTORIES: usize = 64;

/// The env files in the root, in top-level directories and in monorepo packages.
pub fn nearby_env_files(project: &Project) -> Vec<TreePath> {
    let root = &project.repo().root;
    let top_level = children(root, &TreePath::default());
    // A name with a dot is usually a file or a hidden directory.
    let top_directories =
        top_level.iter().filter(|path| !path.file_name().contains('.')).take(MAX_SUBDIRECTORIES);
    let packages = top_level
        .iter()
        .filter(|path| PACKAGE_PARENTS.contains(&path.file_name()))
        .flat_map(|parent| children(root, parent).into_iter().take(MAX_SUBDIRECTORIES));
    let mut files = env_files_in(root, top_directories.cloned().chain(packages).collect());
    files.extend(top_level.into_iter().filter(|path| is_env_file(root, path)));
    files
}

/// The env files in the directories above the `staged` paths, other than the root.
pub fn env_files_above<'a>(
    project: &Project,
    staged: impl Iterator<Item = &'a str>,
) -> Vec<TreePath> {
    let paths = staged.filter_map(TreePath::new);
    let directories = paths.flat_map(|path| path.parent().ancestors().into_iter().skip(1));
    env_files_in(&project.repo().root, directories.collect())
}

/// The env files of those `directories` that have `.env` or `.env.local`.
fn env_files_in(root: &Path, directories: BTreeSet<TreePath>) -> Vec<TreePath> {
    let has_env_file = |directory: &&TreePath| {
        [".env", ".env.local"].iter().any(|name| directory.to_path(root).join(name).is_file())
    };
    let paths = directories.iter().filter(has_env_file).flat_map(|it| children(root, it));
    paths.filter(|path| is_env_file(root, path)).collect()
}

fn children(root: &Path, directory: &TreePath) -> Vec<TreePath> {
    let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
    names.into_iter().filter_map(|name| directory.join(name)).collect()
}

fn is_env_file(root: &Path, path: &TreePath) -> bool {
    git::is_env_file(Path::new(path.as_str()))
        && !is_local_config(path)
        && path.to_path(root).is_file()
}
