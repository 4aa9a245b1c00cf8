//! `git env show`: prints a config file with its secrets redacted.

use std::path::PathBuf;

use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, FileContents};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env show config/app.yaml")]
pub struct Args {
    /// The config file to print
    file: PathBuf,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    ui.report(&query::show(project, selection, &project.to_tree_path(&args.file)?)?)
}

impl Render for FileContents {
    fn render(&self, ui: &mut Ui) {
        ui.file(&self.content);
    }
}
