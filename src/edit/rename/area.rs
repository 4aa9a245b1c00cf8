//! Decides which part of the work tree a rename is about: all of it, or one package.

use std::collections::BTreeSet;

use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{Rename, State};

/// A directory with one of these files is a package, even if it has no env file.
const MANIFESTS: [&str; 6] =
    ["package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Gemfile", "composer.json"];

/// A directory and everything below it, except for the `excluded` directories.
pub struct Area {
    pub directory: TreePath,
    excluded: Vec<TreePath>,
    /// The directories of the work tree that have an env file or a service.
    packages: BTreeSet<TreePath>,
}

impl Area {
    /// In a directory such as `src`, the area is that of the package around it.
    pub fn of(project: &Project, state: &State, rename: &Rename) -> Self {
        let is_env_file =
            |file: &&TreePath| is_dotenv(file) && file.file_name().starts_with(".env");
        let mut packages: BTreeSet<_> =
            state.files.keys().filter(is_env_file).map(TreePath::parent).collect();
        packages.extend(project.config.services.values().map(|service| service.dir.clone()));

        let has_packages = |directory: &TreePath| {
            let location = directory.to_path(&project.repo().root);
            packages.iter().any(|package| directory.contains(package))
                || MANIFESTS.iter().any(|name| location.join(name).exists())
        };
        let directory =
            rename.directory.ancestors().into_iter().rfind(has_packages).unwrap_or_default();
        let is_excluded = |package: &&TreePath| {
            rename.for_service && **package != directory && directory.contains(package)
        };
        let excluded = packages.iter().filter(is_excluded).cloned().collect();
        Self { directory, excluded, packages }
    }

    pub fn contains(&self, path: &TreePath) -> bool {
        self.directory.contains(path) && !self.excluded.iter().any(|other| other.contains(path))
    }

    pub fn is_whole_tree(&self) -> bool {
        self.directory == TreePath::default() && self.excluded.is_empty()
    }

    /// Whether another package owns `file`. A file at the root, such as a Compose file, has no owner.
    pub fn is_in_other_package(&self, file: &TreePath) -> bool {
        let is_owner = |directory: &TreePath| {
            self.packages.contains(directory) && !directory.contains(&self.directory)
        };
        !self.contains(file) && file.ancestors().iter().any(is_owner)
    }
}
