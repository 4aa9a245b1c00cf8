//! Finds the repository that contains the current directory, or another path.
//!
//! Starting git would double the time of `git env get`, so gix finds ordinary repositories.
//! `git rev-parse` decides every case in which git might give a different answer than gix.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use gix_discover::path::from_plain_file;

use super::Repo;
use super::command::{exit_error, git_for_other_repository, run_unchecked};
use crate::diagnostic::{ContainerHint, PlatformHint};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath, path_from_bytes, real_path};

/// The environment variables that change which repository git finds.
const DISCOVERY_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES"];

/// The real paths of a repository's directories, as in `Repo`.
struct RepoPaths {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Repo {
    /// Finds the repository that contains the current directory.
    pub fn discover() -> Result<Self> {
        let start = current_dir()?;
        let RepoPaths { root, git_dir, common_dir } = match find_with_gix(&start) {
            Some(paths) => paths,
            None => find_with_git(&start, || Command::new("git"))?,
        };
        let directory = directory_in_tree(&start, &root)?;
        Ok(Self {
            root,
            git_dir,
            common_dir,
            current_directory: directory,
            ignores_git_variables: false,
            no_git: None,
        })
    }

    /// Opens the work tree that contains `path`, and ignores `GIT_DIR` and similar variables.
    /// `directory` becomes the current directory if it exists there; otherwise the root does.
    pub fn open_at(path: &Path, directory: &TreePath) -> Result<Self> {
        path.read_dir().map_err(|cause| Error::io("open", path, cause))?;
        let RepoPaths { root, git_dir, common_dir } =
            find_with_git(path, || git_for_other_repository(path))?;
        let directory =
            if directory.to_path(&root).is_dir() { directory.clone() } else { TreePath::default() };
        Ok(Self {
            root,
            git_dir,
            common_dir,
            current_directory: directory,
            ignores_git_variables: true,
            no_git: None,
        })
    }
}

pub(super) fn current_dir() -> Result<PathBuf> {
    env::current_dir().map_err(|cause| Error::io("find", Path::new("."), cause))
}

/// `start` as a path in the work tree at `root`.
pub(super) fn directory_in_tree(start: &Path, root: &Path) -> Result<TreePath> {
    TreePath::new(start.strip_prefix(root).unwrap_or(Path::new(""))).ok_or_else(|| {
        let message = "the current directory is inside .git, or its name is not UTF-8";
        Error::new(Kind::Usage, message).hint(PlatformHint::RunFromRoot)
    })
}

pub(super) fn common_dir_of(git_dir: &Path) -> Option<PathBuf> {
    match from_plain_file(&git_dir.join("commondir")) {
        Some(relative) => Some(real_path(&git_dir.join(relative.ok()?))),
        None => Some(git_dir.to_owned()),
    }
}

/// The repository that gix finds from `start`. `None` if git has to decide.
fn find_with_gix(start: &Path) -> Option<RepoPaths> {
    if DISCOVERY_VARIABLES.iter().any(|name| env::var_os(name).is_some()) {
        return None;
    }
    // Like git, gix does not search beyond the file system of `start`.
    let (repository, _trust) = gix_discover::upwards(start).ok()?;
    let (git_dir, work_tree) = repository.into_repository_and_work_tree_directories();
    let root = work_tree?.canonicalize().ok()?;
    let git_dir = git_dir.canonicalize().ok()?;
    let common_dir = common_dir_of(&git_dir)?;

    // Another user's repository requires `safe.directory`, which only git reads. The trust level
    // from gix is not used: gix accepts `SUDO_UID` for every user, and git only for root.
    let is_owned_by_user = [&root, &root.join(".git"), &git_dir]
        .into_iter()
        .all(|path| fs::is_owned_by_current_user(path));
    if !is_owned_by_user
        || has_skipped_a_repository(start, &root)
        || may_move_work_tree(&common_dir)
    {
        return None;
    }
    Some(RepoPaths { root, git_dir, common_dir })
}

/// Whether a directory between `start` and `root` looks like a repository. gix skips a broken
/// `.git` file and continues in the parent directory, but git reports an error.
fn has_skipped_a_repository(start: &Path, root: &Path) -> bool {
    start
        .ancestors()
        .take_while(|directory| *directory != root)
        .any(|directory| directory.join(".git").exists() || directory.join("HEAD").exists())
}

/// Whether the repository's config may set `core.worktree`, `core.bare` or
/// `extensions.worktreeConfig`. gix-discover does not read the config.
fn may_move_work_tree(common_dir: &Path) -> bool {
    let Ok(config) = std::fs::read_to_string(common_dir.join("config")) else { return true };
    let config = config.to_ascii_lowercase();
    config.contains("worktree") || config.replace("bare = false", "").contains("bare")
}

fn find_with_git(start: &Path, git: impl Fn() -> Command) -> Result<RepoPaths> {
    let rev_parse = |option: &str| {
        let mut git = git();
        let output = run_unchecked(git.env("LC_ALL", "C").args(["rev-parse", option]), b"")?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            let path = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
            let path = start.join(path_from_bytes(path));
            path.canonicalize().map_err(|cause| Error::io("find", &path, cause))
        } else if stderr.contains("not a git repository") {
            Err(Error::new(Kind::NotARepository, "this directory is not inside a git repository")
                .hint(PlatformHint::EnterOrCreateRepository))
        } else if stderr.contains("must be run in a work tree") {
            Err(Error::new(Kind::NotARepository, "this directory is not inside a work tree")
                .hint(PlatformHint::EnterWorkTree))
        } else if stderr.contains("dubious ownership") {
            Err(exit_error(&output).hint(ContainerHint::DeclareSafeDirectory))
        } else {
            Err(exit_error(&output))
        }
    };
    Ok(RepoPaths {
        root: rev_parse("--show-toplevel")?,
        git_dir: rev_parse("--git-dir")?,
        common_dir: rev_parse("--git-common-dir")?,
    })
}
