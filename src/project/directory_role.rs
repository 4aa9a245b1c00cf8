//! Decides whether the env files of a directory configure one of the project's own apps. Every
//! command uses this one definition of a package.

use super::directory_kind::DirectoryKind;
use super::{Project, Selection};
use crate::config::has_app_manifest;
use crate::fs::TreePath;

/// The roles are ordered. A directory inside several others has the last of their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DirectoryRole {
    Package,
    /// Its files are shown beside those of the packages, but are used only if the user chooses them.
    Deployment,
    /// Tests, examples, documentation and dependencies.
    Unrelated,
}

impl Project {
    /// A name such as `tests` does not count if the command runs there, or if the settings name the
    /// directory.
    pub fn role_of(&self, selection: &Selection, directory: &TreePath) -> DirectoryRole {
        let role = |ancestor: &TreePath| {
            let kind = DirectoryKind::of(ancestor)?;
            let is_related = |used: &TreePath| {
                ancestor.contains(used) && (used.contains(directory) || directory.contains(used))
            };
            if self.directories_in_use(selection).iter().any(is_related) {
                return None;
            }
            Some(match kind {
                DirectoryKind::Deployment | DirectoryKind::Containers => DirectoryRole::Deployment,
                DirectoryKind::Documentation
                    if ancestor == directory && has_app_manifest(&self.repo().root, directory) =>
                {
                    DirectoryRole::Package
                }
                _ => DirectoryRole::Unrelated,
            })
        };
        directory.ancestors().iter().filter_map(role).max().unwrap_or(DirectoryRole::Package)
    }

    /// Whether `directory` belongs to tests, documentation, examples or deployment.
    pub fn is_side_directory(&self, selection: &Selection, directory: &TreePath) -> bool {
        self.role_of(selection, directory) != DirectoryRole::Package
    }

    fn directories_in_use(&self, selection: &Selection) -> Vec<TreePath> {
        let mut in_use = vec![selection.directory.clone()];
        for service in self.config.services.values() {
            in_use.push(service.dir.clone());
            in_use.extend(service.files.iter().map(TreePath::parent));
        }
        in_use.extend(self.config.rules.values().flat_map(|rule| &rule.dirs).cloned());
        in_use
    }
}
