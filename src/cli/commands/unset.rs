//! `git env unset`

use super::set::EditFlags;
use crate::cli::complete::offer;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::format::Setting;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env unset OLD_FLAG --everywhere --apply")]
pub struct Args {
    #[arg(value_name = "KEY", required = true)]
    #[arg(add = offer(Names::Keys))]
    keys: Vec<String>,
    #[command(flatten)]
    edit: EditFlags,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.edit.run(ui, workspace, args.keys.into_iter().map(|key| (key, Setting::Unset)).collect())
}
