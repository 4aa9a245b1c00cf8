//! `git env edit`

use std::path::PathBuf;

use crate::change::{Draft, Outcome};
use crate::cli::flags::{ServiceFlag, StageFlags};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::shell::shell_word;
use crate::store::Status;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env edit config/app.yaml --restart")]
pub struct Args {
    /// By default, the dotenv file that a new key would go to
    file: Option<PathBuf>,
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.service.aim(workspace)?;
    let file = args.file.as_deref().map(|file| workspace.path(file)).transpose()?;
    let draft = Draft::open(workspace, file)?;
    let outcome = until_valid(ui, workspace, &draft, &args.stage);
    let is_taken = |outcome: &Outcome| !outcome.dry_run && outcome.status != Status::RolledBack;
    if draft.is_untouched() || outcome.as_ref().is_ok_and(is_taken) {
        draft.discard(workspace)?;
    } else {
        let (file, place) =
            (args.file.unwrap_or(draft.file.under(&workspace.repo().root)), draft.place.display());
        workspace.notes.hint(format!(
            "your text is kept; mend it, then run `git env write {} < {}`",
            shell_word(file.display()),
            shell_word(place)
        ));
    }
    ui.report(&outcome?)
}

fn until_valid(
    ui: &mut Ui,
    workspace: &Workspace,
    draft: &Draft,
    flags: &StageFlags,
) -> Result<Outcome> {
    let can_be_mended =
        |error: &Error| matches!(error.kind, Kind::Syntax | Kind::Refused | Kind::TooLarge);
    let timing = flags.timing(ui, workspace, &[])?;
    loop {
        draft.run_editor(workspace)?;
        match draft.propose(workspace, timing, &flags.change.options(), ui) {
            Err(error) if can_be_mended(&error) && ui.asks() => {
                ui.error(&error);
                if !ui.offer("Open it again?") {
                    return Err(Error::new(error.kind, "nothing was staged"));
                }
            }
            outcome => return outcome,
        }
    }
}
