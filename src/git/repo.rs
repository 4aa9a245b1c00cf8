//! `Repo`, the location of a repository. The other files of this module add its methods.

use std::path::PathBuf;
use std::time::Duration;

use crate::fs::TreePath;

/// An index lock that is older than this is taken to be left over from a git that was killed.
const MAX_CHECKOUT_TIME: Duration = Duration::from_secs(60);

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

impl Repo {
    /// Whether git may be writing files in the work tree now, as in a checkout. The index lock is
    /// empty until git has finished with the files. While `git commit` waits for an editor, it is not.
    pub fn is_writing_files(&self) -> bool {
        let Ok(lock) = self.git_dir.join("index.lock").metadata() else { return false };
        let age = lock.modified().ok().and_then(|created| created.elapsed().ok());
        lock.len() == 0 && age.is_some_and(|age| age < MAX_CHECKOUT_TIME)
    }
}
