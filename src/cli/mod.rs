//! The command line: parses arguments, calls one operation, and prints its result.

mod args;
mod commands;
mod complete;
mod flags;
mod help;
mod man;
mod pager;
mod panic;
mod pull_notice;
mod questions;
mod render;
mod render_conflicts;
mod revert_command;
mod sarif;
mod stdin;
mod style;
mod suggest;
mod time;
mod ui;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;

use args::Cli;
use commands::Command;
use ui::{Exit, Ui};

use crate::diagnostic::Notes;
use crate::error::{Error, Kind, Result};
use crate::project::Caller;

pub fn main() -> ExitCode {
    panic::install_hook();
    crate::process::remove_shell_copies();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == crate::process::SUPERVISOR_ARGUMENT) {
        let supervised = crate::service::supervise(std::io::stdout());
        return ExitCode::from(if supervised.is_ok() { 0 } else { 2 });
    }
    if let [_, first, directory] = &arguments[..]
        && first == crate::process::DIRECTORY_GUARD_ARGUMENT
    {
        crate::process::guard_directory(directory.as_ref());
        return ExitCode::SUCCESS;
    }
    let exit = match args::parse(&arguments) {
        Ok(cli) => run_and_report(cli),
        Err(error) => usage::report(&error, &arguments),
    };
    ExitCode::from(exit.code())
}

fn run_and_report(cli: Cli) -> Exit {
    let notes = Notes::default();
    let json = cli.global.json || cli.command.as_ref().is_some_and(Command::wants_json);
    let mut ui = Ui::new(notes.clone(), json, cli.global.yes, cli.global.color);
    let exit = run(&mut ui, cli, notes).unwrap_or_else(|error| ui.fail(&error));
    ui.finish(exit)
}

fn run(ui: &mut Ui, Cli { command, global }: Cli, notes: Notes) -> Result<Exit> {
    let mut command = command.unwrap_or_default();
    let environment = match (&mut command, &global.environments[..]) {
        (_, []) => None,
        (_, [name]) => Some(name.clone()),
        (Command::Diff(args), [first, second]) => {
            args.set_environments(first.clone(), second.clone());
            None
        }
        _ => {
            return Err(Error::new(Kind::Usage, "-e was given too many times")
                .hint_text("give -e once; only `git env diff` accepts it twice"));
        }
    };
    let caller =
        Caller { correlation_id: global.correlation_id, reveal: global.reveal, ..Caller::user() };
    command.run(ui, caller, environment, notes, args::definition)
}
