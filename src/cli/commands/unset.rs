//! `git env unset`: stages the removal of variables.

use super::set::EditFlags;
use crate::cli::complete::complete_names;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::format::EditOp;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env unset OLD_FLAG --everywhere --apply")]
pub struct Args {
    /// The variables to remove (in JSON, YAML or TOML, a path such as servers[0].host; in INI, section.name)
    #[arg(value_name = "KEY", required = true)]
    #[arg(add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
    #[command(flatten)]
    edit: EditFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let edits = args.keys.into_iter().map(|key| (key, EditOp::Unset)).collect();
    args.edit.run(ui, project, selection, edits)
}
