//! `git env write`

use std::path::PathBuf;

use crate::change;
use crate::cli::flags::StageFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git env show app.yaml | sed s/debug/info/ | git env write app.yaml --apply"
)]
pub struct Args {
    file: PathBuf,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let (file, content) = (workspace.path(&args.file)?, ui.read_content()?);
    let timing = args.stage.timing(ui, workspace, &[])?;
    let outcome =
        change::write(workspace, &file, &content, timing, &args.stage.change.options(), ui)?;
    ui.report(&outcome)
}
