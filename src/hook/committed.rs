//! Adds a block of lines to hook scripts that are committed, such as those of husky.
//!
//! If git env is missing, a block that scans fails in a clone where `hook install` was run. In any
//! other clone it warns and passes, since a teammate may never have had git env.

use std::path::{Path, PathBuf};

use super::block::{find_block, read_without_block, wrap_in_markers};
use super::calls::{cannot_install, makes_call};
use super::lfs_scripts::{is_lfs_hook, runs_lfs};
use super::names::{Call, PRE_PUSH, RECORD_HOOKS, WantedHook};
use super::problems::{HookSetup, check_executable, check_manager_enabled, check_program_found};
use super::script::{read_bytes, read_lossy};
use crate::diagnostic::HookHint;
use crate::error::Result;
use crate::fs;
use crate::git::Repo;
use crate::process::program_path;
use crate::project::Project;

const SHEBANG: &str = "#!/bin/sh\n";
/// A file in the git directory that holds the path of the program that ran `hook install`.
const INSTALL_RECORD: &str = "env/hook-program";

// The parts of a block. Never remove or change a line in these files: `with_current_block` would
// then treat the blocks of older versions as manual edits.
const RUN_SCAN: &str = include_str!("../../hooks/shared/scan");
const RUN_RECORD: &str = include_str!("../../hooks/shared/record");
const FILL_WORKTREE: &str = include_str!("../../hooks/shared/fill-worktree");
const SAVE_REFS: &str = include_str!("../../hooks/shared/save-refs");
const RUN_LFS: &str = include_str!("../../hooks/shared/lfs");

/// The block for `hook`, in a script that also has `other_lines`. The block always has LF line
/// endings, because the shell treats a CR as part of a word.
fn render_block(wanted: WantedHook, other_lines: &str) -> String {
    let hook = wanted.name;
    let mut lines = String::new();
    let mut pipe_refs = "";
    if hook == PRE_PUSH {
        // Git's list of refs can be read from stdin only once, so it is saved for each command.
        lines += SAVE_REFS;
        pipe_refs = "echo \"$git_env_refs\" | ";
    }
    for call in wanted.calls() {
        let part = match call {
            Call::Scan(_) => RUN_SCAN,
            _ if makes_call(other_lines, call) => continue,
            Call::Record(_) => RUN_RECORD,
            Call::FillWorktree => FILL_WORKTREE,
        };
        lines +=
            &part.replace("@RECORD@", INSTALL_RECORD).replace("@ARGUMENTS@", &call.arguments());
    }
    if is_lfs_hook(hook) && !runs_lfs(other_lines, hook) {
        lines += &RUN_LFS.replace("@HOOK@", hook);
    }
    let lines = lines.replace("@FEED@", pipe_refs);
    wrap_in_markers(&if must_survive_crlf(hook) { end_with_comments(&lines) } else { lines })
}

/// With `core.autocrlf=true`, git checks out a committed script with CRLF line endings. A recording
/// hook must still run then, or every checkout would fail.
fn must_survive_crlf(hook: &str) -> bool {
    RECORD_HOOKS.contains(&hook)
}

/// Ends each line of code with an empty comment, in which a CR does no harm.
fn end_with_comments(lines: &str) -> String {
    let mut text = String::from("# The `#` after each line lets it run with CRLF line endings.\n");
    for line in lines.lines() {
        text += line;
        text += if line.starts_with('#') { "\n" } else { " #\n" };
    }
    text
}

fn install_record_path(repo: &Repo) -> PathBuf {
    repo.common_dir.join(INSTALL_RECORD)
}

/// Whether `hook install` has set up committed hooks in this clone.
pub fn has_install_record(repo: &Repo) -> bool {
    install_record_path(repo).exists()
}

/// How a script in the directory `scripts` makes `call`. `None` if it does not.
pub fn find_setup(
    repo: &Repo,
    scripts: &Path,
    husky_shims: Option<&Path>,
    call: Call,
) -> Result<Option<HookSetup>> {
    let hook = call.hook();
    let path = scripts.join(hook);
    let text = read_lossy(&path)?;
    let install_record = read_lossy(&install_record_path(repo))?;
    if !makes_call(&text, call) {
        return Ok(None);
    }
    let run_by_git = husky_shims.unwrap_or(scripts).join(hook);
    let reads_install_record = call != Call::FillWorktree && text.contains(INSTALL_RECORD);
    let recorded_program =
        reads_install_record.then(|| Path::new(install_record.trim_end_matches('\n')));
    let mut problem = check_executable(&run_by_git)
        .or_else(|| check_line_endings(&path, &text, hook))
        .or_else(|| check_program_found(recorded_program));
    if problem.is_none() && husky_shims.is_some() {
        problem = check_manager_enabled("HUSKY");
    }
    Ok(Some(HookSetup { path, problem }))
}

/// Checks that the block in the script `text` has no CRLF line endings that break it.
fn check_line_endings(path: &Path, text: &str, hook: &str) -> Option<String> {
    if must_survive_crlf(hook) && !text.starts_with("#!") {
        return None;
    }
    let has_crlf = text[find_block(text)?].contains('\r');
    has_crlf
        .then(|| format!("{} has CRLF line endings, so the shell cannot run it", path.display()))
}

/// The script `old` with the current version of the block, or `None` if it needs no change.
fn with_current_block(old: &str, hook: WantedHook, is_husky: bool) -> Option<String> {
    if let Some(range) = find_block(old) {
        let before = &old[..range.start];
        let after = &old[range.end..];
        // A line that we would not write is the user's edit, or comes from a newer version.
        let full_block = render_block(hook, "");
        let is_ours = |line: &str| full_block.lines().any(|ours| code_of(ours) == code_of(line));
        if old[range].lines().all(is_ours) {
            let new = [before, &render_block(hook, &[before, after].concat()), after].concat();
            return (new != old).then_some(new);
        }
    }
    if hook.calls().into_iter().all(|call| makes_call(old, call)) {
        return None;
    }
    // The block goes at the top, because a script may end in `exec` or `exit`.
    let is_preamble =
        |line: &&str| line.ends_with('\n') && (line.starts_with("#!") || line.contains("husky.sh"));
    let preamble_length = old.split_inclusive('\n').take_while(is_preamble).map(str::len).sum();
    let (preamble, body) = old.split_at(preamble_length);
    // husky runs its scripts with `sh`. So does git if a script has no shebang, which a CR breaks.
    let needs_shebang = old.is_empty() && !is_husky && !must_survive_crlf(hook.name);
    let preamble = if needs_shebang { SHEBANG } else { preamble };
    Some([preamble, &render_block(hook, body), body].concat())
}

/// `line` without its indentation, and without the comment that `end_with_comments` adds.
fn code_of(line: &str) -> &str {
    line.trim().trim_end_matches(" #")
}

/// Reads the script for `hook`. Fails if it is a symlink, is not UTF-8, or is in another language.
pub fn read_shell_script(scripts: &Path, hook: &'static str, is_husky: bool) -> Result<String> {
    let path = scripts.join(hook);
    match String::from_utf8(read_bytes(&path)?) {
        Ok(text) if !path.is_symlink() && (is_husky || runs_in_posix_shell(&text)) => Ok(text),
        _ => {
            let reason = format!(
                "{} is not a plain shell script, so git env cannot add lines to it",
                path.display()
            );
            Err(cannot_install(reason, Call::main_call_of(hook)))
        }
    }
}

/// Whether `script` has no shebang, or a shebang that names a POSIX shell.
fn runs_in_posix_shell(script: &str) -> bool {
    const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];
    let first_line = script.lines().next().unwrap_or_default();
    !first_line.starts_with("#!")
        || first_line.split(['/', ' ', '\t']).any(|word| SHELLS.contains(&word))
}

/// Adds the block to each of `hooks` in the directory `scripts`. Returns whether anything changed.
pub fn install(
    project: &Project,
    scripts: &Path,
    is_husky: bool,
    hooks: &[WantedHook],
) -> Result<bool> {
    let mut changed = false;
    for hook in hooks {
        let old = read_shell_script(scripts, hook.name, is_husky)?;
        let Some(new) = with_current_block(&old, *hook, is_husky) else { continue };
        changed = true;
        fs::replace(&scripts.join(hook.name), new.as_bytes(), 0o755)?;
        let directory = scripts.strip_prefix(&project.repo().root).unwrap_or(scripts);
        project.notes.hint(HookHint::CommitHooks { directory: directory.display().to_string() });
    }
    let record_path = install_record_path(project.repo());
    let install_record = format!("{}\n", program_path()?.display());
    if read_lossy(&record_path)? == install_record {
        return Ok(changed);
    }
    fs::write_private(&record_path, install_record.as_bytes())?;
    Ok(true)
}

/// Removes the block from the hook at `path`. Returns whether the hook had a block.
pub fn uninstall(path: &Path) -> Result<bool> {
    // We never install through a symlink, so a block behind it belongs to another repository.
    if path.is_symlink() {
        return Ok(false);
    }
    let Some(rest) = read_without_block(path)? else { return Ok(false) };
    if rest.is_empty() || rest.lines().eq(SHEBANG.lines()) {
        fs::remove(path)?;
    } else {
        fs::replace(path, rest.as_bytes(), 0o755)?;
    }
    Ok(true)
}

/// Deletes the `INSTALL_RECORD` file. Blocks that remain on other branches then warn instead of
/// failing if git env is missing.
pub fn remove_install_record(repo: &Repo) -> Result<()> {
    fs::remove(&install_record_path(repo))
}
