//! A few lines in hooks that are committed, as husky's are. A teammate may not have git env, so
//! these warn and pass if it is missing.

use std::path::Path;

use super::{
    Route, WORKTREE_HOOK, calls_scan, exact_script, if_switched_off, refuse, scan_arguments,
    script, unless_executable, unless_on_path,
};
use crate::error::Result;
use crate::fs;
use crate::workspace::Workspace;

const BEGIN: &str = "# >>> git env: refuses secrets; `git env hook uninstall` removes this\n";
const END: &str = "# <<< git env\n";
const SHEBANG: &str = "#!/bin/sh\n";

/// The file without the marked lines, or `None` if it has none.
pub fn read_without_block(path: &Path) -> Result<Option<String>> {
    Ok(match script(path)?.contains(BEGIN) {
        true => without_block(&exact_script(path)?),
        false => None,
    })
}

/// `text` without the marked lines, or `None` if it has none.
pub fn without_block(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(BEGIN)?;
    Some([before, rest.split_once(END)?.1].concat())
}

pub fn marked(lines: &str) -> String {
    [BEGIN, lines, END].concat()
}

fn block(hook: &str) -> String {
    if hook == WORKTREE_HOOK {
        let call = scan_arguments(hook);
        return marked(&format!(
            "if command -v git-env >/dev/null 2>&1; then\n  git-env {call} || exit\nfi\n"
        ));
    }
    // The list of refs can be read only once, so it is put back for the lines that follow.
    let (read, feed) = match hook {
        "pre-push" => (
            "git_env_refs=$(cat)\n[ -z \"$git_env_refs\" ] || exec <<EOF\n$git_env_refs\nEOF\n",
            "echo \"$git_env_refs\" | ",
        ),
        _ => ("", ""),
    };
    marked(&format!(
        "{read}if command -v git-env >/dev/null 2>&1; then\n  {feed}git-env {} || exit\nelse\n  \
         echo \"warning: git-env is not installed, so this is not checked for secrets\" >&2\nfi\n",
        scan_arguments(hook)
    ))
}

pub(super) fn route(scripts: &Path, shims: Option<&Path>, hook: &str) -> Result<Option<Route>> {
    let path = scripts.join(hook);
    let entry = shims.map_or(path.clone(), |shims| shims.join(hook));
    let problem = unless_executable(&entry)
        .or_else(unless_on_path)
        .or_else(|| shims.and(if_switched_off("HUSKY")));
    Ok(calls_scan(&script(&path)?, hook).then_some(Route { path, problem }))
}

/// Husky runs its scripts with `sh`, so they need no first line of their own.
pub fn install(
    workspace: &Workspace,
    scripts: &Path,
    is_husky: bool,
    hooks: &[&str],
) -> Result<bool> {
    let mut writes = Vec::new();
    for hook in hooks {
        let path = scripts.join(hook);
        let old = String::from_utf8(fs::read(&path)?.unwrap_or_default())
            .ok()
            .filter(|_| !path.is_symlink());
        let is_posix = |word: &str| ["sh", "ash", "bash", "dash", "ksh", "zsh"].contains(&word);
        let is_shell = |text: &String| {
            is_husky
                || !text.starts_with("#!")
                || text
                    .lines()
                    .next()
                    .is_some_and(|line| line.split(['/', ' ', '\t']).any(is_posix))
        };
        let old = old.filter(is_shell).ok_or_else(|| {
            refuse(format!("{} is not a plain shell script", path.display()), hook)
        })?;
        if calls_scan(&old, hook) {
            continue;
        }
        // At the top, since a script may end in `exec` or `exit`.
        let is_preamble = |line: &&str| {
            line.ends_with('\n') && (line.starts_with("#!") || line.contains("husky.sh"))
        };
        let (head, rest) =
            old.split_at(old.split_inclusive('\n').take_while(is_preamble).map(str::len).sum());
        let head = if old.is_empty() && !is_husky { SHEBANG } else { head };
        writes.push((path, [head, &block(hook), rest].concat()));
    }
    for (path, text) in &writes {
        fs::replace(path, text.as_bytes(), 0o755)?;
        let folder = scripts.strip_prefix(&workspace.repo().root).unwrap_or(scripts);
        workspace
            .notes
            .hint(format!("commit {} to give your team the same hooks", folder.display()));
    }
    Ok(!writes.is_empty())
}

pub fn uninstall(path: &Path) -> Result<bool> {
    match read_without_block(path)? {
        Some(rest) if rest.is_empty() || rest == SHEBANG => fs::remove(path).map(|()| true),
        Some(rest) => fs::replace(path, rest.as_bytes(), 0o755).map(|()| true),
        None => Ok(false),
    }
}
