//! The steps that `snapshot restore` and `backup restore` share. On a terminal, both show a preview
//! and ask for confirmation.

use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::transaction::{Observer, Options, Outcome};

#[derive(clap::Args)]
pub struct RestoreFlags {
    #[command(flatten)]
    pub file: FileFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

impl RestoreFlags {
    /// Restores the snapshot or backup `id`. Without an id, `restore` chooses the default one.
    pub fn run(
        self,
        ui: &mut Ui,
        project: &Project,
        selection: &Selection,
        mut id: Option<String>,
        restore: impl Fn(
            &Project,
            &Selection,
            Option<&str>,
            Option<&TreePath>,
            &Options,
            &mut dyn Observer,
        ) -> Result<Outcome>,
    ) -> Result<Exit> {
        let file = self.file.path(project)?;
        let options = self.change.options();
        if ui.can_ask() && !options.dry_run {
            let preview =
                restore(project, selection, id.as_deref(), file.as_ref(), &options.preview(), ui)?;
            // Restore exactly what the preview showed, even if a newer copy is made meanwhile.
            id = preview.restored;
            let question = format!("Restore {}?", id.as_deref().unwrap_or_default());
            if !preview.changes.is_empty() && !ui.ask_default_no(&question) {
                return Err(Error::new(Kind::Refused, "nothing was restored"));
            }
        }
        let outcome = restore(project, selection, id.as_deref(), file.as_ref(), &options, ui)?;
        ui.report(&outcome)
    }
}
