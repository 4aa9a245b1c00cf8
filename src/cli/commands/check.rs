//! `git env check`

use std::collections::HashSet;

use crate::check::{self, Checked, Problem, Severity};
use crate::cli::flags::ServiceFlag;
use crate::cli::render::Render;
use crate::cli::ui::{BOLD, Exit, PLAIN, RED, Ui, YELLOW};
use crate::error::{Error, Kind, Result};
use crate::notes::{counted, listed};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env check -e production --strict")]
pub struct Args {
    /// Also name keys that the code uses and nothing sets, and the reverse
    #[arg(long)]
    code: bool,
    /// Exit 1 for warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.service.aim(workspace)?;
    ui.report(&check::check(workspace, args.code, args.strict)?)
}

/// For a command that these errors stop. In text each gets a line, and in JSON they are the message.
pub fn refusal(ui: &mut Ui, problems: &[Problem]) -> Error {
    let lines: Vec<_> =
        problems.iter().map(|problem| format!("{}{}", problem.place(), problem.message)).collect();
    if ui.is_json() {
        return Error::new(Kind::Invalid, lines.join("; "));
    }
    for (problem, message) in problems.iter().zip(lines) {
        ui.error(&Error { kind: Kind::Invalid, message, hint: problem.hint.clone() });
    }
    Error::new(Kind::Invalid, "the check failed, so the command was not run")
}

impl Render for Checked {
    fn render(&self, ui: &mut Ui) {
        for problem in &self.problems {
            let label = if problem.severity == Severity::Error {
                (RED.bold(), "error")
            } else {
                (YELLOW.bold(), "warning")
            };
            ui.spans(&[(BOLD, &problem.place()), label, (PLAIN, ": "), (PLAIN, &problem.message)]);
        }
        let files = if self.files.is_empty() { "no files yet".into() } else { listed(&self.files) };
        ui.say(match self.problems.len() {
            0 => format!("no problems in {} ({files})", self.environment),
            _ => format!(
                "{} and {} in {} ({files})",
                counted(self.errors, "error"),
                counted(self.warnings, "warning"),
                self.environment
            ),
        });
        let mut said = HashSet::new();
        let hints = self.problems.iter().filter_map(|problem| problem.hint.as_ref());
        hints.filter(|hint| said.insert(*hint)).take(12).for_each(|hint| ui.hint(hint));
    }

    fn exit(&self) -> Exit {
        if self.ok { Exit::Done } else { Exit::No }
    }
}
