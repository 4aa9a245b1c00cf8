//! `git env write`: stages new content for a file from stdin.

use std::path::PathBuf;

use crate::cli::flags::StageFlags;
use crate::cli::stdin;
use crate::cli::ui::{Exit, Ui};
use crate::edit;
use crate::error::Result;
use crate::project::{Project, Selection};

#[derive(clap::Args)]
#[command(
    after_help = "Where the new content has ***redacted*** in place of a secret, the secret keeps \
    its value.\n\nExample:\
        \n  git env show app.yaml | sed s/debug/info/ | git env write app.yaml --apply"
)]
pub struct Args {
    /// The config file to replace
    file: PathBuf,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let file = project.to_tree_path(&args.file)?;
    let content = stdin::read_content()?;
    let timing = args.stage.timing(ui, project, &[])?;
    let outcome =
        edit::write(project, selection, &file, &content, timing, &args.stage.change.options(), ui)?;
    ui.report(&outcome)
}
