//! `Repo`, the location of a repository. The other files of this module add its methods.

use std::path::PathBuf;

use crate::fs::TreePath;

/// A work tree and its git directories. All symlinks in these paths are resolved.
#[derive(Clone, Debug)]
pub struct Repo {
    /// The top directory of the work tree.
    pub root: PathBuf,
    /// This work tree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all work trees share.
    pub common_dir: PathBuf,
    /// The directory that the user is in.
    pub current_directory: TreePath,
    /// Whether this repository was opened by its path. `GIT_DIR` and similar variables describe
    /// the repository in which the command was started, so they do not apply to this repository.
    pub(super) ignores_git_variables: bool,
}
