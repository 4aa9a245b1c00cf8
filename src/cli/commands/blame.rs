//! `git env blame`: shows when and how each variable last changed.

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, PackageFlag};
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::local_time;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, Blame, BlamedVariable, CompletionKind};
use crate::wording::Wording;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env blame 'DB_*'")]
pub struct Args {
    /// Show only names that contain this text, or that match it if it has a * wildcard
    #[arg(add = complete_names(CompletionKind::Keys))]
    pattern: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: PackageFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let file = args.file.path(project)?;
    let blame = query::blame(project, selection, args.pattern.as_deref(), file.as_ref())?;
    let exit = ui.report(&blame)?;
    if blame.variables.is_empty() {
        ui.explain_empty_result(match args.pattern {
            Some(_) => "no name matches the pattern; to name a file, use `-f FILE`",
            None => "no variable is set",
        });
    }
    Ok(exit)
}

impl Render for Blame {
    fn render(&self, ui: &mut Ui) {
        render::table(ui, "", [BOLD, PLAIN, YELLOW, PLAIN, DIM], self.variables.iter().map(row));
    }
}

fn row(variable: &BlamedVariable) -> [String; 5] {
    let change = &variable.last_change;
    [
        variable.name.clone(),
        variable.file.as_ref().map_or("temporary".into(), ToString::to_string),
        change.timestamp.map(local_time).unwrap_or_default(),
        change.text(),
        change.entry.clone().unwrap_or_default(),
    ]
}
