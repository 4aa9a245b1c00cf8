//! Keeps Git LFS working beside our hooks.
//!
//! LFS installs its four hooks only if no other `pre-push` hook exists. Without the `pre-push` hook
//! of LFS, a push succeeds but uploads no objects. So our `pre-push` runs `git lfs pre-push`
//! itself, and so do our `post-checkout` and `post-merge` for their LFS commands. This module adds
//! any hook that is still missing when a repository uses LFS.

use std::path::Path;

use super::block::has_block;
use super::git_dir;
use super::lfs_scripts::{LFS_LOCKING_HOOKS, forwarding_script, is_forwarding_script, runs_lfs};
use super::location::HookLocation;
use super::names::PRE_PUSH;
use super::script::{exists, is_lefthook_shim, read_lossy};
use crate::diagnostic::{HookHint, HookNote};
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::git::Repo;
use crate::project::Project;

/// LFS recognises exactly this text as its own, and replaces it with its current hook.
const MINIMAL_PRE_PUSH: &str = "#!/bin/sh\ngit lfs pre-push \"$@\"\n";

/// LFS creates this directory the first time that it runs in a repository.
fn has_storage(repo: &Repo) -> bool {
    repo.common_dir.join("lfs").is_dir()
}

/// Whether the repository uses LFS. The scripts in `hooks/` make the same test.
fn uses_lfs(repo: &Repo) -> Result<bool> {
    Ok(has_storage(repo) || repo.config_value("lfs.storage")?.is_some())
}

/// The directory in which our `pre-push` hook prevents LFS from installing its hooks, if any.
fn directory_blocked_for_lfs(location: &HookLocation) -> Result<Option<&Path>> {
    let (directory, is_blocked) = match location {
        HookLocation::GitDir(directory) => {
            let is_shim = is_lefthook_shim(&read_lossy(&directory.join(PRE_PUSH))?);
            (directory, is_shim || git_dir::installed_script(directory, PRE_PUSH)?.is_some())
        }
        HookLocation::Committed { scripts, husky_shims: None } => {
            (scripts, has_block(&read_lossy(&scripts.join(PRE_PUSH))?))
        }
        // husky has a file for every hook, with or without git env.
        HookLocation::Committed { .. } | HookLocation::External(_) => return Ok(None),
    };
    Ok(is_blocked.then_some(directory))
}

/// Adds the hooks that LFS could not install. Returns whether any hook was added.
pub fn add_missing_hooks(repo: &Repo, location: &HookLocation) -> Result<bool> {
    let Some(directory) = directory_blocked_for_lfs(location)? else { return Ok(false) };
    let is_missing = |hook: &&str| !exists(&directory.join(hook));
    let missing: Vec<_> = LFS_LOCKING_HOOKS.into_iter().filter(is_missing).collect();
    if missing.is_empty() || !uses_lfs(repo)? {
        return Ok(false);
    }
    for hook in missing {
        fs::replace(&directory.join(hook), forwarding_script(hook).as_bytes(), 0o755)?;
    }
    Ok(true)
}

/// Removes our forwarding scripts from `directory`, and writes a `pre-push` hook for LFS. LFS
/// installs all four hooks the next time that it filters a file, but a push may come before that.
pub fn restore_after_uninstall(repo: &Repo, directory: &Path) -> Result<()> {
    for hook in LFS_LOCKING_HOOKS {
        let path = directory.join(hook);
        if is_forwarding_script(&read_lossy(&path)?, hook) {
            fs::remove(&path)?;
        }
    }
    let pre_push = directory.join(PRE_PUSH);
    if !exists(&pre_push) && uses_lfs(repo)? {
        fs::replace(&pre_push, MINIMAL_PRE_PUSH.as_bytes(), 0o755)?;
    }
    Ok(())
}

/// Whether git runs a `pre-push` hook of ours that does not run LFS.
fn skips_upload(location: &HookLocation) -> Result<bool> {
    match location {
        HookLocation::GitDir(directory) => {
            let Some(ours) = git_dir::installed_script(directory, PRE_PUSH)? else {
                return Ok(false);
            };
            let previous = read_lossy(&git_dir::previous_hook_path(directory, PRE_PUSH))?;
            Ok(!runs_lfs(&ours, PRE_PUSH) && !runs_lfs(&previous, PRE_PUSH))
        }
        HookLocation::Committed { scripts, .. } => {
            let text = read_lossy(&scripts.join(PRE_PUSH))?;
            Ok(has_block(&text) && !runs_lfs(&text, PRE_PUSH))
        }
        HookLocation::External(_) => Ok(false),
    }
}

/// Brings the hooks up to date in a repository that uses LFS. Returns whether `pre-push` would have
/// skipped the upload. A hook that is committed, or that the user has edited, is not rewritten.
fn repair_hooks(project: &Project, location: &HookLocation) -> Result<bool> {
    let would_have_skipped_upload = skips_upload(location)?;
    if would_have_skipped_upload
        && let HookLocation::GitDir(directory) = location
        && git_dir::update_if_unedited(directory, PRE_PUSH)?
    {
        project.notes.note(HookNote::PrePushUpdatedForLfs);
        project.notes.hint(HookHint::UploadMissedLfsObjects);
    }
    if let HookLocation::GitDir(directory) = location
        && git_dir::scans_push_too_late(directory)?
    {
        git_dir::update_if_unedited(directory, PRE_PUSH)?;
    }
    add_missing_hooks(project.repo(), location)?;
    Ok(would_have_skipped_upload)
}

/// Repairs the hooks for LFS. The commit hooks call this, because the repository may have started
/// to use LFS after `hook install`.
pub fn repair_before_commit(project: &Project) {
    if !has_storage(project.repo()) {
        return;
    }
    // The commit loses nothing if this fails, and `before_push` tries again.
    let result =
        HookLocation::find(project.repo()).and_then(|location| repair_hooks(project, &location));
    if let Err(error) = result {
        project.notes.note(error);
    }
}

/// Called from the `pre-push` hook. Refuses a push that would not upload the LFS objects.
pub fn before_push(project: &Project) -> Result<()> {
    if !uses_lfs(project.repo())? {
        return Ok(());
    }
    let location = HookLocation::find(project.repo())?;
    if !repair_hooks(project, &location)? {
        return Ok(());
    }
    let hint =
        if skips_upload(&location)? { HookHint::AddLfsToPrePush } else { HookHint::PushAgain };
    let message =
        "the push was stopped, because the pre-push hook would not upload the Git LFS objects";
    Err(Error::new(Kind::Refused, message).hint(hint))
}
