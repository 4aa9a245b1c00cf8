//! `git env list`

use crate::cli::complete::offer;
use crate::cli::flags::{FileFlag, ServiceFlag};
use crate::cli::render::{self, Render};
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::query::{self, Listing};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env list 'DB_*'")]
pub struct Args {
    /// Part of a name, or a whole one in which * stands for any text
    #[arg(add = offer(Names::Keys))]
    pattern: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.service.aim(workspace)?;
    ui.report(&query::list(
        workspace,
        args.pattern.as_deref(),
        args.file.path(workspace)?.as_ref(),
    )?)
}

impl Render for Listing {
    fn render(&self, ui: &mut Ui) {
        render::variables(ui, "", &self.variables);
    }
}
