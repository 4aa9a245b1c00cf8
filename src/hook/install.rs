//! `hook install` and `hook uninstall`.

use std::path::Path;

use super::location::HookLocation;
use super::names::{PRE_COMMIT, SCAN_HOOKS, WORKTREE_HOOK};
use super::scan_call::cannot_install;
use super::status::{HookStatus, status};
use super::{committed, git_dir, lefthook, lfs};
use crate::diagnostic::HookNote;
use crate::error::Result;
use crate::project::{Project, Selection};

/// Installs the hooks that scan for secrets. With `for_worktrees`, also installs the hook that
/// gives a new work tree its config files.
pub fn install(
    project: &Project,
    selection: &Selection,
    for_worktrees: bool,
) -> Result<HookStatus> {
    let repo = project.repo();
    let mut hooks = SCAN_HOOKS.to_vec();
    if for_worktrees {
        hooks.push(WORKTREE_HOOK);
    }
    let location = HookLocation::find(repo)?;
    let mut changed = match &location {
        HookLocation::GitDir(directory) => install_in_git_dir(project, directory, &hooks)?,
        HookLocation::Committed { scripts, husky_shims } => {
            committed::install(project, scripts, husky_shims.is_some(), &hooks)?
        }
        HookLocation::External(directory) => {
            require_installed_manually(project, directory, for_worktrees)?;
            false
        }
    };
    changed |= lfs::add_missing_hooks(repo, &location)?;
    project.start_history();
    // Index the secrets of all config files. The hook reads only the env files near the root, and
    // a linked work tree may have no .env at all.
    let state = project.load_all_files(selection, &[])?;
    project.store.remember_secrets(&project.secrets(selection, &[&state]))?;
    Ok(HookStatus { changed, ..status(project)? })
}

/// git env never writes to a hooks `directory` outside the repository. Fails unless the hooks there
/// already call git env.
fn require_installed_manually(
    project: &Project,
    directory: &Path,
    for_worktrees: bool,
) -> Result<()> {
    let status = status(project)?;
    let missing_hook = if !status.installed {
        PRE_COMMIT
    } else if for_worktrees && !status.worktrees {
        WORKTREE_HOOK
    } else {
        return Ok(());
    };
    let reason = format!(
        "git runs hooks from {}, which is outside this repository, so no hook was installed",
        directory.display()
    );
    Err(cannot_install(reason, missing_hook))
}

/// Installs `hooks` through lefthook or as our own scripts. Returns whether anything changed.
fn install_in_git_dir(project: &Project, directory: &Path, hooks: &[&str]) -> Result<bool> {
    // Plan every hook first, so that a refusal comes before anything is written.
    for hook in hooks {
        git_dir::plan_install(directory, hook)?;
    }
    let mut changed = lefthook::install(project, directory, hooks)?;
    // That step may have removed one of lefthook's shims, so plan each hook again.
    for hook in hooks {
        if let Some(plan) = git_dir::plan_install(directory, hook)? {
            changed |= plan.execute(&project.notes)?;
        }
    }
    Ok(changed)
}

/// Removes everything that `install` added, and restores the hooks that existed before.
pub fn uninstall(project: &Project) -> Result<HookStatus> {
    let repo = project.repo();
    let location = HookLocation::find(repo)?;
    let all_hooks = || SCAN_HOOKS.into_iter().chain([WORKTREE_HOOK]);
    let mut changed = lefthook::uninstall(project)?;
    // Always clean the default directory. A hook manager may have pointed git somewhere else after
    // our hooks were installed there.
    let mut git_directories = vec![repo.common_dir.join("hooks")];
    match &location {
        HookLocation::GitDir(directory) => git_directories.insert(0, directory.clone()),
        HookLocation::Committed { scripts, husky_shims } => {
            for hook in all_hooks() {
                changed |= committed::uninstall(&scripts.join(hook))?;
            }
            if changed && husky_shims.is_none() {
                lfs::restore_after_uninstall(repo, scripts)?;
            }
        }
        HookLocation::External(_) => {}
    }
    for directory in &git_directories {
        for hook in all_hooks() {
            if changed {
                lefthook::remove_unused_shim(repo, directory, hook)?;
            }
            changed |= git_dir::uninstall(directory, hook, &project.notes)?;
        }
        if changed {
            lfs::restore_after_uninstall(repo, directory)?;
        }
    }
    committed::remove_install_record(repo)?;
    let status = status(project)?;
    if status.installed {
        project.notes.note(HookNote::UserHookStillScans { path: status.path.clone() });
    }
    Ok(HookStatus { changed, ..status })
}
