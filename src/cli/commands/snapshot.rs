//! `git env snapshot`: creates, lists, restores and deletes snapshots.

use std::time::Duration;

use jiff::Timestamp;

use super::restore::RestoreFlags;
use crate::cli::complete::complete_names;
use crate::cli::flags::{ServiceFlag, parse_age};
use crate::cli::render;
use crate::cli::style::{BOLD, PLAIN, YELLOW};
use crate::cli::suggest::hint_file_instead_of_snapshot;
use crate::cli::time::parse_end_time;
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{self, comma_list, pluralize};
use crate::error::{Error, Kind, Result};
use crate::history::{self, Earlier, KeysToRestore, RemovedSnapshots, SnapshotInfo};
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, SnapshotContents, Snapshots};

/// Save and restore encrypted copies of all config files
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\
        \n  git env snapshot create before-upgrade\
        \n  git env snapshot restore before-upgrade")]
pub enum Command {
    /// Take a snapshot that never expires
    #[command(after_help = "Example:\n  git env snapshot create before-upgrade")]
    Create {
        /// A name to refer to the snapshot by
        name: Option<String>,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// List this work tree's snapshots, newest first
    #[command(after_help = "Example:\n  git env snapshot list --all")]
    List {
        /// Also list the snapshots of other work trees
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// Show the files and variables in a snapshot
    #[command(after_help = "Example:\n  git env snapshot show before-upgrade")]
    Show {
        /// A snapshot's name, its id, or the start of its id (default: the newest snapshot)
        #[arg(add = complete_names(CompletionKind::Snapshots))]
        snapshot: Option<String>,
        #[command(flatten)]
        service: ServiceFlag,
    },
    /// Restore the files of a snapshot, and restart the affected services
    #[command(after_help = "Example:\n  git env snapshot restore before-upgrade -f .env")]
    Restore(RestoreArgs),
    /// Delete snapshots
    #[command(after_help = "Example:\n  git env snapshot delete before-upgrade")]
    Delete {
        /// A snapshot's name, its id, or the start of its id
        #[arg(value_name = "SNAPSHOT", required = true)]
        #[arg(add = complete_names(CompletionKind::Snapshots))]
        snapshots: Vec<String>,
        /// List the snapshots that would be deleted, without deleting them
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Delete the automatic snapshots that have expired
    #[command(after_help = "Example:\n  git env snapshot prune --older-than 2h --keep 5")]
    Prune {
        /// Delete snapshots older than this (default: the setting snapshots.ttl, or 24h)
        #[arg(long, value_name = "AGE", value_parser = parse_age)]
        older_than: Option<Duration>,
        /// Keep this many of the newest snapshots of each work tree (default: 20)
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// List the snapshots that would be deleted, without deleting them
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

// The arguments of `git env snapshot restore` and of its short form, `git env restore`.
#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A snapshot's name, its id, or the start of its id (default: the snapshot from before the
    /// last manual edit or change, unless that change created a file)
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    snapshot: Option<String>,
    /// Restore the config of this time, such as yesterday, monday or "2 days ago" (a day means the
    /// end of that day)
    #[arg(long, value_name = "WHEN", value_parser = parse_end_time, conflicts_with = "snapshot")]
    at: Option<Timestamp>,
    /// With --key and -f: take the value that the file has in this git commit
    #[arg(long, value_name = "REV", requires_all = ["keys", "file"])]
    #[arg(conflicts_with_all = ["snapshot", "at"])]
    commit: Option<String>,
    /// Restore only this variable, and keep all other changes (requires SNAPSHOT, --at or --commit)
    #[arg(long = "key", value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
    /// With --key: restore only the temporary override, and change no file
    #[arg(long, requires = "keys", conflicts_with = "file")]
    temporary: bool,
    #[command(flatten)]
    flags: RestoreFlags,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn restore(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    args: RestoreArgs,
) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    if !args.keys.is_empty() {
        return restore_keys(ui, project, selection, args);
    }
    if let Some(time) = args.at {
        return args.flags.run(ui, project, selection, None, |_, _, _, file, options, observer| {
            history::restore_time(project, selection, time, file, options, observer)
        });
    }
    args.flags
        .run(ui, project, selection, args.snapshot.clone(), history::restore_snapshot)
        .map_err(|error| hint_file_instead_of_snapshot(project, error, &args.snapshot, "restore"))
}

fn restore_keys(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    args: RestoreArgs,
) -> Result<Exit> {
    let RestoreArgs { snapshot, at, commit, keys, temporary: only_temporary, flags, .. } = args;
    let commit = commit.zip(flags.file.path(project)?);
    let commit = commit.map(|(revision, file)| Earlier::Commit { revision, file });
    let Some(from) = at.map(Earlier::Time).or(snapshot.map(Earlier::Snapshot)).or(commit) else {
        return Err(Error::new(
            Kind::Usage,
            "--key requires a snapshot, --at WHEN or --commit REV",
        ));
    };
    flags.run(ui, project, selection, None, |_, _, _, file, options, observer| {
        let request = KeysToRestore { from: from.clone(), keys: &keys, file, only_temporary };
        history::restore_keys(project, selection, &request, options, observer)
    })
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::Create { name, service } => {
            let selection = &service.select(project, selection)?;
            let snapshot = history::create_snapshot(project, selection, name.as_deref(), ui)?;
            ui.report(&snapshot)
        }
        Command::List { all, service } => {
            let selection = &service.select(project, selection)?;
            ui.report(&query::snapshots(project, selection, all)?)
        }
        Command::Show { snapshot, service } => {
            let selection = &service.select(project, selection)?;
            ui.report(&query::show_snapshot(project, selection, snapshot.as_deref())?)
        }
        Command::Restore(args) => restore(ui, project, selection, args),
        Command::Delete { snapshots, dry_run } => {
            let removed = history::delete_snapshots(project, &snapshots, dry_run, ui)?;
            ui.report(&removed)
        }
        Command::Prune { older_than, keep, dry_run } => {
            let removed = history::prune_snapshots(project, older_than, keep, dry_run, ui)?;
            ui.report(&removed)
        }
    }
}

fn print_snapshots<'a>(ui: &mut Ui, snapshots: impl IntoIterator<Item = &'a SnapshotInfo>) {
    let row = |snapshot: &SnapshotInfo| {
        let elsewhere = if snapshot.this_worktree { "" } else { " (another work tree)" };
        [
            snapshot.id.clone(),
            display::local_time(snapshot.timestamp),
            snapshot.label(),
            comma_list(&snapshot.files) + elsewhere,
            snapshot.changed_names(),
        ]
    };
    render::table(ui, "", [YELLOW, PLAIN, BOLD, PLAIN, PLAIN], snapshots.into_iter().map(row));
}

impl Render for SnapshotInfo {
    fn render(&self, ui: &mut Ui) {
        ui.line(PLAIN, &self.id);
        ui.say(format!(
            "saved {}: {}",
            pluralize(self.files.len(), "file"),
            comma_list(&self.files)
        ));
    }
}

impl Render for Snapshots {
    fn render(&self, ui: &mut Ui) {
        print_snapshots(ui, &self.snapshots);
    }
}

impl Render for SnapshotContents {
    fn render(&self, ui: &mut Ui) {
        print_snapshots(ui, [&self.snapshot]);
        ui.line(PLAIN, format!("Environment: {}", self.environment));
        if !self.services.is_empty() {
            ui.line(PLAIN, format!("Running: {}", comma_list(&self.services)));
        }
        render::variables(ui, "  ", &self.variables);
    }
}

impl Render for RemovedSnapshots {
    fn render(&self, ui: &mut Ui) {
        self.removed.iter().for_each(|id| ui.line(PLAIN, id));
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        ui.say(format!("{verb} {}", pluralize(self.removed.len(), "snapshot")));
    }
}
