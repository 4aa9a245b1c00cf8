//! Decides which part of the work tree a rename is about: all of it, or one package.

use std::collections::BTreeSet;

use crate::config::has_manifest;
use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::project::{Project, Selection, is_layer_or_template};
use crate::store::{Rename, State};

/// A directory and everything below it, except for the `excluded` directories and the side files.
pub struct Area {
    pub directory: TreePath,
    excluded: Vec<TreePath>,
    packages: BTreeSet<TreePath>,
    /// The dotenv files of tests, examples and deployment that no package loads.
    pub side_files: BTreeSet<TreePath>,
    /// The directories of `side_files`.
    pub side_directories: BTreeSet<TreePath>,
}

impl Area {
    /// In a directory such as `src`, the area is that of the package around it.
    pub fn of(project: &Project, selection: &Selection, state: &State, rename: &Rename) -> Self {
        let files = || state.files.keys().chain(state.unreadable.keys());
        let mut packages: BTreeSet<_> =
            files().filter(|file| is_layer_or_template(file)).map(TreePath::parent).collect();
        packages.extend(project.config.services.values().map(|service| service.dir.clone()));

        let has_packages = |directory: &TreePath| {
            packages.iter().any(|package| directory.contains(package))
                || has_manifest(&project.repo().root, directory)
        };
        let directory =
            rename.directory.ancestors().into_iter().rfind(has_packages).unwrap_or_default();
        let selection = &selection.in_directory(directory.clone());
        packages.retain(|package| !project.is_side_directory(selection, package));

        let is_side_file = |file: &&TreePath| {
            is_dotenv(file)
                && rename.file.as_ref() != Some(file)
                && project.is_side_directory(selection, &file.parent())
        };
        let mut side_files: BTreeSet<_> = files().filter(is_side_file).cloned().collect();
        if !side_files.is_empty() {
            for layer in all_layers(project, selection, state, &packages) {
                side_files.remove(&layer);
            }
        }
        let side_directories = side_files.iter().map(TreePath::parent).collect();

        let is_excluded = |package: &&TreePath| {
            rename.for_service && **package != directory && directory.contains(package)
        };
        let excluded = packages.iter().filter(is_excluded).cloned().collect();
        Self { directory, excluded, packages, side_files, side_directories }
    }

    pub fn contains(&self, path: &TreePath) -> bool {
        self.directory.contains(path)
            && !self.side_files.contains(path)
            && !self.excluded.iter().any(|other| other.contains(path))
    }

    pub fn is_whole_tree(&self) -> bool {
        self.directory == TreePath::default() && self.excluded.is_empty()
    }

    /// Whether a dotenv file in the area has `key`.
    pub fn has_key(&self, state: &State, key: &str) -> bool {
        state.documents().any(|it| is_dotenv(&it.path) && self.contains(&it.path) && it.has(key))
    }

    /// Whether another package owns `file`. A file at the root, such as a Compose file, has no owner.
    pub fn is_in_other_package(&self, file: &TreePath) -> bool {
        let is_owner = |directory: &TreePath| {
            self.packages.contains(directory)
                && !directory.contains(&self.directory)
                && !self.contains(directory)
        };
        file.ancestors().iter().any(is_owner)
    }
}

/// The files that the selection and `packages` load in any environment. The settings, the code or a
/// symlink can make a file such as `docker/.env` one of them.
fn all_layers(
    project: &Project,
    selection: &Selection,
    state: &State,
    packages: &BTreeSet<TreePath>,
) -> BTreeSet<TreePath> {
    let environments = project.defined_environments(selection, state);
    let mut layers = BTreeSet::new();
    for directory in packages.iter().chain([&selection.directory]) {
        for environment in environments.iter().map(|name| Some(name.as_str())).chain([None]) {
            let scope = project.scope_in_environment(directory, None, environment, state);
            layers.extend(project.existing_layers(&scope, state));
        }
    }
    let root = &project.repo().root;
    let targets: Vec<_> = layers.iter().filter_map(|file| file.resolve_symlinks(root)).collect();
    layers.extend(targets);
    layers
}
