//! Suggests what to type instead of an unknown command, an unknown flag or a misplaced file name.

use std::path::Path;

use crate::error::{Error, Kind, closest_match};
use crate::format::FileFormat;
use crate::project::Project;
use crate::shell::shell_word;

/// A longer number in `log -NUMBER` may be a secret, and is not printed.
const MAX_COUNT_DIGITS: usize = 3;

/// Commands and flags that discard the user's work or history. They are never suggested for a
/// typo, because people run a suggestion without reading its help first.
const DESTRUCTIVE: &[&str] = &["reset", "delete", "prune", "purge", "remove"];

pub fn is_safe_to_suggest(name: &str) -> bool {
    !DESTRUCTIVE.contains(&name.trim_start_matches('-'))
}

/// The hint for a word that people type out of habit from git or from a service manager.
pub fn hint_for_habit(word: &str) -> Option<&'static str> {
    Some(match word {
        "commit" => "use `git env apply` to write the staged changes to the files",
        "add" => "use `git env set KEY=VALUE` to stage a value, or `git env edit` to edit a file",
        "rm" | "remove" | "delete" => "use `git env unset KEY` to stage the removal of a variable",
        "checkout" => {
            "use `git env use NAME` to switch to another environment, or \
             `git env restore -f FILE` to restore a file"
        }
        "switch" => "use `git env use NAME` to switch to another environment",
        "branch" => "use `git env use` to list the environments",
        "stash" => "use `git env snapshot create` to save a copy of all config files",
        "revert" => "use `git env undo` to revert the last applied change",
        "redo" => "use `git env replay ID` to stage a change again; `git env log` shows the ids",
        "push" => {
            "to share values, run `git env encrypt --apply`, then commit and push the encrypted \
             file with git"
        }
        "pull" | "fetch" => {
            "use `git pull` to get your team's encrypted files, or `git env hub sync` to copy \
             values from the main work tree"
        }
        "merge" => {
            "use `git merge` to merge branches, or `git env hub sync --from MEMBER` to copy values \
             from another work tree"
        }
        "start" => "use `git env service start` to start services",
        "stop" => "use `git env service stop` to stop services",
        "restart" => "use `git env service restart` to restart services",
        _ => return None,
    })
}

/// The hint for a flag that git's command of the same name has. `command` is a name such as `log`.
pub fn hint_for_git_flag(command: &str, flag: &str) -> Option<String> {
    let hint = match (command, flag) {
        ("log", "-p" | "--patch") => {
            "`git env log` always shows the changed values; for a diff, use `git env diff SNAPSHOT`"
        }
        ("restore", "--staged" | "-S") => "use `git env reset` to discard staged changes",
        ("log", _) => return hint_for_log_count(flag),
        _ => return None,
    };
    Some(hint.to_owned())
}

/// The hint for `log -3`.
fn hint_for_log_count(flag: &str) -> Option<String> {
    let digits = flag.strip_prefix('-')?;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let count = if digits.len() <= MAX_COUNT_DIGITS { digits } else { "N" };
    Some(format!("use `-n {count}` to limit the number of entries"))
}

/// Whether `argument` has the name of a supported config file. The file does not have to exist.
pub fn is_config_file_name(project: &Project, argument: &str) -> bool {
    let file = project.to_tree_path(Path::new(argument));
    file.is_ok_and(|file| {
        FileFormat::of(&file).is_supported() && project.check_format(&file).is_ok()
    })
}

/// Changes the hint of `error` to `-f FILE` if a config file was given in place of a snapshot.
///
/// `verb` says what the command does with the file, such as "restore".
pub fn hint_file_instead_of_snapshot<'a>(
    project: &Project,
    error: Error,
    snapshot_arguments: impl IntoIterator<Item = &'a String>,
    verb: &str,
) -> Error {
    if error.kind != Kind::UnknownSnapshot {
        return error;
    }
    let Ok(snapshots) = project.store.snapshots() else { return error };
    match snapshot_arguments.into_iter().find(|argument| snapshots.find(argument).is_err()) {
        Some(unknown) if is_config_file_name(project, unknown) => {
            error.hint_text(format!("to {verb} this file, use `-f {}`", shell_word(unknown)))
        }
        _ => error,
    }
}

/// The subcommand of `parent` that `typed` most likely misspells or abbreviates.
pub fn similar_subcommand<'a>(parent: &'a clap::Command, typed: &str) -> Option<&'a str> {
    let visible = parent.get_subcommands().filter(|command| !command.is_hide_set());
    let names: Vec<_> = visible.map(clap::Command::get_name).collect();
    let abbreviated =
        names.iter().copied().find(|name| typed.len() >= 3 && name.starts_with(typed));
    abbreviated.or(closest_match(typed, names))
}
