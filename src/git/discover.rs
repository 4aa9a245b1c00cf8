//! Finds the repository around the current folder.
//!
//! Asking git would double the time of `git env get`, so the ordinary layouts are recognised here.
//! Anything that could make git answer otherwise is left to git.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Repo;
use super::command::{attempt, failure, foreign_git};
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};

/// The root, the git directory and the common directory.
type Layout = [PathBuf; 3];

impl Repo {
    pub fn discover() -> Result<Self> {
        let here = env::current_dir().map_err(|cause| Error::io("find", Path::new("."), cause))?;
        let [root, git_dir, common_dir] =
            ordinary_layout(&here).map_or_else(|| ask_git(&here, || Command::new("git")), Ok)?;
        let folder = TreePath::new(here.strip_prefix(&root).unwrap_or(Path::new("")));
        let folder = folder.ok_or_else(|| {
            let message = "the current folder is inside .git, or its name is not UTF-8";
            Error::new(Kind::Usage, message).hint("run git env from the root of the work tree")
        })?;
        Ok(Self { root, git_dir, common_dir, folder, is_foreign: false })
    }

    /// The work tree that `place` lies in, whatever git's variables say of the current one. It is seen
    /// from `folder`, if it has one of that name.
    pub fn at(place: &Path, folder: &TreePath) -> Result<Self> {
        place.read_dir().map_err(|cause| Error::io("open", place, cause))?;
        let [root, git_dir, common_dir] = ask_git(place, || foreign_git(place))?;
        let folder =
            if folder.under(&root).is_dir() { folder.clone() } else { TreePath::default() };
        Ok(Self { root, git_dir, common_dir, folder, is_foreign: true })
    }
}

/// Where a file that holds a path after `prefix` leads.
pub(super) fn pointer(file: PathBuf, prefix: &str) -> Option<PathBuf> {
    let text = std::fs::read_to_string(&file).ok()?;
    Some(file.parent()?.join(text.strip_prefix(prefix)?.trim_end_matches(['\n', '\r'])))
}

fn ordinary_layout(here: &Path) -> Option<Layout> {
    let steering = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES"];
    if steering.iter().any(|name| env::var_os(name).is_some()) {
        return None;
    }
    let marked = |folder: &&Path| folder.join(".git").exists() || folder.join("HEAD").exists();
    let root = here.ancestors().find(marked)?;
    let dot_git = root.join(".git");
    let git_dir = if dot_git.is_dir() { dot_git } else { pointer(dot_git, "gitdir: ")? };
    let git_dir = git_dir.canonicalize().ok()?;
    let common_dir =
        pointer(git_dir.join("commondir"), "").map_or(git_dir.clone(), |p| real_path(&p));

    // Git distrusts another user's repository, and does not look across file systems.
    let user = nix::unistd::geteuid().as_raw();
    let (top, inner) = (root.metadata().ok()?, git_dir.metadata().ok()?);
    let trusted =
        top.uid() == user && inner.uid() == user && top.dev() == here.metadata().ok()?.dev();
    let config = std::fs::read_to_string(common_dir.join("config")).ok()?.to_ascii_lowercase();
    let plain =
        !config.contains("worktree") && !config.replace("bare = false", "").contains("bare");
    (trusted && plain && git_dir.join("HEAD").is_file()).then(|| [root.into(), git_dir, common_dir])
}

fn ask_git(here: &Path, git: impl Fn() -> Command) -> Result<Layout> {
    let ask = |question: &str| {
        let mut git = git();
        let output = attempt(git.env("LC_ALL", "C").args(["rev-parse", question]), b"")?;
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            let path = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
            let path = here.join(OsStr::from_bytes(path));
            path.canonicalize().map_err(|cause| Error::io("find", &path, cause))
        } else if said.contains("not a git repository") {
            Err(Error::new(Kind::NotARepository, "this folder is not inside a git repository")
                .hint("go to your project, or make this folder one with `git init`"))
        } else if said.contains("must be run in a work tree") {
            Err(Error::new(Kind::NotARepository, "this folder is not inside a work tree")
                .hint("config files live in a checkout, not in .git or a bare repository"))
        } else {
            Err(failure(&output))
        }
    };
    Ok([ask("--show-toplevel")?, ask("--git-dir")?, ask("--git-common-dir")?])
}
