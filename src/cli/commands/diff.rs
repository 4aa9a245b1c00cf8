//! `git env diff`

use crate::change::Comparison;
use crate::cli::flags::FileFlag;
use crate::cli::render::{self, Render};
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env diff before-upgrade")]
pub struct Args {
    /// A snapshot: its id, the start of its id, or its name
    from: Option<String>,
    /// Another snapshot, in place of the files
    to: Option<String>,
    #[command(flatten)]
    file: FileFlag,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let file = args.file.path(workspace)?;
    ui.report(&query::diff(workspace, args.from.as_deref(), args.to.as_deref(), file.as_ref())?)
}

impl Render for Comparison {
    fn render(&self, ui: &mut Ui) {
        render::diff(ui, &self.diff);
    }
}
