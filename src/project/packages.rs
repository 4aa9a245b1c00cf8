//! Finds the packages of a monorepo: the directories below the selected one that have their own
//! dotenv files or a declared service.

use std::collections::{BTreeMap, BTreeSet};

use super::directory_role::DirectoryRole;
use super::{Project, Selection};
use crate::error::Result;
use crate::fs::TreePath;
use crate::resolve::{Scope, is_layer_name, is_template};
use crate::store::State;

/// Beyond this, a search that skips what git ignores is likely to be faster.
const MAX_DIRECTORIES_READ_WITHOUT_GIT: usize = 256;

pub struct Package {
    pub scope: Scope,
    /// The first declared service that runs in the package's directory.
    pub service: Option<String>,
    /// The layers that exist, lowest first, without those of the selection or of another package.
    pub files: Vec<TreePath>,
    /// Whether the directory is for deployment, so that no command may choose it without asking.
    pub is_deployment: bool,
}

impl Package {
    pub fn directory(&self) -> &TreePath {
        &self.scope.directory
    }
}

/// The packages below a directory, with everything that was read to find them.
pub struct PackageSearch {
    pub packages: Vec<Package>,
    pub state: State,
    /// The dotenv files and templates of the work tree. It is empty if no search was needed.
    pub env_files: Vec<TreePath>,
}

impl Selection {
    /// A selected service has no packages, because the user has already said which app is meant.
    fn is_above(&self, directory: &TreePath) -> bool {
        self.service.is_none() && self.directory != *directory && self.directory.contains(directory)
    }
}

impl Project {
    /// Whether `directory` is below the selected directory, and is not in a place for tests,
    /// examples, docs or dependencies.
    pub fn can_have_package_in(&self, selection: &Selection, directory: &TreePath) -> bool {
        selection.is_above(directory)
            && self.role_of(selection, directory) != DirectoryRole::Unrelated
    }

    /// The packages below the selected directory, sorted by path. `state` must have all config
    /// files. `env_files` adds the packages that have only a template so far.
    pub fn packages(
        &self,
        selection: &Selection,
        state: &State,
        env_files: &[TreePath],
    ) -> Vec<Package> {
        let files = state.files.keys().chain(state.unreadable.keys()).chain(env_files);
        let mut directories: BTreeMap<TreePath, Option<String>> = files
            .filter(|file| is_layer_or_template(file))
            .map(|file| (file.parent(), None))
            .collect();
        directories.retain(|directory, _| self.can_have_package_in(selection, directory));
        for service in self.config.services.values() {
            if selection.is_above(&service.dir) {
                let name = directories.entry(service.dir.clone()).or_default();
                name.get_or_insert_with(|| service.name.clone());
            }
        }
        if directories.is_empty() {
            return Vec::new();
        }

        // Packages often link to one shared file, which must count only once.
        let real_path =
            |file: &TreePath| file.resolve_symlinks(&self.repo().root).unwrap_or(file.clone());
        let own_files = self.existing_layers(&self.scope(selection, state), state);
        let mut taken: BTreeSet<_> = own_files.iter().map(real_path).collect();
        let mut packages = Vec::new();
        for (directory, service) in &directories {
            let scope = self.scope_for_directory(selection, directory, None, state);
            let mut files = self.existing_layers(&scope, state);
            files.retain(|file| {
                let real = real_path(file);
                let is_in_other_package =
                    !directory.contains(&real) && directories.contains_key(&real.parent());
                !is_in_other_package && taken.insert(real)
            });
            let is_deployment = self.role_of(selection, directory) == DirectoryRole::Deployment;
            packages.push(Package { scope, service: service.clone(), files, is_deployment });
        }
        packages
    }

    /// The layers of `scope` that exist, lowest first. Some may be unreadable.
    pub fn existing_layers(&self, scope: &Scope, state: &State) -> Vec<TreePath> {
        let mut layers = scope.layers(&self.config, state);
        layers.retain(|file| state.content(file).is_some() || state.unreadable.contains_key(file));
        layers
    }

    /// Like `packages`, but `state` needs to have only the selected layers.
    pub fn search_packages(&self, selection: &Selection, state: State) -> Result<PackageSearch> {
        if !self.may_have_packages(selection) {
            return Ok(PackageSearch { packages: Vec::new(), state, env_files: Vec::new() });
        }
        let search = self.repo().search_env_files()?;
        let state = self.notes.muted(|| self.load_searched_files(selection, state, &search))?;
        let packages = self.packages(selection, &state, &search.files);
        Ok(PackageSearch { packages, state, env_files: search.files })
    }

    /// False if the selection surely has no packages. It starts no process, so that a project with
    /// one app does not pay for the search.
    pub fn may_have_packages(&self, selection: &Selection) -> bool {
        if selection.service.is_some() {
            return false;
        }
        if self.config.services.values().any(|service| selection.is_above(&service.dir)) {
            return true;
        }
        let mut waiting = vec![selection.directory.clone()];
        for _ in 0..MAX_DIRECTORIES_READ_WITHOUT_GIT {
            let Some(directory) = waiting.pop() else { return false };
            let Ok(entries) = directory.to_path(&self.repo().root).read_dir() else { continue };
            for entry in entries.flatten() {
                let name = entry.file_name();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    let below = directory.join(name);
                    waiting.extend(below.filter(|it| self.can_have_package_in(selection, it)));
                } else if name.as_encoded_bytes().starts_with(b".env")
                    && directory != selection.directory
                {
                    return true;
                }
            }
        }
        true
    }

    /// What to give to `-s` to select `directory`, in which `service` may run.
    pub fn package_selector(&self, directory: &TreePath, service: Option<&str>) -> String {
        let path = directory.relative_to(&self.repo().current_directory);
        match service {
            Some(name) => name.to_owned(),
            // A plain name could also be the name of a service, and `-x` would be an option.
            None if !path.contains('/') || path.starts_with('-') => {
                format!("./{path}")
            }
            None => path,
        }
    }
}

/// Whether `file` shows that its directory has variables of its own.
pub fn is_layer_or_template(file: &TreePath) -> bool {
    is_layer_name(file) || file.file_name().starts_with(".env.") && is_template(file)
}
