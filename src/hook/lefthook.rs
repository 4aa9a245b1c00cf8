//! lefthook renames a hook that it finds and never runs it, so the scan joins its local settings.
//!
//! They gain one `extends` line, which cannot clash with the hooks that they configure already.

use std::path::{Path, PathBuf};

use super::shared::{marked, read_without_block, without_block};
use super::{
    Route, WORKTREE_HOOK, exact_script, if_switched_off, lfs, private, program, scan_arguments,
    script, unless_executable,
};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::git::{Exposure, Repo};
use crate::workspace::Workspace;

pub fn is_shim(script: &str) -> bool {
    script.contains("call_lefthook")
}

fn existing(repo: &Repo, stem: &str) -> Option<TreePath> {
    let names = ["", ".", ".config/"].into_iter().flat_map(|start| {
        ["yml", "yaml", "toml", "json"].map(|end| format!("{start}{stem}.{end}"))
    });
    names.filter_map(TreePath::new).find(|path| path.under(&repo.root).is_file())
}

fn our_settings(repo: &Repo) -> PathBuf {
    repo.common_dir.join("env/lefthook.yml")
}

/// As the local file names our settings: from the root where it can be, so that the clone can move.
fn reference(repo: &Repo) -> String {
    let path = our_settings(repo);
    path.strip_prefix(&repo.root).unwrap_or(&path).display().to_string()
}

pub(super) fn route(repo: &Repo, folder: &Path, hook: &str) -> Result<Option<Route>> {
    let Some(path) = existing(repo, "lefthook-local").map(|local| local.under(&repo.root)) else {
        return Ok(None);
    };
    let is_set = script(&our_settings(repo))?.contains(&format!("{hook}:"));
    let problem = unless_executable(&folder.join(hook)).or_else(|| if_switched_off("LEFTHOOK"));
    Ok((is_set && script(&path)?.contains(&reference(repo))).then_some(Route { path, problem }))
}

/// The text of the project's own lefthook settings, without our block.
fn project_settings(repo: &Repo) -> Result<String> {
    let mut all = String::new();
    for file in ["lefthook", "lefthook-local"].into_iter().filter_map(|stem| existing(repo, stem)) {
        let text = script(&file.under(&repo.root))?;
        all += &without_block(&text).unwrap_or(text);
    }
    Ok(all)
}

/// Removes lefthook's shim for a hook of Git LFS, if the project's settings cannot name that hook.
/// Returns whether it did.
///
/// The shim runs LFS only while some settings name the hook. Ours are missing in a new work tree,
/// after `git clean -x` and after `hook uninstall`, and a push would then upload nothing.
pub fn remove_unused_shim(repo: &Repo, folder: &Path, hook: &str) -> Result<bool> {
    let path = folder.join(hook);
    if !lfs::needs_hook(hook) || !is_shim(&script(&path)?) {
        return Ok(false);
    }
    let settings = project_settings(repo)?;
    let may_name_it = [hook, "extends", "remote"].iter().any(|word| settings.contains(word));
    if settings.is_empty() || may_name_it {
        return Ok(false);
    }
    fs::remove(&path).map(|()| true)
}

/// Does nothing in a project without lefthook. Says whether anything changed.
pub fn install(workspace: &Workspace, folder: &Path, hooks: &[&str]) -> Result<bool> {
    let repo = workspace.repo();
    let Some(main) = existing(repo, "lefthook") else { return Ok(false) };
    // lefthook looks for the local file under the same kind of name as the main one.
    let beside = || TreePath::new(format!("{}-local.yml", main.as_str().rsplit_once('.')?.0));
    let local = existing(repo, "lefthook-local").or_else(beside).unwrap_or_default();
    let (path, settings_path) = (workspace.store.locate(&local)?, our_settings(repo));

    let program = program()?;
    // A JSON string is a YAML string too.
    let quoted = |text: String| serde_json::Value::from(text).to_string();
    let command = |hook: &str| {
        let run = format!(
            "p={program}; [ -x \"$p\" ] || p=git-env; \"$p\" {}",
            scan_arguments(hook).replace("\"$1\"", "{1}")
        );
        format!(
            "{hook}:\n  commands:\n    git-env:\n      run: {}\n      use_stdin: {}\n",
            quoted(run),
            hook == "pre-push"
        )
    };
    // lefthook takes over each hook that its settings name, and would drop one of the user's own.
    let (mut settings, mut changed) = (String::new(), false);
    let project = project_settings(repo)?;
    let had_it = script(&settings_path)?.contains(WORKTREE_HOOK) && !hooks.contains(&WORKTREE_HOOK);
    let old = exact_script(&path)?;
    let rest = without_block(&old).unwrap_or(old.clone());
    let is_extended = rest.contains(&reference(repo));
    let line = format!("extends: [{}]\n", quoted(reference(repo)));
    let is_rigid = !local.name().ends_with("ml")
        || local.name().ends_with("toml")
        || rest.lines().any(|line| line.starts_with("extends") || line.starts_with('{'));
    if is_rigid && !is_extended {
        let hint = format!("add {} to its `extends` list, and run this again", reference(repo));
        return Err(Error::new(
            Kind::Refused,
            format!("{local} cannot be extended without rewriting it"),
        )
        .hint(hint));
    }
    for hook in hooks.iter().copied().chain(had_it.then_some(WORKTREE_HOOK)) {
        if hooks.contains(&hook) {
            changed |= remove_unused_shim(repo, folder, hook)?;
        }
        // A hook of Git LFS is left out unless lefthook takes it over anyway.
        let is_wanted = !lfs::needs_hook(hook) || project.contains(hook);
        let has_shim = is_shim(&script(&folder.join(hook))?);
        if has_shim || is_wanted && !private::has_users_own(folder, hook)? {
            settings += &command(hook);
        }
    }
    changed |= script(&settings_path)? != settings;
    fs::write_private(&settings_path, settings.as_bytes())?;
    if is_extended {
        return Ok(changed);
    }
    let marker = ["---\n", "---\r\n"].into_iter().find(|marker| rest.starts_with(marker));
    let (start, rest) = rest.split_at(marker.map_or(0, str::len));
    let new = [start, &marked(&line), rest].concat();
    if new != old {
        if old.is_empty() && repo.exposure(&local)? == Exposure::Unignored {
            repo.exclude(&local)?;
        }
        fs::replace(&path, new.as_bytes(), 0o644)?;
        changed = true;
    }
    Ok(changed)
}

pub fn uninstall(workspace: &Workspace) -> Result<bool> {
    let repo = workspace.repo();
    let Some(local) = existing(repo, "lefthook-local") else { return Ok(false) };
    let path = workspace.store.locate(&local)?;
    match read_without_block(&path)? {
        Some(rest) if rest.is_empty() => {
            fs::remove(&path).and_then(|()| repo.stop_excluding(&local))?
        }
        Some(rest) => fs::replace(&path, rest.as_bytes(), 0o644)?,
        None => return Ok(false),
    }
    fs::remove(&our_settings(repo)).map(|()| true)
}
