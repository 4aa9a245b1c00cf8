//! `git env backup`: lists, restores and purges backups.

use super::restore::RestoreFlags;
use crate::cli::complete::complete_names;
use crate::cli::flags::FileFlag;
use crate::cli::render;
use crate::cli::style::{PLAIN, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{self, pluralize};
use crate::error::{Error, Kind, Result};
use crate::history::{self, PurgeOutcome};
use crate::project::{Project, Selection};
use crate::query::{self, Backups, CompletionKind};
use crate::store::Backup;

/// Restore unencrypted file copies, kept outside the repository
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env backup restore .env")]
pub enum Command {
    /// List this work tree's backups, newest first
    #[command(after_help = "Example:\n  git env backup list -f .env")]
    List {
        #[command(flatten)]
        file: FileFlag,
        /// Also list the backups of other work trees, including deleted work trees
        #[arg(long)]
        all: bool,
    },
    /// Restore a file from a backup
    #[command(after_help = "Example:\n  git env backup restore .env")]
    Restore {
        /// A backup's id, or the start of its id; or a file name, to restore the newest backup that
        /// differs from that file
        backup: Option<String>,
        #[command(flatten)]
        flags: RestoreFlags,
    },
    /// Permanently remove a variable's old values from all backups, snapshots and change records
    #[command(after_help = "Example:\n  git env backup purge STRIPE_KEY")]
    Purge {
        /// The name of the variable
        #[arg(add = complete_names(CompletionKind::Keys))]
        key: String,
        /// Count the old values, without removing anything
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::List { file, all } => {
            ui.report(&query::backups(project, file.path(project)?.as_ref(), all)?)
        }
        Command::Restore { backup, flags } => {
            flags.run(ui, project, selection, backup, history::restore_backup)
        }
        Command::Purge { key, dry_run } => {
            if !dry_run && !ui.assumes_yes() {
                confirm_purge(ui, project, selection, &key)?;
            }
            let purged = history::purge(project, selection, &key, dry_run, ui)?;
            ui.report(&purged)
        }
    }
}

/// Fails unless the user agrees to the purge, or there is nothing to remove.
fn confirm_purge(ui: &mut Ui, project: &Project, selection: &Selection, key: &str) -> Result<()> {
    let preview = history::purge(project, selection, key, true, ui)?;
    if preview.values == 0 {
        return Ok(());
    }
    let summary = purge_summary(&preview);
    if ui.can_ask() && ui.ask_default_no(&format!("Permanently remove {summary}?")) {
        return Ok(());
    }
    Err(Error::new(Kind::Refused, "a purge cannot be undone, and was not confirmed")
        .hint_text(format!("use `--yes` to remove {summary}")))
}

fn purge_summary(purged: &PurgeOutcome) -> String {
    format!(
        "{} of {} from {}, {} and {}",
        pluralize(purged.values, "old value"),
        purged.variable,
        pluralize(purged.backups, "backup"),
        pluralize(purged.snapshots, "snapshot"),
        pluralize(purged.records, "change record"),
    )
}

impl Render for Backups {
    fn render(&self, ui: &mut Ui) {
        let row = |backup: &Backup| {
            [backup.id.clone(), display::local_time(backup.timestamp), backup.file.to_string()]
        };
        render::table(ui, "", [YELLOW, PLAIN, PLAIN], self.backups.iter().map(row));
    }
}

impl Render for PurgeOutcome {
    fn render(&self, ui: &mut Ui) {
        ui.say(format!(
            "{} {}",
            if self.dry_run { "would remove" } else { "removed" },
            purge_summary(self)
        ));
    }
}
