//! `git env use`

use crate::change::{self, Environments};
use crate::cli::complete::offer;
use crate::cli::flags::ChangeFlags;
use crate::cli::render::Render;
use crate::cli::ui::{Exit, GREEN, PLAIN, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env use staging")]
pub struct Args {
    /// With none, list the environments
    #[arg(value_name = "ENV")]
    #[arg(add = offer(Names::Environments))]
    name: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let Some(name) = args.name else { return ui.report(&change::environments(workspace)?) };
    let outcome = change::use_environment(workspace, &name, &args.change.options(), ui)?;
    ui.report(&outcome)
}

impl Render for Environments {
    fn render(&self, ui: &mut Ui) {
        for name in &self.environments {
            if *name == self.environment {
                ui.spans(&[(PLAIN, "* "), (GREEN, name)]);
            } else {
                ui.spans(&[(PLAIN, "  "), (PLAIN, name)]);
            }
        }
    }
}
