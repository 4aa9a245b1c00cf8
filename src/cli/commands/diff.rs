//! `git env diff`: compares staged changes, snapshots or environments.

use crate::cli::complete::complete_names;
use crate::cli::flags::FileFlag;
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::{Error, Kind, Result};
use crate::hub;
use crate::project::{Project, Selection};
use crate::query;
use crate::query::CompletionKind;
use crate::transaction::Comparison;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env diff before-upgrade\n  git env diff -e staging -e production"
)]
pub struct Args {
    /// Compare the files with this snapshot: its name, its id, or the start of its id
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    from: Option<String>,
    /// Compare FROM with this snapshot instead of the current files
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    to: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    // Set when the global flag `-e` is given twice.
    #[arg(skip)]
    pub environments: Option<[String; 2]>,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let file = args.file.path(project)?;
    if let Some([first, second]) = &args.environments {
        if args.from.is_some() || file.is_some() {
            return Err(Error::new(
                Kind::Usage,
                "a snapshot or --file cannot be used when comparing two environments",
            ));
        }
        return ui.report(&hub::compare_environments(project, selection, [first, second])?);
    }
    ui.report(&query::diff(
        project,
        selection,
        args.from.as_deref(),
        args.to.as_deref(),
        file.as_ref(),
    )?)
}

impl Render for Comparison {
    fn render(&self, ui: &mut Ui) {
        ui.diff(&self.diff);
    }
}
