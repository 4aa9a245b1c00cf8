//! `git env diff`: compares staged changes, snapshots or environments.

use crate::cli::complete::complete_names;
use crate::cli::flags::FileFlag;
use crate::cli::suggest::hint_file_instead_of_snapshot;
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
    /// Show the staged changes (the default)
    #[arg(long, visible_alias = "cached", conflicts_with = "from")]
    staged: bool,
    #[command(flatten)]
    file: FileFlag,
    // Set when the global flag `-e` is given twice.
    #[arg(skip)]
    environments: Option<EnvironmentPair>,
}

struct EnvironmentPair {
    first: String,
    second: String,
}

impl Args {
    /// Makes the command compare two environments.
    pub fn set_environments(&mut self, first: String, second: String) {
        self.environments = Some(EnvironmentPair { first, second });
    }
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let file = args.file.path(project)?;
    if let Some(EnvironmentPair { first, second }) = &args.environments {
        if args.staged {
            let message = "--staged cannot be used when comparing two environments";
            return Err(Error::new(Kind::Usage, message));
        }
        if args.from.is_some() || file.is_some() {
            let message = "a snapshot or --file cannot be used when comparing two environments";
            return Err(Error::new(Kind::Usage, message));
        }
        return ui.report(&hub::compare_environments(project, selection, [first, second])?);
    }
    let Args { from, to, .. } = args;
    let result = query::diff(project, selection, from.as_deref(), to.as_deref(), file.as_ref());
    let comparison = result.map_err(|error| {
        hint_file_instead_of_snapshot(project, error, from.iter().chain(&to), "compare")
    })?;
    let exit = ui.report(&comparison)?;
    if from.is_none() && comparison.diff.lines.is_empty() {
        let for_file = file.map(|file| format!(" for {file}")).unwrap_or_default();
        ui.explain_empty_result(format!(
            "nothing is staged{for_file}; `git env diff SNAPSHOT` shows manual edits"
        ));
    }
    Ok(exit)
}

impl Render for Comparison {
    fn render(&self, ui: &mut Ui) {
        ui.diff(&self.diff);
    }
}
