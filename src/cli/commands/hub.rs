//! `git env hub`

use std::path::PathBuf;

use crate::change::Options;
use crate::cli::complete::offer;
use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, DIM, Exit, PLAIN, RED, Ui, YELLOW};
use crate::error::{Error, Kind, Result};
use crate::hub::{
    self, Differences, Likeness, Members, Registration, Row, SyncRequest, Synced, SyncedTarget,
};
use crate::notes::counted;
use crate::query::Names;
use crate::secret::Shown;
use crate::store::Status;
use crate::workspace::Workspace;

/// Compare and sync config across work trees and other repositories
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(
    after_help = "Examples:\n  git env hub sync\n  git env hub sync STRIPE_KEY --all\n  git env hub diff main feature"
)]
pub enum Command {
    /// List this repository's work trees, and the repositories that were added
    #[command(after_help = "Example:\n  git env hub list")]
    List,
    /// Register another repository
    #[command(after_help = "Example:\n  git env hub add ../billing")]
    Add { path: PathBuf },
    /// Forget a repository that was added
    #[command(after_help = "Example:\n  git env hub remove billing")]
    Remove { member: String },
    /// Compare two members by key; by default, this one with each of the others
    #[command(after_help = "Example:\n  git env hub diff main feature")]
    Diff {
        /// A name from `hub list`, a branch or a path
        #[arg(value_name = "MEMBER", num_args = 0..=2)]
        #[arg(add = offer(Names::Members))]
        members: Vec<String>,
    },
    /// Carry values to other members; by default, every ignored config file from the main work tree to this one
    #[command(after_help = "Example:\n  git env hub sync STRIPE_KEY --from main --all")]
    Sync(SyncArgs),
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// Only these keys
    #[arg(value_name = "KEY")]
    #[arg(add = offer(Names::Keys))]
    keys: Vec<String>,
    /// The source; by default the main work tree, or with --to or --all, this one
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = offer(Names::Members))]
    from: Option<String>,
    /// A target; by default, this work tree
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = offer(Names::Members))]
    to: Vec<String>,
    /// To every other member
    #[arg(long, conflicts_with = "to")]
    all: bool,
    /// Only bring the files that a target lacks
    #[arg(long, conflicts_with_all = ["keys", "prune"])]
    missing: bool,
    /// Also remove the keys that the source's files lack
    #[arg(long, conflicts_with = "keys")]
    prune: bool,
    /// For the post-checkout hook, with its first argument
    #[arg(long, value_name = "COMMIT", hide = true)]
    after_checkout: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    match command {
        Command::List => ui.report(&hub::list(workspace)?),
        Command::Add { path } => ui.report(&hub::add(workspace, &path)?),
        Command::Remove { member } => ui.report(&hub::remove(workspace, &member)?),
        Command::Diff { members } => {
            let mut names = members.iter().rev().map(String::as_str);
            let (b, a) = (names.next(), names.next());
            ui.report(&hub::compare_members(workspace, a, b)?)
        }
        Command::Sync(SyncArgs { after_checkout: Some(earlier), .. }) => {
            Ok(after_checkout(ui, workspace, &earlier))
        }
        Command::Sync(args) => sync(ui, workspace, args),
    }
}

/// Git has made the work tree by now, so a failure is told and does not become git's.
fn after_checkout(ui: &mut Ui, workspace: &Workspace, earlier: &str) -> Exit {
    if workspace.repo().is_linked() && earlier.bytes().all(|digit| digit == b'0') {
        workspace.store.keyring.leave_keychain_alone();
        ui.skip_diff();
        let request = SyncRequest { only_missing: true, ..SyncRequest::default() };
        match hub::sync(
            workspace,
            &request,
            &Options { allow_invalid: true, ..Options::default() },
            ui,
        ) {
            Ok(synced) => synced.tell(ui, false),
            // This is the first work tree of a bare repository.
            Err(error) if error.kind == Kind::Usage => {}
            Err(error) => ui.error(&error),
        }
    }
    Exit::Done
}

fn sync(ui: &mut Ui, workspace: &Workspace, args: SyncArgs) -> Result<Exit> {
    let SyncArgs { keys, from, to, all, missing, prune, .. } = args;
    let file = args.file.path(workspace)?;
    let request =
        SyncRequest { keys, file, from, to, all, only_missing: missing, prune, only_stages: false };
    let options = args.change.options();
    ui.skip_diff();
    if !ui.asks() || options.dry_run {
        let synced = hub::sync(workspace, &request, &options, ui)?;
        return ui.report(&synced);
    }
    let preview = hub::sync(workspace, &request, &Options { dry_run: true, ..options }, ui)?;
    let has_changes = preview.outcomes().any(|outcome| !outcome.changes.is_empty());
    if has_changes {
        ui.report(&preview)?;
        if !ui.confirm("Sync?") {
            return Err(Error::new(Kind::Refused, "nothing was synced"));
        }
    }
    let synced = hub::sync(workspace, &request, &options, ui)?;
    synced.tell(ui, !has_changes);
    Ok(synced.exit())
}

impl Synced {
    fn outcomes(&self) -> impl Iterator<Item = &crate::change::Outcome> {
        self.targets.iter().filter_map(|target| target.outcome.as_ref())
    }

    fn tell(&self, ui: &mut Ui, with_diffs: bool) {
        for SyncedTarget { name, outcome, error, notes, .. } in &self.targets {
            ui.say(format!("from {} to {name}:", self.from));
            outcome
                .iter()
                .filter(|_| with_diffs)
                .for_each(|outcome| render::diff(ui, &outcome.diff));
            notes.iter().for_each(|note| ui.labelled(YELLOW, "note", note));
            outcome.iter().for_each(|outcome| outcome.render(ui));
            error.iter().for_each(|error| ui.error(error));
        }
        if self.outcomes().any(|outcome| outcome.status == Status::Applied) {
            ui.hint("`git env undo` in a target takes it back there");
        }
    }
}

impl Render for Synced {
    fn render(&self, ui: &mut Ui) {
        self.tell(ui, true);
    }

    fn exit(&self) -> Exit {
        if self.is_success() { Exit::Done } else { Exit::No }
    }
}

impl Render for Members {
    fn render(&self, ui: &mut Ui) {
        let rows = self.members.iter().map(|member| {
            [
                format!("{} {}", if member.is_current { '*' } else { ' ' }, member.name),
                render::name(&member.kind),
                member.branch.clone().unwrap_or_default(),
                member.path.clone(),
                if member.exists { "" } else { "moved or gone" }.into(),
            ]
        });
        render::table(ui, "", [BOLD, PLAIN, PLAIN, DIM, RED], &rows.collect::<Vec<_>>());
    }
}

impl Render for Registration {
    fn render(&self, ui: &mut Ui) {
        let how = match (self.is_member, self.changed) {
            (true, true) => "now",
            (true, false) => "already",
            (false, _) => "no longer",
        };
        ui.say(format!("{} is {how} in the hub", self.path));
    }
}

impl Render for Differences {
    fn render(&self, ui: &mut Ui) {
        for pair in &self.comparisons {
            if let Some(error) = &pair.error {
                ui.error(&Error { message: format!("in {}: {error}", pair.b), ..error.clone() });
                continue;
            }
            let row = |row: &Row| {
                let value = |value: &Option<Shown>| {
                    value.as_ref().map_or("(unset)".into(), Shown::to_string)
                };
                let status = match row.status {
                    Likeness::Same => "same",
                    Likeness::Different => "differs",
                    Likeness::OnlyInA | Likeness::OnlyInB => "only one",
                };
                let place =
                    row.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
                [status.into(), place + &row.name, value(&row.a), value(&row.b)]
            };
            let (plain, told): (Vec<_>, Vec<_>) =
                pair.variables.iter().partition(|it| it.status == Likeness::Same && !it.is_secret);
            let heading = [String::new(), String::new(), pair.a.clone(), pair.b.clone()];
            let rows: Vec<_> = [heading].into_iter().chain(told.into_iter().map(row)).collect();
            render::table(ui, "", [YELLOW, BOLD, PLAIN, PLAIN], &rows);
            ui.line(DIM, format!("the same in both: {}", counted(plain.len(), "other value")));
        }
    }

    fn exit(&self) -> Exit {
        if self.comparisons.iter().any(|pair| pair.error.is_some()) {
            Exit::Trouble
        } else {
            Exit::Done
        }
    }
}
