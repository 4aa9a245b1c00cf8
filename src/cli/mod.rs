//! The command line: parses arguments, calls one operation, and renders what it returns.

mod commands;
mod complete;
mod flags;
mod questions;
mod render;
mod sarif;
mod ui;
mod usage;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser};
use commands::Command;
use ui::{Exit, Ui};

use crate::error::{Error, Kind, Result};
use crate::notes::Notes;
use crate::query::Names;
use crate::workspace::{Caller, correlation_id};
use complete::offer;

/// Git's workflow for a project's config: stage a change, see a redacted diff, apply it, and
/// restart what it affects, with a rollback if that fails.
#[derive(Parser)]
#[command(name = "git-env", bin_name = "git env", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 done, 1 the answer is no, 2 it could not do the job.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// Use this environment instead of the current one; `diff` takes two
    #[arg(short, long = "env", value_name = "NAME", global = true)]
    #[arg(add = offer(Names::Environments))]
    environments: Vec<String>,
    /// Print one JSON object, for errors too
    #[arg(long, global = true)]
    json: bool,
    /// Show secrets, and record that in the audit log
    #[arg(long, global = true)]
    reveal: bool,
    /// Tag changes with this id; for `log`, `undo` and `replay`, choose those that have it
    #[arg(long, value_name = "ID", global = true, value_parser = correlation_id)]
    correlation_id: Option<String>,
    /// Answer yes to every question
    #[arg(short, long, global = true)]
    yes: bool,
    /// When to use colours
    #[arg(long, value_name = "WHEN", global = true, default_value = "auto")]
    color: clap::ColorChoice,
}

/// Parses with the named command alone, which spares copying the global flags into all the others.
/// Help and errors are left to the whole definition.
fn parse_named() -> Option<Cli> {
    let named = Cli::command().find_subcommand(std::env::args_os().nth(1)?)?.clone();
    let alone = Global::augment_args(clap::Command::default().name("git-env")).subcommand(named);
    Cli::from_arg_matches_mut(&mut alone.try_get_matches().ok()?).ok()
}

pub fn main() -> ExitCode {
    let notes = Notes::default();
    let exit = match parse_named().map_or_else(Cli::try_parse, Ok) {
        Ok(cli) => {
            let json = cli.global.json || cli.command.as_ref().is_some_and(Command::wants_json);
            let mut ui = Ui::new(notes.clone(), json, cli.global.yes, cli.global.color);
            let exit = run(&mut ui, cli, notes).unwrap_or_else(|error| ui.fail(&error));
            ui.finish(exit)
        }
        Err(error) => usage::report(error, notes),
    };
    ExitCode::from(exit.code())
}

fn run(ui: &mut Ui, Cli { command, global }: Cli, notes: Notes) -> Result<Exit> {
    let mut command = command.unwrap_or_default();
    let environment = match (&mut command, &global.environments[..]) {
        (_, named @ ([] | [_])) => named.first().cloned(),
        (Command::Diff(args), [a, b]) => {
            args.environments = Some([a.clone(), b.clone()]);
            None
        }
        _ => return Err(Error::new(Kind::Usage, "-e is given once, or to `diff` twice")),
    };
    let caller = Caller {
        correlation_id: global.correlation_id,
        reveal: global.reveal,
        ..Caller::user().in_environment(environment)
    };
    command.start(ui, caller, notes)
}
