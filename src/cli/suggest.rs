//! Suggests what to type instead of an unknown command or flag.

use crate::error::closest_match;

/// Commands and flags that discard the user's work or history. They are never suggested, because
/// people run a suggestion without reading its help first.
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
        "checkout" | "switch" => "use `git env use NAME` to switch to another environment",
        "branch" => "use `git env use` to list the environments",
        "stash" => "use `git env snapshot create` to save a copy of all config files",
        "revert" => "use `git env undo` to revert the last applied change",
        "blame" => "use `git env log KEY` to see who changed a variable",
        "start" => "use `git env service start` to start services",
        "stop" => "use `git env service stop` to stop services",
        "restart" => "use `git env service restart` to restart services",
        _ => return None,
    })
}

/// The subcommand of `parent` that `typed` most likely misspells or abbreviates.
pub fn similar_subcommand<'a>(parent: &'a clap::Command, typed: &str) -> Option<&'a str> {
    let visible = parent.get_subcommands().filter(|command| !command.is_hide_set());
    let names: Vec<_> = visible.map(clap::Command::get_name).collect();
    let abbreviated =
        names.iter().copied().find(|name| typed.len() >= 3 && name.starts_with(typed));
    abbreviated.or(closest_match(typed, names))
}
