//! `git env replay`

use crate::change;
use crate::cli::complete::offer;
use crate::cli::flags::StageFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::hub;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env replay --correlation-id load-test --to feature\n  git env replay 20260131-101523..20260131-104402 --apply"
)]
pub struct Args {
    /// An entry's id from `git env log`, or its start; FIRST..LAST takes both, and those between
    #[arg(value_name = "ENTRIES")]
    range: Option<String>,
    /// Stage them in this member of the hub, and not here
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = offer(Names::Members))]
    to: Option<String>,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let other = args.to.as_ref().map(|name| hub::named(workspace, name)).transpose()?;
    let target = other.as_ref().unwrap_or(workspace);
    let (timing, options) = (args.stage.timing(ui, target, &[])?, args.stage.change.options());
    let outcome = change::replay([workspace, target], args.range.as_deref(), timing, &options, ui);
    if let Some(other) = &other {
        other.notes.take().notes.into_iter().for_each(|note| workspace.notes.note(note));
        workspace.notes.note(format!(
            "this is in {}, where `apply`, `reset` and `undo` act on it",
            other.repo().root.display()
        ));
    }
    ui.report(&outcome?)
}
