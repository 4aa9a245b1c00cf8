//! `git env diff`

use crate::change::Comparison;
use crate::cli::complete::offer;
use crate::cli::flags::FileFlag;
use crate::cli::render::{self, Render};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::hub;
use crate::query;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env diff before-upgrade\n  git env diff -e staging -e production"
)]
pub struct Args {
    /// A snapshot: its id, the start of its id, or its name
    #[arg(add = offer(Names::Snapshots))]
    from: Option<String>,
    /// Another snapshot, in place of the files
    #[arg(add = offer(Names::Snapshots))]
    to: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[arg(skip)]
    pub environments: Option<[String; 2]>,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let file = args.file.path(workspace)?;
    if let Some([a, b]) = &args.environments {
        if args.from.is_some() || file.is_some() {
            return Err(Error::new(
                Kind::Usage,
                "two environments are compared whole, and as they are now",
            ));
        }
        return ui.report(&hub::compare_environments(workspace, [a, b])?);
    }
    ui.report(&query::diff(workspace, args.from.as_deref(), args.to.as_deref(), file.as_ref())?)
}

impl Render for Comparison {
    fn render(&self, ui: &mut Ui) {
        render::diff(ui, &self.diff);
    }
}
