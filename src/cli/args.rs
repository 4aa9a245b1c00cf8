//! The top of the command line: the choice of a command, and the options that all commands accept.

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches};

use super::commands::Command;
use super::complete::complete_names;
use super::help;
use crate::project::parse_correlation_id;
use crate::query::CompletionKind;

/// Git's workflow for a project's config files
///
/// Stage a change, review a diff that hides secrets, and apply it. git env restarts the affected
/// services, and rolls the change back if one of them fails.
#[derive(clap::Parser)]
#[command(name = "git-env", bin_name = "git env", version, max_term_width = 100)]
#[command(after_help = "\
Run `git env COMMAND -h` for the options of a command, and an example.

Exit status:
  0  success
  1  the answer is no: for example, a check failed or a change was refused
  2  an error stopped the command")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: GlobalFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = help::GLOBAL_OPTIONS_HEADING)]
pub struct GlobalFlags {
    /// Use this environment instead of the current one (give it twice to `diff` to compare two)
    #[arg(short, long = "env", value_name = "NAME", global = true)]
    #[arg(add = complete_names(CompletionKind::Environments))]
    pub environments: Vec<String>,
    /// Print the result or the error as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show secret values (this is recorded in the audit log)
    #[arg(long, global = true)]
    pub reveal: bool,
    /// Tag changes with this id; `log`, `undo` and `replay` select the changes that have it
    #[arg(long, value_name = "ID", global = true, value_parser = parse_correlation_id)]
    pub correlation_id: Option<String>,
    /// Answer yes to every question
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// When to use colors
    #[arg(long, value_name = "WHEN", global = true, default_value = "auto")]
    pub color: clap::ColorChoice,
}

/// All commands and flags. Parsing, help, completion and the man pages share this definition.
pub fn definition() -> clap::Command {
    help::with_grouped_commands(Cli::command())
}

/// Parses `arguments`, which start with the name of the program.
pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&definition().try_get_matches_from(arguments)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_visible_command_is_in_exactly_one_help_group() {
        let definition = definition();
        let visible = definition.get_subcommands().filter(|command| !command.is_hide_set());
        let declared: Vec<_> = visible.map(clap::Command::get_name).collect();
        let grouped = help::COMMAND_GROUPS.iter().flat_map(|group| group.commands).copied();
        // The man page lists commands in the order of their declaration, so the order matters too.
        assert_eq!(grouped.collect::<Vec<_>>(), declared);
    }

    #[test]
    fn the_top_level_help_fits_80_columns() {
        let help = definition().term_width(80).render_help().to_string();
        assert!(help.contains("\n  apply  "), "{help}");
        for line in help.lines() {
            assert!(line.len() <= 80, "{line}");
        }
    }

    #[test]
    fn restore_has_the_same_arguments_as_snapshot_restore() {
        let mut definition = definition();
        definition.build();
        let arguments = |parent: &clap::Command| {
            let restore = parent.find_subcommand("restore").unwrap();
            restore.get_arguments().map(ToString::to_string).collect::<Vec<_>>()
        };
        let snapshot = definition.find_subcommand("snapshot").unwrap();
        assert_eq!(arguments(&definition), arguments(snapshot));
    }
}
