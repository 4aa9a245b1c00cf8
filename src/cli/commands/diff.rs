//! `git env diff`: shows staged changes and manual edits, or compares snapshots, git revisions,
//! times or environments.

use jiff::Timestamp;

use crate::cli::complete::complete_names;
use crate::cli::flags::FileFlag;
use crate::cli::render_conflicts;
use crate::cli::style::YELLOW;
use crate::cli::suggest::hint_file_instead_of_snapshot;
use crate::cli::time::parse_start_time;
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::Earlier;
use crate::hub;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, DiffEnd, DiffRange, PendingChanges, RevisionDiff};
use crate::transaction::Comparison;

#[derive(clap::Args)]
#[command(after_help = "Examples:\
\n  git env diff before-upgrade\
\n  git env diff main...feature\
\n  git env diff --since yesterday\
\n  git env diff -e staging -e production")]
pub struct Args {
    /// Compare the files with this snapshot, git revision or time; A..B and A...B work as in git
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    from: Option<String>,
    /// Compare FROM with this snapshot, git revision or time instead of the current files
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    to: Option<String>,
    /// Show only the staged changes, and no manual edits
    #[arg(long, visible_alias = "cached", conflicts_with = "from")]
    staged: bool,
    /// Compare the files with the config of this time, such as yesterday, monday or "2 days ago"
    #[arg(long, value_name = "WHEN", value_parser = parse_start_time)]
    #[arg(conflicts_with_all = ["from", "staged"])]
    since: Option<Timestamp>,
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
        if args.staged || args.since.is_some() {
            let message = "--staged and --since cannot be used when comparing two environments";
            return Err(Error::new(Kind::Usage, message));
        }
        if args.from.is_some() || file.is_some() {
            let message = "a snapshot or --file cannot be used when comparing two environments";
            return Err(Error::new(Kind::Usage, message));
        }
        return ui.report(&hub::compare_environments(project, selection, [first, second])?);
    }
    let Args { from, to, staged, since, .. } = args;
    let for_file = file.as_ref().map(|file| format!(" for {file}")).unwrap_or_default();
    let since = since.map(Earlier::Time);
    let range = match (&from, &since) {
        (Some(from), _) => return compare(ui, project, selection, from, to, file.as_ref()),
        (None, Some(from)) => DiffRange::Earlier { from, to: None },
        (None, None) if staged => DiffRange::Staged,
        (None, None) => {
            let pending = query::pending_changes(project, selection, file.as_ref())?;
            let exit = ui.report(&pending)?;
            if pending.staged.changes.is_empty()
                && pending.hand_edits.is_empty()
                && pending.conflicts.is_empty()
            {
                ui.explain_empty_result(format!("nothing is staged or edited manually{for_file}"));
            }
            return Ok(exit);
        }
    };
    let comparison = query::diff(project, selection, range, file.as_ref())?;
    let exit = ui.report(&comparison)?;
    if staged && comparison.changes.is_empty() {
        ui.explain_empty_result(format!("nothing is staged{for_file}"));
    }
    Ok(exit)
}

/// Compares the snapshots, revisions or times that the arguments name.
fn compare(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    from: &String,
    to: Option<String>,
    file: Option<&TreePath>,
) -> Result<Exit> {
    let ends = query::diff_ends(project, from, to.as_deref(), |word| parse_start_time(word).ok())
        .map_err(|error| {
        let may_be_file =
            |word: &&String| !matches!(project.repo().resolve_commit(word), Ok(Some(_)));
        let words = [from].into_iter().chain(&to).filter(may_be_file);
        hint_file_instead_of_snapshot(project, error, words, "compare")
    })?;
    let range = match &ends {
        [DiffEnd::Earlier(from), DiffEnd::Earlier(to)] => DiffRange::Earlier { from, to: Some(to) },
        [DiffEnd::Earlier(from), DiffEnd::CurrentFiles] => DiffRange::Earlier { from, to: None },
        _ => return ui.report(&query::diff_revisions(project, selection, &ends, file)?),
    };
    ui.report(&query::diff(project, selection, range, file)?)
}

impl Render for RevisionDiff {
    fn render(&self, ui: &mut Ui) {
        ui.diff(&self.diff);
    }
}

impl Render for PendingChanges {
    fn render(&self, ui: &mut Ui) {
        self.conflicts.iter().for_each(|conflict| render_conflicts::diff(ui, conflict));
        if !self.hand_edits.is_empty() {
            ui.line(YELLOW, "# Edited manually");
            ui.diff(&self.hand_edit_diff);
            if !self.staged.changes.is_empty() {
                ui.line(YELLOW, "# Staged");
            }
        }
        self.staged.render(ui);
    }
}

impl Render for Comparison {
    fn render(&self, ui: &mut Ui) {
        ui.diff(&self.diff);
    }
}
