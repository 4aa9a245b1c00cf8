//! `git env check`: reports problems in the config.

use std::collections::HashSet;

use serde::Serialize;

use crate::check::{
    self, CheckOptions, CheckReport, Problem, ProblemGroup, Severity, group_problems,
};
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
    /// Print each problem on its own line, instead of grouping repeats
    #[arg(long)]
    all: bool,
    /// Also report variables that the source code uses but no file sets, and variables that are set
    /// but never used
    #[arg(long)]
    code: bool,
    /// Also fetch the values of references, past the cache, and check them against the [vars] rules
    #[arg(long, visible_alias = "refresh")]
    fetch: bool,
    /// Also exit with status 1 if there are only warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let options =
        CheckOptions { with_code: args.code, is_strict: args.strict, fetches: args.fetch };
    let report = check::check(project, selection, options)?;
    ui.report(&Output { report, lists_all: args.all })
}

#[derive(Serialize)]
#[serde(transparent)]
struct Output {
    report: CheckReport,
    #[serde(skip)]
    lists_all: bool,
}

/// Builds the error for a command that cannot run because of `problems`. In text mode, the
/// problems are printed first, in groups. In JSON mode, the problems become the message.
pub fn failed_check_error(ui: &mut Ui, problems: &[Problem]) -> Error {
    if ui.is_json() {
        let lines = problems.iter().map(|it| format!("{}{}", it.location_prefix(), it.message));
        return Error::new(Kind::Invalid, lines.collect::<Vec<_>>().join("; "));
    }
    for group in group_problems(problems) {
        let message = format!("{}{}", group.first.location_prefix(), group.message());
        ui.error(&Error { kind: Kind::Invalid, message, hint: group.first.hint.clone() });
    }
    Error::new(Kind::Invalid, "the check failed, so the command was not run")
}

/// Prints one problem to stdout, in the form that editors can jump to.
pub fn print_problem(ui: &mut Ui, problem: &Problem) {
    print_group(ui, &ProblemGroup::of_one(problem));
}

fn print_group(ui: &mut Ui, group: &ProblemGroup) {
    let problem = group.first;
    let label = if problem.severity == Severity::Error {
        (RED.bold(), "error")
    } else {
        (YELLOW.bold(), "warning")
    };
    ui.spans(&[
        (BOLD, &problem.location_prefix()),
        label,
        (PLAIN, ": "),
        (PLAIN, &group.message()),
    ]);
}

impl Render for Output {
    fn render(&self, ui: &mut Ui) {
        let CheckReport { problems, files, environment, errors, warnings, .. } = &self.report;
        let groups = if self.lists_all {
            problems.iter().map(ProblemGroup::of_one).collect()
        } else {
            group_problems(problems)
        };
        groups.iter().for_each(|group| print_group(ui, group));
        let unread = &self.report.unread_layers;
        let not_known =
            format!("the variables of {} are not known without `--fetch`", comma_list(unread));
        let files = match (files.is_empty(), unread.is_empty()) {
            (true, true) => "no files yet".into(),
            (true, false) => not_known,
            (false, true) => comma_list(files),
            (false, false) => format!("{}; {not_known}", comma_list(files)),
        };
        ui.say(match problems.len() {
            0 => format!("no problems in {environment} ({files})"),
            count => format!(
                "{} and {} in {environment} ({files}){}",
                pluralize(*errors, "error"),
                pluralize(*warnings, "warning"),
                if groups.len() < count { "; `--all` lists each one" } else { "" }
            ),
        });
        let mut seen = HashSet::new();
        let hints = groups.iter().filter_map(|group| Some(group.first.hint.as_ref()?.text()));
        for hint in hints.filter(|hint| seen.insert(hint.clone())).take(MAX_HINTS) {
            ui.hint(hint);
        }
    }

    fn exit(&self) -> Exit {
        if self.report.ok { Exit::Done } else { Exit::No }
    }
}
