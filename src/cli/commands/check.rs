//! `git env check`: reports problems in the config.

use std::collections::HashSet;

use crate::check::{self, CheckReport, Problem, Severity};
use crate::cli::flags::ServiceFlag;
use crate::cli::style::{BOLD, PLAIN, RED, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{comma_list, pluralize};
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection};
use crate::wording::Wording;

/// No more hints than this are printed after the list of problems.
const MAX_HINTS: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env check -e production --strict")]
pub struct Args {
    /// Also report variables that the source code uses but no file sets, and variables that are set
    /// but never used
    #[arg(long)]
    code: bool,
    /// Also exit with status 1 if there are only warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    ui.report(&check::check(project, selection, args.code, args.strict)?)
}

/// Builds the error for a command that cannot run because of `problems`. In text mode, each
/// problem is printed on its own line first. In JSON mode, the problems become the message.
pub fn failed_check_error(ui: &mut Ui, problems: &[Problem]) -> Error {
    let lines: Vec<_> = problems
        .iter()
        .map(|problem| format!("{}{}", problem.location_prefix(), problem.message))
        .collect();
    if ui.is_json() {
        return Error::new(Kind::Invalid, lines.join("; "));
    }
    for (problem, message) in problems.iter().zip(lines) {
        ui.error(&Error { kind: Kind::Invalid, message, hint: problem.hint.clone() });
    }
    Error::new(Kind::Invalid, "the check failed, so the command was not run")
}

/// Prints one problem to stdout, in the form that editors can jump to.
pub fn print_problem(ui: &mut Ui, problem: &Problem) {
    let label = if problem.severity == Severity::Error {
        (RED.bold(), "error")
    } else {
        (YELLOW.bold(), "warning")
    };
    ui.spans(&[
        (BOLD, &problem.location_prefix()),
        label,
        (PLAIN, ": "),
        (PLAIN, &problem.message),
    ]);
}

impl Render for CheckReport {
    fn render(&self, ui: &mut Ui) {
        self.problems.iter().for_each(|problem| print_problem(ui, problem));
        let files =
            if self.files.is_empty() { "no files yet".into() } else { comma_list(&self.files) };
        ui.say(match self.problems.len() {
            0 => format!("no problems in {} ({files})", self.environment),
            _ => format!(
                "{} and {} in {} ({files})",
                pluralize(self.errors, "error"),
                pluralize(self.warnings, "warning"),
                self.environment
            ),
        });
        let mut seen = HashSet::new();
        let hints = self.problems.iter().filter_map(|problem| Some(problem.hint.as_ref()?.text()));
        for hint in hints.filter(|hint| seen.insert(hint.clone())).take(MAX_HINTS) {
            ui.hint(hint);
        }
    }

    fn exit(&self) -> Exit {
        if self.ok { Exit::Done } else { Exit::No }
    }
}
