//! `hook status`: which hooks call git env, and whether they would really run.

use std::path::Path;

use serde::Serialize;

use super::location::HookLocation;
use super::names::{PRE_COMMIT, SCAN_HOOKS, WORKTREE_HOOK};
use super::script::{is_lefthook_shim, read_lossy};
use super::{committed, git_dir, lefthook};
use crate::error::Result;
use crate::git::Repo;
use crate::project::Project;

/// The result of `hook status`, `hook install` and `hook uninstall`.
#[derive(Debug, Serialize)]
pub struct HookStatus {
    /// Whether a commit would really be scanned.
    pub installed: bool,
    /// The file that calls the scan before a commit, or that would do so after `hook install`.
    pub path: String,
    /// A pre-commit hook that existed before `hook install`. It runs before the scan.
    pub chained: Option<String>,
    /// Whether this command changed anything.
    pub changed: bool,
    /// The state of each hook that scans for secrets.
    pub hooks: Vec<Hook>,
    /// Whether `git worktree add` gives the new work tree the ignored config files.
    pub worktrees: bool,
}

/// The state of one git hook.
#[derive(Debug, Serialize)]
pub struct Hook {
    pub name: &'static str,
    pub path: String,
    /// Whether the hook is set up to call git env, and would run.
    pub active: bool,
    /// Why the hook would not run, although it is set up.
    pub problem: Option<String>,
}

pub fn status(project: &Project) -> Result<HookStatus> {
    let repo = project.repo();
    let location = HookLocation::find(repo)?;
    let mut hooks = Vec::new();
    for name in SCAN_HOOKS {
        hooks.push(inspect_hook(repo, &location, name)?);
    }
    // `SCAN_HOOKS` starts with `pre-commit`.
    let pre_commit = &hooks[0];
    let previous = git_dir::previous_hook_path(location.scripts_directory(), PRE_COMMIT);
    let is_chained = pre_commit.active && previous.exists();
    Ok(HookStatus {
        installed: pre_commit.active,
        path: pre_commit.path.clone(),
        chained: is_chained.then(|| display_path(repo, &previous)),
        changed: false,
        worktrees: inspect_hook(repo, &location, WORKTREE_HOOK)?.active,
        hooks,
    })
}

fn inspect_hook(repo: &Repo, location: &HookLocation, name: &'static str) -> Result<Hook> {
    let directory = location.scripts_directory();
    let default_path = directory.join(name);
    let setup = if let HookLocation::Committed { scripts, husky_shims } = location {
        committed::find_setup(repo, scripts, husky_shims.as_deref(), name)?
    } else if is_lefthook_shim(&read_lossy(&default_path)?) {
        lefthook::find_setup(repo, directory, name)?
    } else {
        git_dir::find_setup(directory, name)?
    };
    let Some(setup) = setup else {
        let path = display_path(repo, &default_path);
        return Ok(Hook { name, path, active: false, problem: None });
    };
    let path = display_path(repo, &setup.path);
    Ok(Hook { name, path, active: setup.problem.is_none(), problem: setup.problem })
}

/// `path` relative to the root of the work tree, if it is inside the work tree.
fn display_path(repo: &Repo, path: &Path) -> String {
    path.strip_prefix(&repo.root).unwrap_or(path).display().to_string()
}
