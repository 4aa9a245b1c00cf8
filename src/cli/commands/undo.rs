//! `git env undo`: reverts the last applied change.

use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::history;
use crate::project::{Project, Selection};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env undo --correlation-id load-test")]
pub struct Args {
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let outcome = history::undo(project, selection, &args.change.options(), ui)?;
    ui.report(&outcome)
}
