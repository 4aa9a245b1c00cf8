//! `git env apply`

use crate::change;
use crate::cli::complete::offer;
use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env apply --dry-run")]
pub struct Args {
    /// Only the changes to these keys
    #[arg(value_name = "KEY")]
    #[arg(add = offer(Names::Staged))]
    keys: Vec<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let outcome = change::apply(workspace, &args.keys, &args.change.options(), ui)?;
    ui.report(&outcome)
}
