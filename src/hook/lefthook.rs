//! Adds our calls to lefthook's settings, because lefthook disables any hook script that it finds.
//!
//! Our commands are in a settings file in the git directory. The user's `lefthook-local` file gets
//! one `extends` line that points to it, which cannot conflict with the hooks configured there.

use std::path::{Path, PathBuf};

use super::block::{read_without_block, without_block, wrap_in_markers};
use super::git_dir::has_user_script;
use super::lfs_scripts::is_lfs_hook;
use super::names::{COMMIT_MSG, Call, PRE_PUSH, PRE_REBASE, RECORD_HOOKS, WantedHook};
use super::problems::{HookSetup, check_executable, check_manager_enabled};
use super::script::{is_lefthook_shim, read_lossy, read_utf8};
use crate::diagnostic::HookHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::git::{GitExposure, Repo};
use crate::process::quoted_program_path;
use crate::project::Project;

/// The name of lefthook's shared settings file, without its extension.
const MAIN_STEM: &str = "lefthook";
/// The name of lefthook's personal settings file, without its extension.
const LOCAL_STEM: &str = "lefthook-local";

/// The settings file with this `stem`, under any of the names that lefthook accepts.
fn find_settings_file(repo: &Repo, stem: &str) -> Option<TreePath> {
    let names = ["", ".", ".config/"].into_iter().flat_map(|prefix| {
        ["yml", "yaml", "toml", "json"].map(|extension| format!("{prefix}{stem}.{extension}"))
    });
    names.filter_map(TreePath::new).find(|path| path.to_path(&repo.root).is_file())
}

/// The path for a new local settings file. lefthook expects the same prefix as on the `main_file`
/// file.
fn new_local_file(main_file: &TreePath) -> Option<TreePath> {
    let (without_extension, _) = main_file.as_str().rsplit_once('.')?;
    TreePath::new(format!("{without_extension}-local.yml"))
}

fn our_settings_path(repo: &Repo) -> PathBuf {
    repo.common_dir.join("env/lefthook.yml")
}

/// The path of our settings as it is written in `extends`. It is relative to the root if possible,
/// so that the clone can be moved.
fn extends_entry(repo: &Repo) -> String {
    let path = our_settings_path(repo);
    path.strip_prefix(&repo.root).unwrap_or(&path).display().to_string()
}

/// Whether our settings have `call`, even if lefthook does not load them in this work tree.
pub fn has_call(repo: &Repo, call: Call) -> Result<bool> {
    let settings = read_lossy(&our_settings_path(repo))?;
    Ok(settings.contains(&format!("{}:", call.hook())) && settings.contains(&call.command()))
}

/// How lefthook makes `call`. `None` if it does not.
pub fn find_setup(repo: &Repo, directory: &Path, call: Call) -> Result<Option<HookSetup>> {
    let hook = call.hook();
    let Some(local_file) = find_settings_file(repo, LOCAL_STEM) else { return Ok(None) };
    let path = local_file.to_path(&repo.root);
    if !has_call(repo, call)? || !read_lossy(&path)?.contains(&extends_entry(repo)) {
        return Ok(None);
    }
    let problem =
        check_executable(&directory.join(hook)).or_else(|| check_manager_enabled("LEFTHOOK"));
    Ok(Some(HookSetup { path, problem }))
}

/// The text of the project's main and local lefthook settings, without our block.
fn read_project_settings(repo: &Repo) -> Result<String> {
    let mut settings = String::new();
    for stem in [MAIN_STEM, LOCAL_STEM] {
        if let Some(file) = find_settings_file(repo, stem) {
            let text = read_lossy(&file.to_path(&repo.root))?;
            settings += &without_block(&text).unwrap_or(text);
        }
    }
    Ok(settings)
}

/// Removes lefthook's shim for a hook of Git LFS, if the project's settings certainly do not
/// configure that hook. Returns whether it did.
///
/// The shim runs LFS only while some settings configure the hook. Our settings are not loaded in a
/// new work tree, after `git clean -x` or after `hook uninstall`. A push would then upload nothing.
pub fn remove_unused_shim(repo: &Repo, directory: &Path, hook: &str) -> Result<bool> {
    let path = directory.join(hook);
    if !is_lfs_hook(hook) || !is_lefthook_shim(&read_lossy(&path)?) {
        return Ok(false);
    }
    let settings = read_project_settings(repo)?;
    let may_configure_hook = [hook, "extends", "remote"].iter().any(|word| settings.contains(word));
    if settings.is_empty() || may_configure_hook {
        return Ok(false);
    }
    fs::remove(&path)?;
    Ok(true)
}

/// Adds `hooks` to lefthook's settings, if the project uses lefthook. Returns whether anything
/// changed.
pub fn install(project: &Project, directory: &Path, hooks: &[WantedHook]) -> Result<bool> {
    let repo = project.repo();
    let Some(main_file) = find_settings_file(repo, MAIN_STEM) else { return Ok(false) };
    let local_file = find_settings_file(repo, LOCAL_STEM)
        .or_else(|| new_local_file(&main_file))
        .unwrap_or_default();
    let local_path = project.store.checked_real_path(&local_file)?;
    let old_text = read_utf8(&local_path)?;
    let user_text = without_block(&old_text).unwrap_or(old_text.clone());
    let entry = extends_entry(repo);
    let is_extended_by_user = user_text.contains(&entry);
    if !is_extended_by_user && !can_add_extends_line(&local_file, &user_text) {
        let message = format!("git env cannot add an `extends` line to {local_file} safely");
        return Err(Error::new(Kind::Refused, message)
            .hint(HookHint::AddToExtends { file: local_file.to_string(), entry }));
    }

    let changed = write_our_settings(repo, directory, hooks)?;
    if is_extended_by_user {
        return Ok(changed);
    }
    let new_text = with_extends_block(&user_text, &entry);
    if new_text == old_text {
        return Ok(changed);
    }
    if old_text.is_empty() && repo.exposure(&local_file)? == GitExposure::Unignored {
        repo.exclude(&local_file)?;
    }
    fs::replace(&local_path, new_text.as_bytes(), 0o644)?;
    Ok(true)
}

/// A line can be added only to block-style YAML that has no `extends` key yet.
fn can_add_extends_line(file: &TreePath, text: &str) -> bool {
    let is_yaml = file.file_name().ends_with("ml") && !file.file_name().ends_with("toml");
    is_yaml && !text.lines().any(|line| line.starts_with("extends") || line.starts_with('{'))
}

/// `text` with our block at the top, but after YAML's `---` line if there is one.
fn with_extends_block(text: &str, entry: &str) -> String {
    let marker = ["---\n", "---\r\n"].into_iter().find(|marker| text.starts_with(marker));
    let (marker, body) = text.split_at(marker.map_or(0, str::len));
    let block = wrap_in_markers(&format!("extends: [{}]\n", yaml_string(entry)));
    [marker, &block, body].concat()
}

/// Writes a command for each of `hooks` that lefthook should run. Returns whether anything
/// changed.
fn write_our_settings(repo: &Repo, directory: &Path, hooks: &[WantedHook]) -> Result<bool> {
    let program = quoted_program_path()?;
    let project_settings = read_project_settings(repo)?;
    let path = our_settings_path(repo);
    let old_settings = read_lossy(&path)?;
    let mut settings = String::new();
    let mut changed = false;
    for wanted in hooks {
        let hook = wanted.name;
        changed |= remove_unused_shim(repo, directory, hook)?;
        // lefthook takes over each hook that its settings mention. Do not make it take over a hook
        // of Git LFS, or a hook for which the user has a script, which would stop running. It also
        // prints a summary for each hook that it runs, and the recording hooks must be silent.
        // One summary is enough for a commit.
        let is_better_as_script =
            is_lfs_hook(hook) || RECORD_HOOKS.contains(&hook) || hook == COMMIT_MSG;
        let may_take_over = !is_better_as_script || project_settings.contains(hook);
        let is_already_managed = is_lefthook_shim(&read_lossy(&directory.join(hook))?);
        if is_already_managed || may_take_over && !has_user_script(directory, hook)? {
            settings += &render_command(*wanted, &program);
        }
    }
    fs::write_private(&path, settings.as_bytes())?;
    Ok(changed || settings != old_settings)
}

/// The YAML that makes lefthook call git env for `hook`. `program` is quoted for the shell.
fn render_command(wanted: WantedHook, program: &str) -> String {
    let hook = wanted.name;
    // lefthook writes the hook's arguments into the command without quotes: `{0}` is all of them,
    // and `{1}` the first. Those of `pre-rebase` are branch names, which the shell must not read.
    let all_arguments = if hook == PRE_REBASE { "" } else { "{0}" };
    let mut script = format!("p={program}; [ -x \"$p\" ] || p=git-env");
    let mut first_argument = "{1}";
    if hook == COMMIT_MSG {
        // The path of the message may have spaces or quotes, which a here-document keeps.
        script.insert_str(0, "IFS= read -r file <<'END'\n{1}\nEND\n");
        first_argument = "\"$file\"";
    }
    for call in wanted.calls() {
        let arguments =
            call.arguments().replace("\"$1\"", first_argument).replace("\"$@\"", all_arguments);
        script += &match call {
            Call::Scan(_) => format!("; \"$p\" {arguments}"),
            _ => format!("; command -v \"$p\" >/dev/null && \"$p\" {arguments} || true"),
        };
    }
    let run = yaml_string(&script);
    let use_stdin = hook == PRE_PUSH;
    format!("{hook}:\n  commands:\n    git-env:\n      run: {run}\n      use_stdin: {use_stdin}\n")
}

/// Quotes `text` as a JSON string, which is also a valid YAML string.
fn yaml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Removes our block and our settings file. Returns whether the block was there.
pub fn uninstall(project: &Project) -> Result<bool> {
    let repo = project.repo();
    let Some(local_file) = find_settings_file(repo, LOCAL_STEM) else { return Ok(false) };
    let path = project.store.checked_real_path(&local_file)?;
    let Some(rest) = read_without_block(&path)? else { return Ok(false) };
    if rest.is_empty() {
        fs::remove(&path)?;
        repo.stop_excluding(&local_file)?;
    } else {
        fs::replace(&path, rest.as_bytes(), 0o644)?;
    }
    fs::remove(&our_settings_path(repo))?;
    Ok(true)
}
