//! A block of lines in hooks that are committed, as husky's are.
//!
//! If git env is missing, the block fails in a clone where `hook install` was run. In any other
//! clone it warns and passes, since a teammate may never have had git env.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{
    Route, WORKTREE_HOOK, calls_scan, exact_script, if_switched_off, is_executable, lfs,
    program_path, refuse, scan_arguments, script, unless_executable, unless_on_path,
};
use crate::error::Result;
use crate::fs;
use crate::git::Repo;
use crate::workspace::Workspace;

const BEGIN: &str = "# >>> git env: refuses secrets; `git env hook uninstall` removes this";
const END: &str = "# <<< git env";
const SHEBANG: &str = "#!/bin/sh\n";
/// In the git directory. It holds the path of the program that ran `hook install`.
const INSTALL_RECORD: &str = "env/hook-program";

const SCAN: &str = include_str!("../../hooks/shared/scan");
const SAVE_REFS: &str = include_str!("../../hooks/shared/save-refs");
const RUN_LFS: &str = include_str!("../../hooks/shared/lfs");

/// The place of the marked lines. They end in CRLF after a checkout under `core.autocrlf=true`.
fn find_block(text: &str) -> Option<Range<usize>> {
    let (mut start, mut end) = (None, 0);
    for line in text.split_inclusive('\n') {
        let line_start = end;
        end += line.len();
        match line.trim_end() {
            BEGIN => start = Some(line_start),
            END if start.is_some() => return start.map(|start| start..end),
            _ => {}
        }
    }
    None
}

pub fn has_block(text: &str) -> bool {
    find_block(text).is_some()
}

/// The file without the marked lines, or `None` if it has none.
pub fn read_without_block(path: &Path) -> Result<Option<String>> {
    if !has_block(&script(path)?) {
        return Ok(None);
    }
    Ok(without_block(&exact_script(path)?))
}

/// `text` without the marked lines, or `None` if it has none.
pub fn without_block(text: &str) -> Option<String> {
    let block = find_block(text)?;
    Some([&text[..block.start], &text[block.end..]].concat())
}

pub fn marked(lines: &str) -> String {
    format!("{BEGIN}\n{lines}{END}\n")
}

/// The block for `hook`, in a script whose other lines are `rest`. It always has LF line ends, since
/// the shell takes a CR for part of a word.
fn block(hook: &str, rest: &str) -> String {
    let call = scan_arguments(hook);
    // The list of refs can be read only once, so it is kept for the commands that follow.
    let (mut lines, feed) = match hook {
        lfs::PRE_PUSH => (SAVE_REFS.to_owned(), "echo \"$git_env_refs\" | "),
        _ => (String::new(), ""),
    };
    if hook == WORKTREE_HOOK {
        lines +=
            &format!("if command -v git-env >/dev/null 2>&1; then\n  git-env {call} || exit\nfi\n");
    } else {
        lines += &SCAN.replace("@RECORD@", INSTALL_RECORD).replace("@ARGUMENTS@", call);
    }
    if lfs::needs_hook(hook) && !lfs::is_run_by(rest, hook) {
        lines += &RUN_LFS.replace("@HOOK@", hook);
    }
    marked(&lines.replace("@FEED@", feed))
}

fn install_record(repo: &Repo) -> PathBuf {
    repo.common_dir.join(INSTALL_RECORD)
}

pub(super) fn route(
    repo: &Repo,
    scripts: &Path,
    shims: Option<&Path>,
    hook: &str,
) -> Result<Option<Route>> {
    let path = scripts.join(hook);
    let (text, recorded) = (script(&path)?, script(&install_record(repo))?);
    let entry = shims.map_or(path.clone(), |shims| shims.join(hook));
    let has_fallback =
        text.contains(INSTALL_RECORD) && is_executable(Path::new(recorded.trim_end_matches('\n')));
    let has_crlf = find_block(&text).is_some_and(|block| text[block].contains('\r'));
    let crlf = || format!("{} has CRLF line ends, which the shell cannot run", path.display());
    let problem = unless_executable(&entry)
        .or_else(|| has_crlf.then(crlf))
        .or_else(|| unless_on_path().filter(|_| !has_fallback))
        .or_else(|| shims.and(if_switched_off("HUSKY")));
    Ok(calls_scan(&text, hook).then_some(Route { path, problem }))
}

/// `old` with the current block, or `None` if it is to stay as it is. Husky runs its scripts with
/// `sh`, so they need no first line of their own.
fn with_block(old: &str, hook: &str, is_husky: bool) -> Option<String> {
    if let Some(place) = find_block(old) {
        let (before, after) = (&old[..place.start], &old[place.end..]);
        // A line that we would not write is the user's edit, or comes from a newer version.
        let longest = block(hook, "");
        let is_ours = old[place].lines().all(|line| longest.lines().any(|own| own == line));
        let new = [before, &block(hook, &[before, after].concat()), after].concat();
        if is_ours {
            return (new != old).then_some(new);
        }
    }
    if calls_scan(old, hook) {
        return None;
    }
    // At the top, since a script may end in `exec` or `exit`.
    let is_preamble =
        |line: &&str| line.ends_with('\n') && (line.starts_with("#!") || line.contains("husky.sh"));
    let (head, rest) =
        old.split_at(old.split_inclusive('\n').take_while(is_preamble).map(str::len).sum());
    let head = if old.is_empty() && !is_husky { SHEBANG } else { head };
    Some([head, &block(hook, rest), rest].concat())
}

/// Returns whether anything changed.
pub fn install(
    workspace: &Workspace,
    scripts: &Path,
    is_husky: bool,
    hooks: &[&str],
) -> Result<bool> {
    let mut writes = Vec::new();
    for hook in hooks {
        let path = scripts.join(hook);
        let old = String::from_utf8(super::read_bytes(&path)?).ok().filter(|_| !path.is_symlink());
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
        writes.extend(with_block(&old, hook, is_husky).map(|text| (path, text)));
    }
    for (path, text) in &writes {
        fs::replace(path, text.as_bytes(), 0o755)?;
        let folder = scripts.strip_prefix(&workspace.repo().root).unwrap_or(scripts);
        workspace
            .notes
            .hint(format!("commit {} to give your team the same hooks", folder.display()));
    }
    let record = install_record(workspace.repo());
    let program = format!("{}\n", program_path()?.display());
    if script(&record)? == program {
        return Ok(!writes.is_empty());
    }
    fs::write_private(&record, program.as_bytes()).map(|()| true)
}

/// Removes the block from the hook at `path`. Returns whether it had one.
pub fn uninstall(path: &Path) -> Result<bool> {
    // No block is installed through a symlink, so this one is another repository's.
    if path.is_symlink() {
        return Ok(false);
    }
    match read_without_block(path)? {
        Some(rest) if rest.is_empty() || rest.lines().eq(SHEBANG.lines()) => {
            fs::remove(path).map(|()| true)
        }
        Some(rest) => fs::replace(path, rest.as_bytes(), 0o755).map(|()| true),
        None => Ok(false),
    }
}

/// From now on, blocks on other branches treat this clone like a teammate's without git env.
pub fn forget_install(repo: &Repo) -> Result<()> {
    fs::remove(&install_record(repo))
}
