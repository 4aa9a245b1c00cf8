//! `git env use`

use crate::change;
use crate::cli::complete::offer;
use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env use staging")]
pub struct Args {
    #[arg(value_name = "ENV")]
    #[arg(add = offer(Names::Environments))]
    name: String,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let outcome = change::use_environment(workspace, &args.name, &args.change.options(), ui)?;
    ui.report(&outcome)
}
