//! `hook status`: which hooks call git env, and whether they would really run.

use std::path::Path;

use serde::Serialize;

use super::configured::ConfiguredHooks;
use super::location::HookLocation;
use super::names::{COMMIT_MSG, Call, PRE_COMMIT, RECORD_HOOKS, SCAN_HOOKS};
use super::problems::HookSetup;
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
    /// The state of each hook that records the config files around checkouts, merges and rebases.
    pub recording: Vec<Hook>,
    /// Whether `git worktree add` gives the new work tree the ignored config files.
    pub worktrees: bool,
}

impl HookStatus {
    /// Whether the files of a commit are scanned, but nothing is set up to scan its message.
    pub fn lacks_message_hook(&self) -> bool {
        let is_missing = |hook: &Hook| !hook.active && hook.problem.is_none();
        self.installed && self.hooks.iter().any(|hook| hook.name == COMMIT_MSG && is_missing(hook))
    }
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
    let configured = ConfiguredHooks::read(repo)?;
    let inspect = |call| inspect_call(repo, &location, &configured, call);
    let hooks = SCAN_HOOKS.map(Call::Scan).into_iter().map(inspect).collect::<Result<Vec<_>>>()?;
    // `SCAN_HOOKS` starts with `pre-commit`.
    let pre_commit = &hooks[0];
    let previous = git_dir::previous_hook_path(location.scripts_directory(), PRE_COMMIT);
    let is_chained = pre_commit.active && previous.exists();
    Ok(HookStatus {
        installed: pre_commit.active,
        path: pre_commit.path.clone(),
        chained: is_chained.then(|| display_path(repo, &previous)),
        changed: false,
        worktrees: inspect(Call::FillWorktree)?.active,
        recording: RECORD_HOOKS
            .map(Call::Record)
            .into_iter()
            .map(inspect)
            .collect::<Result<_>>()?,
        hooks,
    })
}

/// How `call` is set up in the hooks at `location`. `None` if it is not.
pub fn find_setup(repo: &Repo, location: &HookLocation, call: Call) -> Result<Option<HookSetup>> {
    let directory = location.scripts_directory();
    if let HookLocation::Committed { scripts, husky_shims } = location {
        committed::find_setup(repo, scripts, husky_shims.as_deref(), call)
    } else if is_lefthook_shim(&read_lossy(&directory.join(call.hook()))?) {
        lefthook::find_setup(repo, directory, call)
    } else {
        git_dir::find_setup(directory, call)
    }
}

fn inspect_call(
    repo: &Repo,
    location: &HookLocation,
    configured: &ConfiguredHooks,
    call: Call,
) -> Result<Hook> {
    let name = call.hook();
    // Git runs the hooks in its config as well as the script, so one that works is enough.
    let setups = [find_setup(repo, location, call)?, configured.find_setup(repo, call)?];
    let Some(setup) = setups.into_iter().flatten().min_by_key(|setup| setup.problem.is_some())
    else {
        let path = display_path(repo, &location.scripts_directory().join(name));
        return Ok(Hook { name, path, active: false, problem: None });
    };
    let path = display_path(repo, &setup.path);
    Ok(Hook { name, path, active: setup.problem.is_none(), problem: setup.problem })
}

/// `path` relative to the root of the work tree, if it is inside the work tree.
fn display_path(repo: &Repo, path: &Path) -> String {
    path.strip_prefix(&repo.root).unwrap_or(path).display().to_string()
}
