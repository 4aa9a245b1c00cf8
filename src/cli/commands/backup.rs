//! `git env backup`

use super::restore::RestoreFlags;
use crate::change::{self, Purged};
use crate::cli::complete::offer;
use crate::cli::flags::FileFlag;
use crate::cli::render::{self, Render};
use crate::cli::ui::{Exit, PLAIN, Ui, YELLOW};
use crate::error::{Error, Kind, Result};
use crate::notes::counted;
use crate::query::Names;
use crate::query::{self, Backups};
use crate::store::Backup;
use crate::workspace::Workspace;

/// Bring back plain copies of a file, which outlive the clone and need no key
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env backup restore .env")]
pub enum Command {
    /// List this work tree's backups, newest first
    #[command(after_help = "Example:\n  git env backup list -f .env")]
    List {
        #[command(flatten)]
        file: FileFlag,
        /// Those of other work trees too, also removed ones
        #[arg(long)]
        all: bool,
    },
    /// Bring back one version of a file
    #[command(after_help = "Example:\n  git env backup restore .env")]
    Restore {
        /// An id or its start; or a file, for its newest version that differs from it
        backup: Option<String>,
        #[command(flatten)]
        flags: RestoreFlags,
    },
    /// Remove a variable's old values from all backups, snapshots and records, for good
    #[command(after_help = "Example:\n  git env backup purge STRIPE_KEY")]
    Purge {
        #[arg(add = offer(Names::Keys))]
        key: String,
        /// Count what holds them, and remove nothing
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    match command {
        Command::List { file, all } => {
            ui.report(&query::backups(workspace, file.path(workspace)?.as_ref(), all)?)
        }
        Command::Restore { backup, flags } => {
            flags.run(ui, workspace, backup, change::restore_backup)
        }
        Command::Purge { key, dry_run } => {
            if !dry_run && !ui.said_yes() {
                let preview = change::purge(workspace, &key, true, ui)?;
                let question = format!("Remove {}, for good?", extent(&preview));
                if preview.values > 0 && !(ui.asks() && ui.confirm(&question)) {
                    return Err(Error::new(
                        Kind::Refused,
                        "a purge cannot be undone, and was not confirmed",
                    )
                    .hint(format!("`--yes` removes {}", extent(&preview))));
                }
            }
            let purged = change::purge(workspace, &key, dry_run, ui)?;
            ui.report(&purged)
        }
    }
}

fn extent(purged: &Purged) -> String {
    format!(
        "{} of {} from {}, {} and {}",
        counted(purged.values, "old value"),
        purged.variable,
        counted(purged.backups, "backup"),
        counted(purged.snapshots, "snapshot"),
        counted(purged.records, "change record"),
    )
}

impl Render for Backups {
    fn render(&self, ui: &mut Ui) {
        let row = |backup: &Backup| {
            [backup.id.clone(), render::time(backup.timestamp), backup.file.to_string()]
        };
        render::table(
            ui,
            "",
            [YELLOW, PLAIN, PLAIN],
            &self.backups.iter().map(row).collect::<Vec<_>>(),
        );
    }
}

impl Render for Purged {
    fn render(&self, ui: &mut Ui) {
        ui.say(format!(
            "{} {}",
            if self.dry_run { "would remove" } else { "removed" },
            extent(self)
        ));
    }
}
