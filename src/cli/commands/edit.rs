//! `git env edit`: edits a copy of a file in git's editor, and stages the result.

use std::path::PathBuf;

use crate::cli::flags::{ServiceFlag, StageFlags};
use crate::cli::ui::{Exit, Ui};
use crate::edit::Draft;
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection};
use crate::store::Status;
use crate::transaction::Outcome;

#[derive(clap::Args)]
#[command(
    after_help = "Secrets are shown as ***redacted***. If you leave that text in place, the secret \
    keeps its value.\n\nExample:\n  git env edit config/app.yaml --restart"
)]
pub struct Args {
    /// The file to edit (default: the dotenv file where `set` would add a new variable)
    file: Option<PathBuf>,
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let file = args.file.as_deref().map(|file| project.to_tree_path(file)).transpose()?;
    let draft = Draft::open(project, selection, file)?;
    let outcome = edit_until_valid(ui, project, selection, &draft, &args.stage);
    let is_accepted = |outcome: &Outcome| !outcome.dry_run && outcome.status != Status::RolledBack;
    if draft.is_unchanged() || outcome.as_ref().is_ok_and(is_accepted) {
        draft.discard(project)?;
    } else {
        let file = args.file.unwrap_or(draft.file.to_path(&project.repo().root));
        project.notes.hint(draft.saved_hint(&file));
    }
    ui.report(&outcome?)
}

/// Opens the editor, and on a terminal offers to open it again until the text is accepted.
fn edit_until_valid(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    draft: &Draft,
    flags: &StageFlags,
) -> Result<Outcome> {
    let is_fixable =
        |error: &Error| matches!(error.kind, Kind::Syntax | Kind::Refused | Kind::TooLarge);
    let timing = flags.timing(ui, project, &[])?;
    loop {
        draft.run_editor(project)?;
        match draft.propose(project, selection, timing, &flags.change.options(), ui) {
            Err(error) if is_fixable(&error) && ui.can_ask() => {
                ui.error(&error);
                if !ui.ask_default_yes("Open the editor again?") {
                    return Err(Error::new(error.kind, "nothing was staged"));
                }
            }
            outcome => return outcome,
        }
    }
}
