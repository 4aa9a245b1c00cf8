//! Installs our hook scripts in the git directory, where they apply to this clone only.
//!
//! If the git-env program is missing, the scanning scripts block the commit or push.

use std::path::{Path, PathBuf};

use super::calls::{cannot_install, makes_call};
use super::lfs_scripts::{is_forwarding_script, is_lfs_hook, is_unedited_lfs_script, runs_lfs};
use super::names::{COMMIT_MSG, Call, POST_CHECKOUT, PRE_PUSH, SCAN_HOOKS, WantedHook};
use super::problems::{HookSetup, check_executable, check_program_found};
use super::script::{exists, is_lefthook_shim, is_pre_commit_shim, read_lossy};
use crate::diagnostic::{HookHint, HookNote, Notes};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, is_executable};
use crate::process::quoted_program_path;

const SCAN_TEMPLATE: &str = include_str!("../../hooks/pre-commit");
const MESSAGE_TEMPLATE: &str = include_str!("../../hooks/commit-msg");
/// Has every part that a recording hook can have, each in a paragraph of its own.
const RECORD_TEMPLATE: &str = include_str!("../../hooks/post-checkout");
/// The text by which our scripts are recognised.
const SIGNATURE: &str = "# Installed by `git env hook install`";

/// Where a hook that existed before ours is moved. Our script runs it from there.
pub fn previous_hook_path(directory: &Path, hook: &str) -> PathBuf {
    directory.join(format!("{hook}.before-git-env"))
}

/// Where our script for `hook` belongs. The tools pre-commit and prek put their shim under the
/// hook's own name, and run `NAME.legacy` first.
fn script_path(directory: &Path, hook: &str) -> Result<PathBuf> {
    let path = directory.join(hook);
    if is_pre_commit_shim(&read_lossy(&path)?) {
        return Ok(directory.join(format!("{hook}.legacy")));
    }
    Ok(path)
}

/// How `call` is made, by our script or the user's own. `None` if it is not made.
pub fn find_setup(directory: &Path, call: Call) -> Result<Option<HookSetup>> {
    let hook = call.hook();
    let path = script_path(directory, hook)?;
    let text = read_lossy(&path)?;
    let is_ours = text.contains(SIGNATURE);
    let is_our_scan = is_ours && matches!(call, Call::Scan(_));
    if !is_our_scan && !makes_call(&text, call) {
        return Ok(None);
    }
    let program = if is_ours { recorded_program(&text) } else { None };
    let problem = check_executable(&directory.join(hook))
        .or_else(|| check_executable(&path))
        .or_else(|| check_program_found(program.as_deref()));
    Ok(Some(HookSetup { path, problem }))
}

/// The path on the `program=` line of our script, without its shell quoting.
fn recorded_program(script: &str) -> Option<PathBuf> {
    let quoted = script.lines().find_map(|line| line.strip_prefix("program="))?;
    // An escaped quote is held as NUL while the other quotes are removed.
    Some(quoted.replace(r"'\''", "\0").replace('\'', "").replace('\0', "'").into())
}

/// The text of our script for `hook`, if it is installed where git or a hook manager runs it.
pub fn installed_script(directory: &Path, hook: &str) -> Result<Option<String>> {
    let text = read_lossy(&script_path(directory, hook)?)?;
    Ok(text.contains(SIGNATURE).then_some(text))
}

/// Whether our `pre-push` script is an old one, which runs the earlier hook before the scan.
pub fn scans_push_too_late(directory: &Path) -> Result<bool> {
    let script = installed_script(directory, PRE_PUSH)?.unwrap_or_default();
    let earlier_hook = script.find(r#"feed | "$earlier""#);
    let scan = script.find(&Call::Scan(PRE_PUSH).command());
    Ok(earlier_hook.zip(scan).is_some_and(|(earlier_hook, scan)| earlier_hook < scan))
}

/// Rewrites our script for `hook`, unless the user has added lines. Returns whether it did.
pub fn update_if_unedited(directory: &Path, hook: &'static str) -> Result<bool> {
    let path = script_path(directory, hook)?;
    let new_script = render_script(WantedHook::new(hook, false))?;
    if has_added_lines(&read_lossy(&path)?, &new_script) {
        return Ok(false);
    }
    fs::replace(&path, new_script.as_bytes(), 0o755)?;
    Ok(true)
}

/// Whether the user has a script for `hook` that would stop running if lefthook took over the hook.
pub fn has_user_script(directory: &Path, hook: &str) -> Result<bool> {
    // The script of Git LFS does not count, because lefthook runs LFS itself.
    let is_user_script = |path: &Path| -> Result<bool> {
        let text = read_lossy(path)?;
        let only_runs_lfs =
            is_unedited_lfs_script(&text, hook) || is_forwarding_script(&text, hook);
        Ok(exists(path) && !text.contains(SIGNATURE) && !only_runs_lfs)
    };
    Ok(is_user_script(&previous_hook_path(directory, hook))?
        || is_user_script(&directory.join(hook))?)
}

/// How to install our script for one hook.
pub struct InstallPlan {
    path: PathBuf,
    script: String,
    existing: ExistingHook,
}

/// What is at the path where our script goes.
enum ExistingHook {
    /// No file, or a version of our own script.
    NoneOrOurs,
    /// A script that only runs Git LFS, and that `hook uninstall` does not have to restore.
    RedundantLfs,
    /// Someone else's script, which our script will run from `move_to`.
    Other { move_to: PathBuf },
}

/// Plans the installation of `hook`, and writes nothing. Returns `None` if lefthook manages the
/// hook, or if the user's own script already calls git env.
pub fn plan_install(directory: &Path, wanted: WantedHook) -> Result<Option<InstallPlan>> {
    let hook = wanted.name;
    let path = script_path(directory, hook)?;
    let text = read_lossy(&path)?;
    let is_other_script = exists(&path) && !text.contains(SIGNATURE);
    let makes_all_calls = wanted.calls().into_iter().all(|call| makes_call(&text, call));
    if is_other_script && (makes_all_calls || is_lefthook_shim(&text)) {
        return Ok(None);
    }
    if is_other_script && may_read_own_name(&text) {
        let reason = format!(
            "{} may depend on its own file name, so git env cannot rename it to install its hook",
            path.display()
        );
        return Err(cannot_install(reason, Call::main_call_of(hook)));
    }
    let previous = previous_hook_path(directory, hook);
    // `git lfs update --force` overwrites our script, and leaves the previous hook where it is.
    let is_second_lfs_script = is_unedited_lfs_script(&text, hook) && exists(&previous);
    let existing = if is_second_lfs_script || is_forwarding_script(&text, hook) {
        ExistingHook::RedundantLfs
    } else if !is_other_script {
        ExistingHook::NoneOrOurs
    } else if exists(&previous) {
        let message = format!(
            "{} and {} both exist, and git env can keep only one earlier hook",
            path.display(),
            previous.display()
        );
        return Err(Error::new(Kind::Refused, message).hint(HookHint::MergeOrRemoveHooks));
    } else {
        ExistingHook::Other { move_to: previous }
    };
    Ok(Some(InstallPlan { path, script: render_script(wanted)?, existing }))
}

/// Whether `script` may read its own file name. Some scripts choose what to do from that name.
/// After a rename, such a script would silently do nothing.
fn may_read_own_name(script: &str) -> bool {
    const SIGNS: [&str; 5] = ["basename", "${0##", "argv[0]", "$PROGRAM_NAME", "husky.sh"];
    SIGNS.iter().any(|sign| script.contains(sign))
}

impl InstallPlan {
    /// Moves or deletes the existing hook, and writes our script. Returns whether anything changed.
    pub fn execute(self, notes: &Notes) -> Result<bool> {
        if read_lossy(&self.path)? == self.script && is_executable(&self.path) {
            return Ok(false);
        }
        // The old file must go first: `fs::replace` would keep its mode, which may not be
        // executable.
        match &self.existing {
            ExistingHook::Other { move_to } => fs::rename(&self.path, move_to)?,
            ExistingHook::RedundantLfs => fs::remove(&self.path)?,
            ExistingHook::NoneOrOurs => remove_or_keep_edited(&self.path, &self.script, notes)?,
        }
        fs::replace(&self.path, self.script.as_bytes(), 0o755)?;
        Ok(true)
    }
}

/// The current version of our script for `hook`.
fn render_script(hook: WantedHook) -> Result<String> {
    let script = if hook.name == COMMIT_MSG {
        MESSAGE_TEMPLATE.to_owned()
    } else if SCAN_HOOKS.contains(&hook.name) {
        SCAN_TEMPLATE.replacen("\nhook=pre-commit\n", &format!("\nhook={}\n", hook.name), 1)
    } else {
        render_record_script(hook)
    };
    let program_line = format!("\nprogram={}\n", quoted_program_path()?);
    Ok(script.replacen("\nprogram=git-env\n", &program_line, 1))
}

/// The paragraphs of `RECORD_TEMPLATE` that `hook` needs.
fn render_record_script(hook: WantedHook) -> String {
    let is_needed = |paragraph: &&str| {
        (hook.fills_worktrees || !makes_call(paragraph, Call::FillWorktree))
            && (is_lfs_hook(hook.name) || !runs_lfs(paragraph, POST_CHECKOUT))
    };
    let paragraphs: Vec<_> = RECORD_TEMPLATE.trim_end().split("\n\n").filter(is_needed).collect();
    paragraphs.join("\n\n").replace(POST_CHECKOUT, hook.name) + "\n"
}

/// Whether `text` has lines that are not in `our_script`, which means that the user edited it.
///
/// Never remove or change a line in the templates in `hooks/`. Scripts that an older version
/// installed would then count as edited.
fn has_added_lines(text: &str, our_script: &str) -> bool {
    let is_ours =
        |line: &str| line.starts_with("program=") || our_script.lines().any(|ours| ours == line);
    !text.lines().all(is_ours)
}

/// Deletes our script at `path`. If the user has edited it, renames it to an unused name instead.
fn remove_or_keep_edited(path: &Path, our_script: &str, notes: &Notes) -> Result<()> {
    if !has_added_lines(&read_lossy(path)?, our_script) {
        return fs::remove(path);
    }
    let mut kept_as = path.with_extension("edited");
    let mut number = 1;
    while exists(&kept_as) {
        number += 1;
        kept_as = path.with_extension(format!("edited-{number}"));
    }
    notes.note(HookNote::EditedHookKept {
        path: path.display().to_string(),
        kept_as: kept_as.display().to_string(),
    });
    fs::rename(path, &kept_as)
}

/// Removes our script for `hook`, and moves the previous hook back. Returns whether our script was
/// installed.
pub fn uninstall(directory: &Path, hook: &'static str, notes: &Notes) -> Result<bool> {
    let mut changed = false;
    // A hook manager that was installed later may have renamed our script.
    for suffix in ["", ".legacy", ".old"] {
        let path = directory.join(format!("{hook}{suffix}"));
        if !read_lossy(&path)?.contains(SIGNATURE) {
            continue;
        }
        remove_or_keep_edited(&path, &render_script(WantedHook::new(hook, true))?, notes)?;
        let previous = previous_hook_path(directory, hook);
        if exists(&previous) {
            fs::rename(&previous, &path)?;
        }
        changed = true;
    }
    Ok(changed)
}
