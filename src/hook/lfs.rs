//! Keeps Git LFS working beside our hooks.
//!
//! LFS installs `pre-push` first, only if there is none, and skips its other three hooks if it
//! cannot. Without `pre-push`, a push succeeds and uploads no object. So our `pre-push` runs
//! `git lfs pre-push` itself, and this module adds the other three once a repository uses LFS.

use std::path::Path;

use super::{Site, lefthook, private, script, shared};
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::git::Repo;
use crate::workspace::Workspace;

pub const PRE_PUSH: &str = "pre-push";
/// These set the permissions of lockable files.
const OTHER_HOOKS: [&str; 3] = ["post-checkout", "post-commit", "post-merge"];
const TEMPLATE: &str = include_str!("../../hooks/lfs");
/// LFS recognises exactly this text as its own, and replaces it with its current hook.
const MINIMAL_PRE_PUSH: &str = "#!/bin/sh\ngit lfs pre-push \"$@\"\n";

/// Whether `hook` is one of the four that LFS installs.
pub fn needs_hook(hook: &str) -> bool {
    hook == PRE_PUSH || OTHER_HOOKS.contains(&hook)
}

/// LFS creates this directory the first time that it runs in a repository.
fn has_storage(repo: &Repo) -> bool {
    repo.common_dir.join("lfs").is_dir()
}

/// The hook scripts make the same test.
fn is_used(repo: &Repo) -> Result<bool> {
    Ok(has_storage(repo) || repo.setting("lfs.storage")?.is_some())
}

fn code_lines(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Whether `script` runs the LFS command for `hook`.
pub fn is_run_by(script: &str, hook: &str) -> bool {
    code_lines(script).any(|line| line.contains(&format!("lfs {hook}")))
}

/// Whether `script` is the hook that LFS installs, with nothing added.
pub fn is_stock_hook(script: &str, hook: &str) -> bool {
    let call = format!("git lfs {hook} \"$@\"");
    match code_lines(script).collect::<Vec<_>>()[..] {
        [only] => only == call,
        [check, last] => check.starts_with("command -v git-lfs ") && last == call,
        _ => false,
    }
}

fn forwarding_script(hook: &str) -> String {
    TEMPLATE.replace("post-commit", hook)
}

/// The directory in which our `pre-push` hook keeps LFS from installing its hooks.
fn occupied_folder(site: &Site) -> Result<Option<&Path>> {
    let (folder, is_occupied) = match site {
        Site::Private(folder) => {
            let is_shim = lefthook::is_shim(&script(&folder.join(PRE_PUSH))?);
            (folder, is_shim || private::installed_script(folder, PRE_PUSH)?.is_some())
        }
        Site::Shared { scripts, shims: None } => {
            (scripts, shared::has_block(&script(&scripts.join(PRE_PUSH))?))
        }
        // husky has a file for every hook, with or without git env.
        Site::Shared { .. } | Site::Foreign(_) => return Ok(None),
    };
    Ok(is_occupied.then_some(folder))
}

/// Adds the hooks that LFS could not. Returns whether any was missing.
pub(super) fn add_missing_hooks(repo: &Repo, site: &Site) -> Result<bool> {
    let Some(folder) = occupied_folder(site)? else { return Ok(false) };
    let is_missing = |hook: &&str| folder.join(hook).symlink_metadata().is_err();
    let missing: Vec<_> = OTHER_HOOKS.into_iter().filter(is_missing).collect();
    if missing.is_empty() || !is_used(repo)? {
        return Ok(false);
    }
    for hook in missing {
        fs::replace(&folder.join(hook), forwarding_script(hook).as_bytes(), 0o755)?;
    }
    Ok(true)
}

/// After our hooks have left `folder`, gives LFS its place back. It installs all four hooks the next
/// time that it filters a file, but a push may come before that.
pub(super) fn hand_back(repo: &Repo, folder: &Path) -> Result<()> {
    for hook in OTHER_HOOKS {
        let path = folder.join(hook);
        if script(&path)?.lines().eq(forwarding_script(hook).lines()) {
            fs::remove(&path)?;
        }
    }
    let pre_push = folder.join(PRE_PUSH);
    if pre_push.symlink_metadata().is_err() && is_used(repo)? {
        fs::replace(&pre_push, MINIMAL_PRE_PUSH.as_bytes(), 0o755)?;
    }
    Ok(())
}

/// Whether git runs a `pre-push` hook of ours that does not run LFS.
fn skips_upload(site: &Site) -> Result<bool> {
    match site {
        Site::Private(folder) => {
            let Some(ours) = private::installed_script(folder, PRE_PUSH)? else { return Ok(false) };
            let earlier = script(&private::earlier(folder, PRE_PUSH))?;
            Ok(!is_run_by(&ours, PRE_PUSH) && !is_run_by(&earlier, PRE_PUSH))
        }
        Site::Shared { scripts, .. } => {
            let text = script(&scripts.join(PRE_PUSH))?;
            Ok(shared::has_block(&text) && !is_run_by(&text, PRE_PUSH))
        }
        Site::Foreign(_) => Ok(false),
    }
}

/// Brings the hooks up to date in a repository that uses LFS. Returns whether `pre-push` would have
/// skipped the upload. A hook that is committed, or that the user has edited, is not rewritten.
fn repair(workspace: &Workspace, site: &Site) -> Result<bool> {
    let skipped = skips_upload(site)?;
    if let (true, Site::Private(folder)) = (skipped, site)
        && private::update_if_unedited(folder, PRE_PUSH)?
    {
        workspace.notes.note("the pre-push hook did not run Git LFS, and has been updated");
        workspace.notes.hint("upload what earlier pushes missed with `git lfs push --all REMOTE`");
    }
    add_missing_hooks(workspace.repo(), site)?;
    Ok(skipped)
}

/// Called from the commit hooks, since LFS may have come into use after `hook install`.
pub fn before_commit(workspace: &Workspace) {
    // Git sets this for the commit hooks. A scan that the user runs changes nothing.
    let is_in_hook = std::env::var_os("GIT_INDEX_FILE").is_some();
    if !is_in_hook || !has_storage(workspace.repo()) {
        return;
    }
    // The commit loses nothing if this fails, and `before_push` tries again.
    if let Err(error) = Site::of(workspace.repo()).and_then(|site| repair(workspace, &site)) {
        workspace.notes.note(error.message);
    }
}

/// Called from the `pre-push` hook. Refuses a push that would leave the LFS objects behind.
pub fn before_push(workspace: &Workspace) -> Result<()> {
    if !is_used(workspace.repo())? {
        return Ok(());
    }
    let site = Site::of(workspace.repo())?;
    if !repair(workspace, &site)? {
        return Ok(());
    }
    let hint = if skips_upload(&site)? {
        "run `git env hook install`, or add `git lfs pre-push \"$@\"` to the hook; then push again"
    } else {
        "push again"
    };
    Err(Error::new(Kind::Refused, "this push would not upload the Git LFS objects").hint(hint))
}
