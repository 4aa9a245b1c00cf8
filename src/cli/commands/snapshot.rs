//! `git env snapshot`

use std::time::Duration;

use super::restore::RestoreFlags;
use crate::change::{self, Removed, SnapshotInfo};
use crate::cli::complete::offer;
use crate::cli::flags::{ServiceFlag, duration};
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, Exit, PLAIN, Ui, YELLOW};
use crate::error::Result;
use crate::notes::{counted, listed};
use crate::query::Names;
use crate::query::{self, SnapshotContents, Snapshots};
use crate::workspace::Workspace;

/// Keep and bring back encrypted copies of all config files
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(
    after_help = "Example:\n  git env snapshot create before-upgrade\n  git env snapshot restore before-upgrade"
)]
pub enum Command {
    /// Take a snapshot that never expires
    #[command(after_help = "Example:\n  git env snapshot create before-upgrade")]
    Create {
        name: Option<String>,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// List this work tree's snapshots, newest first
    #[command(after_help = "Example:\n  git env snapshot list --all")]
    List {
        /// Those of other work trees too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// Show what a snapshot holds; by default, the newest
    #[command(after_help = "Example:\n  git env snapshot show before-upgrade")]
    Show {
        #[arg(add = offer(Names::Snapshots))]
        snapshot: Option<String>,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// Bring back a snapshot's files, and restart the services that this affects
    #[command(after_help = "Example:\n  git env snapshot restore before-upgrade -f .env")]
    Restore {
        /// An id, its start, or a name. By default the newest if the files have changed since, and
        /// else the one from before the last change
        #[arg(add = offer(Names::Snapshots))]
        snapshot: Option<String>,
        #[command(flatten)]
        flags: RestoreFlags,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// Delete snapshots
    #[command(after_help = "Example:\n  git env snapshot delete before-upgrade")]
    Delete {
        #[arg(value_name = "SNAPSHOT", required = true)]
        #[arg(add = offer(Names::Snapshots))]
        snapshots: Vec<String>,
        /// Show which, and delete none
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Delete the automatic snapshots that have expired
    #[command(after_help = "Example:\n  git env snapshot prune --older-than 2h --keep 5")]
    Prune {
        /// In place of the setting snapshots.ttl, which is 24h by default
        #[arg(long, value_name = "AGE", value_parser = duration)]
        older_than: Option<Duration>,
        /// How many of each work tree's newest stay, in place of 20
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Show which, and delete none
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, command: Command) -> Result<Exit> {
    if let Command::Create { service, .. }
    | Command::List { service, .. }
    | Command::Show { service, .. }
    | Command::Restore { service, .. } = &command
    {
        service.aim(workspace)?;
    }
    match command {
        Command::Create { name, .. } => {
            let snapshot = change::create_snapshot(workspace, name.as_deref(), ui)?;
            ui.report(&snapshot)
        }
        Command::List { all, .. } => ui.report(&query::snapshots(workspace, all)?),
        Command::Show { snapshot, .. } => {
            ui.report(&query::show_snapshot(workspace, snapshot.as_deref())?)
        }
        Command::Restore { snapshot, flags, .. } => {
            flags.run(ui, workspace, snapshot, change::restore_snapshot)
        }
        Command::Delete { snapshots, dry_run } => {
            ui.report(&change::delete_snapshots(workspace, &snapshots, dry_run)?)
        }
        Command::Prune { older_than, keep, dry_run } => {
            ui.report(&change::prune_snapshots(workspace, older_than, keep, dry_run)?)
        }
    }
}

fn rows<'a>(ui: &mut Ui, snapshots: impl IntoIterator<Item = &'a SnapshotInfo>) {
    let row = |snapshot: &SnapshotInfo| {
        let elsewhere = if snapshot.this_worktree { "" } else { " (another work tree)" };
        [
            snapshot.id.clone(),
            render::time(snapshot.timestamp),
            snapshot.occasion(),
            listed(&snapshot.files) + elsewhere,
        ]
    };
    render::table(
        ui,
        "",
        [YELLOW, PLAIN, BOLD, PLAIN],
        &snapshots.into_iter().map(row).collect::<Vec<_>>(),
    );
}

impl Render for SnapshotInfo {
    fn render(&self, ui: &mut Ui) {
        ui.line(PLAIN, &self.id);
        ui.say(format!("kept {}: {}", counted(self.files.len(), "file"), listed(&self.files)));
    }
}

impl Render for Snapshots {
    fn render(&self, ui: &mut Ui) {
        rows(ui, &self.snapshots);
    }
}

impl Render for SnapshotContents {
    fn render(&self, ui: &mut Ui) {
        rows(ui, [&self.snapshot]);
        ui.line(PLAIN, format!("Environment: {}", self.environment));
        if !self.services.is_empty() {
            ui.line(PLAIN, format!("Running: {}", listed(&self.services)));
        }
        render::variables(ui, "  ", &self.variables);
    }
}

impl Render for Removed {
    fn render(&self, ui: &mut Ui) {
        self.removed.iter().for_each(|id| ui.line(PLAIN, id));
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        ui.say(format!("{verb} {}", counted(self.removed.len(), "snapshot")));
    }
}
