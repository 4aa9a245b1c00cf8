//! Opens a project for a command that only reads, also where git cannot be asked, as in a container.
//!
//! Such a `Repo` starts no git process for the project. Each question has the answer that is safe
//! for an untrusted clone: every file is tracked, and no commit vouches for anything. A question
//! that has no such answer fails.

use std::env;
use std::path::{Path, PathBuf};

use gix_discover::path::from_gitdir_file;

use super::Repo;
use super::command::is_git_installed;
use super::discover::{common_dir_of, current_dir, directory_in_tree};
use super::repo::NoGit;
use crate::diagnostic::ContainerHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, NOWHERE, real_path};

impl Repo {
    /// Like `discover`, but also succeeds without a repository that git can use. Without a `.git`,
    /// the root is the nearest directory that has `settings_file`, or else the current directory.
    pub fn discover_for_reading(settings_file: &str) -> Result<Self> {
        let has_git = is_git_installed();
        let error = match Self::discover() {
            Ok(repo) if has_closed_records(&repo.common_dir) => {
                return Self::without_git(&current_dir()?, repo.root, NoGit::OtherOwner(None));
            }
            Ok(repo) if has_git => return Ok(repo),
            Ok(repo) => return Ok(Self { no_git: Some(NoGit::NotInstalled), ..repo }),
            Err(error) => error,
        };
        if ["GIT_DIR", "GIT_WORK_TREE"].iter().any(|name| env::var_os(name).is_some()) {
            return Err(error);
        }
        let start = current_dir()?;
        let directories = searched_directories(&start);
        // Like git, the search for a repository stays on one file system.
        let mut nearby = directories.iter().take_while(|it| fs::is_on_same_file_system(it, &start));
        if let Some(root) = nearby.find(|directory| has_dot_git(directory)) {
            return Self::at_dot_git(&start, root, has_git.then_some(error));
        }
        if has_git && error.kind != Kind::NotARepository {
            return Err(error);
        }
        let marked = directories.iter().find(|directory| directory.join(settings_file).is_file());
        let Some(root) = marked else {
            return Self::without_git(&start, start.clone(), NoGit::NoProjectRoot);
        };
        check_owner(&root.join(settings_file), &start)?;
        Self::without_git(&start, root.to_path_buf(), NoGit::NoRepository)
    }

    /// Opens `root`, which has a `.git`. `git_error` is git's reason not to, if git is installed.
    fn at_dot_git(start: &Path, root: &Path, git_error: Option<Error>) -> Result<Self> {
        let dot_git = root.join(".git");
        check_owner(&dot_git, start)?;
        let open = |reason| Self::without_git(start, root.to_owned(), reason);
        if has_closed_records(&dot_git) {
            return open(NoGit::OtherOwner(None));
        }
        let Some((git_dir, common_dir)) = git_directories(root) else {
            return open(NoGit::NoRepository);
        };
        if ![root, &dot_git, &git_dir].into_iter().all(fs::is_owned_by_current_user) {
            let is_readable = !has_closed_records(&common_dir);
            return open(NoGit::OtherOwner(is_readable.then_some(common_dir)));
        }
        let reason = match git_error {
            None => NoGit::NotInstalled,
            // The copy is too incomplete for git.
            Some(error) if error.kind == Kind::NotARepository && !start.starts_with(&git_dir) => {
                NoGit::NoRepository
            }
            Some(error) => return Err(error),
        };
        Ok(Self { git_dir, common_dir, ..open(reason)? })
    }

    fn without_git(start: &Path, root: PathBuf, reason: NoGit) -> Result<Self> {
        Ok(Self {
            current_directory: directory_in_tree(start, &root)?,
            root,
            git_dir: NOWHERE.into(),
            common_dir: NOWHERE.into(),
            ignores_git_variables: true,
            no_git: Some(reason),
        })
    }
}

/// `start` and its parents, up to the first of `GIT_CEILING_DIRECTORIES`.
fn searched_directories(start: &Path) -> Vec<&Path> {
    let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let ceilings = env::split_paths(&ceilings).filter(|path| path.is_absolute());
    let ceilings: Vec<_> = ceilings.map(|path| real_path(&path)).collect();
    let is_searched = |it: &&Path| *it == start || !ceilings.iter().any(|ceiling| ceiling == it);
    start.ancestors().take_while(is_searched).collect()
}

/// Whether `directory` has a `.git`, even one that git cannot use.
fn has_dot_git(directory: &Path) -> bool {
    let head = directory.join(".git/HEAD");
    directory.join(".git").is_file() || head.exists() || fs::is_closed_to_user(&head)
}

/// Whether the git directory is another user's, and its records cannot be read. In the user's own
/// repository, such records are an error.
fn has_closed_records(common_dir: &Path) -> bool {
    fs::is_closed_to_user(&common_dir.join("env/keys.json"))
        && !fs::is_owned_by_current_user(common_dir)
}

/// The git directory and the common directory of `root`. `None` if its `.git` leads to none.
fn git_directories(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let dot_git = root.join(".git");
    let git_dir = if dot_git.is_file() { from_gitdir_file(&dot_git).ok()? } else { dot_git };
    let git_dir = git_dir.canonicalize().ok()?;
    let common_dir = common_dir_of(&git_dir)?;
    Some((git_dir, common_dir))
}

/// Fails if a stranger may have put `marker` into a shared parent directory such as `/tmp`. The
/// `.env` beside it would then choose the variables of the user's command.
fn check_owner(marker: &Path, start: &Path) -> Result<()> {
    if marker.parent() == Some(start) || fs::has_familiar_owner(marker, start) {
        return Ok(());
    }
    let message = format!(
        "{} belongs neither to you, nor to root, nor to the owner of the current directory",
        marker.display()
    );
    Err(Error::new(Kind::NotARepository, message).hint(ContainerHint::GiveProjectOneOwner))
}
