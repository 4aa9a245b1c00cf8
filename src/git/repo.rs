//! `Repo`, the location of a repository. The other files of this module add its methods.

use std::path::{Path, PathBuf};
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
    /// Why git cannot be asked about this project. Only `discover_for_reading` sets it.
    pub no_git: Option<NoGit>,
}

/// Why a project is read without git.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoGit {
    NotInstalled,
    /// The settings file, or a `.git` that git cannot use, marks the root.
    NoRepository,
    /// Nothing marks a root, so the current directory is the root.
    NoProjectRoot,
    /// The repository's config could start programs, and its records are another person's. Only its
    /// trusted keys are used, from this common git directory, if that is readable.
    OtherOwner(Option<PathBuf>),
}

impl Repo {
    pub fn lacks_git(&self) -> bool {
        self.no_git.is_some()
    }

    /// The common git directory that has the record of trusted keys.
    pub fn trust_dir(&self) -> &Path {
        match &self.no_git {
            Some(NoGit::OtherOwner(Some(directory))) => directory,
            _ => &self.common_dir,
        }
    }

    /// Whether git may be writing files in the work tree now, as in a checkout. The index lock is
    /// empty until git has finished with the files. While `git commit` waits for an editor, it is not.
    pub fn is_writing_files(&self) -> bool {
        let Ok(lock) = self.git_dir.join("index.lock").metadata() else { return false };
        let age = lock.modified().ok().and_then(|created| created.elapsed().ok());
        lock.len() == 0 && age.is_some_and(|age| age < MAX_CHECKOUT_TIME)
    }
}
