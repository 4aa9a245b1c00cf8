//! `git env undo`: reverts the last applied change, or one entry of the log.

use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::history;
use crate::project::{Project, Selection};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env undo 20260131-101500-5e0c9a1f\n  git env undo --correlation-id load-test"
)]
pub struct Args {
    /// The id of the log entry to revert, which may be a manual edit (default: the last applied
    /// change)
    entry: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let outcome =
        history::undo(project, selection, args.entry.as_deref(), &args.change.options(), ui)?;
    ui.report(&outcome)
}
