//! `git env apply`: writes the staged changes to the files.

use crate::cli::complete::complete_names;
use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Ui};
use crate::edit;
use crate::error::Result;
use crate::hub;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;

#[derive(clap::Args)]
#[command(after_help = "If a service does not become ready, the change is rolled back.\n\n\
    Example:\n  git env apply --dry-run")]
pub struct Args {
    /// Apply only the changes to these keys (default: all staged changes)
    #[arg(value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Staged))]
    keys: Vec<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let options = &args.change.options();
    let outcome = edit::apply(project, selection, &args.keys, hub::follow_ports, options, ui)?;
    ui.report(&outcome)
}
