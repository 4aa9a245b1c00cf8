//! `git env get`

use crate::cli::complete::offer;
use crate::cli::flags::{FileFlag, ServiceFlag};
use crate::cli::render::Render;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::query::{self, Variable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  curl \"$(git env get API_URL)/health\"")]
pub struct Args {
    #[arg(add = offer(Names::Keys))]
    key: String,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.service.aim(workspace)?;
    ui.report(&query::get(workspace, &args.key, args.file.path(workspace)?.as_ref())?)
}

impl Render for Variable {
    fn render(&self, ui: &mut Ui) {
        self.value.iter().for_each(|value| ui.value(value));
    }
}
