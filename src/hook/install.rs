//! `hook install` and `hook uninstall`.

use std::path::Path;

use super::calls::{cannot_install, hint_to_add};
use super::location::HookLocation;
use super::names::{COMMIT_MSG, Call, PRE_COMMIT, RECORD_HOOKS, SCAN_HOOKS, WantedHook};
use super::status::{HookStatus, find_setup, status};
use super::{committed, git_dir, lefthook, lfs};
use crate::diagnostic::HookNote;
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection};

/// Installs the hooks that scan for secrets, the hooks that record the config files, and the merge
/// driver. With `for_worktrees`, a new work tree also gets its config files.
pub fn install(
    project: &Project,
    selection: &Selection,
    for_worktrees: bool,
) -> Result<HookStatus> {
    let repo = project.repo();
    project.install_merge_driver()?;
    let location = HookLocation::find(repo)?;
    let was_for_worktrees = find_setup(repo, &location, Call::FillWorktree)?.is_some()
        || lefthook::has_call(repo, Call::FillWorktree)?;
    let Selected { hooks, refusal_for_worktrees } =
        select_hooks(project, &location, for_worktrees || was_for_worktrees)?;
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
    match refusal_for_worktrees {
        Some(refusal) if !was_for_worktrees => Err(refusal),
        _ => Ok(HookStatus { changed, ..status(project)? }),
    }
}

/// The hooks that can be installed.
struct Selected {
    hooks: Vec<WantedHook>,
    /// Why the hook that fills new work trees is wanted, but is not among `hooks`.
    refusal_for_worktrees: Option<Error>,
}

/// Checks every hook before anything is written. Fails if a hook that scans files cannot be
/// installed. Any other hook that cannot be installed is left out with a note.
fn select_hooks(
    project: &Project,
    location: &HookLocation,
    for_worktrees: bool,
) -> Result<Selected> {
    let mut selected = Selected { hooks: Vec::new(), refusal_for_worktrees: None };
    for name in SCAN_HOOKS.into_iter().chain(RECORD_HOOKS) {
        let hook = WantedHook::new(name, for_worktrees);
        match check_installable(location, hook) {
            Ok(()) => selected.hooks.push(hook),
            // `pre-push` reads the messages too, so the other hooks are still worth having.
            Err(error) if name == COMMIT_MSG && error.kind == Kind::Refused => {
                if find_setup(project.repo(), location, Call::Scan(name))?.is_none() {
                    project.notes.note(HookNote::MessageHookSkipped { cause: error.message });
                    project.notes.hint(hint_to_add(Call::Scan(name)));
                }
            }
            Err(error) if SCAN_HOOKS.contains(&name) || error.kind != Kind::Refused => {
                return Err(error);
            }
            Err(error) => {
                if find_setup(project.repo(), location, Call::Record(name))?.is_none() {
                    let cause = error.message.clone();
                    project.notes.note(HookNote::RecordHookSkipped { hook: name, cause });
                    project.notes.hint(hint_to_add(Call::Record(name)));
                }
                if hook.fills_worktrees {
                    let reason = format!("new work trees will get no files: {}", error.message);
                    selected.refusal_for_worktrees =
                        Some(cannot_install(reason, Call::FillWorktree));
                }
            }
        }
    }
    Ok(selected)
}

fn check_installable(location: &HookLocation, hook: WantedHook) -> Result<()> {
    match location {
        HookLocation::GitDir(directory) => git_dir::plan_install(directory, hook).map(drop),
        HookLocation::Committed { scripts, husky_shims } => {
            committed::read_shell_script(scripts, hook.name, husky_shims.is_some()).map(drop)
        }
        HookLocation::External(_) => Ok(()),
    }
}

/// git env never writes to a hooks `directory` outside the repository. Fails unless the hooks there
/// already call git env. A missing hook that only records gives a hint.
fn require_installed_manually(
    project: &Project,
    directory: &Path,
    for_worktrees: bool,
) -> Result<()> {
    let status = status(project)?;
    for hook in status.recording.iter().filter(|hook| !hook.active && hook.problem.is_none()) {
        project.notes.hint(hint_to_add(Call::Record(hook.name)));
    }
    if status.lacks_message_hook() {
        project.notes.hint(hint_to_add(Call::Scan(COMMIT_MSG)));
    }
    let missing_call = if !status.installed {
        Call::Scan(PRE_COMMIT)
    } else if for_worktrees && !status.worktrees {
        Call::FillWorktree
    } else {
        return Ok(());
    };
    let reason = format!(
        "git runs hooks from {}, which is outside this repository, so no hook was installed",
        directory.display()
    );
    Err(cannot_install(reason, missing_call))
}

/// Installs `hooks` through lefthook or as our own scripts. Returns whether anything changed.
fn install_in_git_dir(project: &Project, directory: &Path, hooks: &[WantedHook]) -> Result<bool> {
    let mut changed = lefthook::install(project, directory, hooks)?;
    // That step may have removed one of lefthook's shims, so plan each hook again.
    for hook in hooks {
        if let Some(plan) = git_dir::plan_install(directory, *hook)? {
            changed |= plan.execute(&project.notes)?;
        }
    }
    Ok(changed)
}

/// Removes everything that `install` added, and restores the hooks that existed before.
pub fn uninstall(project: &Project) -> Result<HookStatus> {
    let repo = project.repo();
    let location = HookLocation::find(repo)?;
    let all_hooks = || SCAN_HOOKS.into_iter().chain(RECORD_HOOKS);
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
    repo.uninstall_merge_driver()?;
    let status = status(project)?;
    if status.installed {
        project.notes.note(HookNote::UserHookStillScans { path: status.path.clone() });
    }
    Ok(HookStatus { changed, ..status })
}
