//! `git env show`

use std::path::PathBuf;

use crate::cli::render::Render;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::{self, FileView};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env show config/app.yaml")]
pub struct Args {
    file: PathBuf,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    ui.report(&query::show(workspace, &workspace.path(&args.file)?)?)
}

impl Render for FileView {
    fn render(&self, ui: &mut Ui) {
        ui.file(&self.content);
    }
}
