//! What `snapshot restore` and `backup restore` share: on a terminal, a preview and a question.

use crate::change::{Observer, Options, Outcome};
use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::workspace::Workspace;

type Restore =
    fn(&Workspace, Option<&str>, Option<&TreePath>, &Options, &mut dyn Observer) -> Result<Outcome>;

#[derive(clap::Args)]
pub struct RestoreFlags {
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

impl RestoreFlags {
    pub fn run(
        self,
        ui: &mut Ui,
        workspace: &Workspace,
        mut wanted: Option<String>,
        restore: Restore,
    ) -> Result<Exit> {
        let (file, options) = (self.file.path(workspace)?, self.change.options());
        if ui.asks() && !options.dry_run {
            let preview =
                restore(workspace, wanted.as_deref(), file.as_ref(), &options.preview(), ui)?;
            // What is restored is what was shown, even if a newer one is made meanwhile.
            wanted = preview.restored;
            let question = format!("Restore {}?", wanted.as_deref().unwrap_or_default());
            if !preview.changes.is_empty() && !ui.confirm(&question) {
                return Err(Error::new(Kind::Refused, "nothing was restored"));
            }
        }
        let outcome = restore(workspace, wanted.as_deref(), file.as_ref(), &options, ui)?;
        ui.report(&outcome)
    }
}
