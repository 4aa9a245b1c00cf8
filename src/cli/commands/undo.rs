//! `git env undo`

use crate::change;
use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env undo --correlation-id load-test")]
pub struct Args {
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let outcome = change::undo(workspace, &args.change.options(), ui)?;
    ui.report(&outcome)
}
