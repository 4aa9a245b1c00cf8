//! `git env hub`: compares and copies config between work trees and repositories.

use std::path::PathBuf;

use crate::cli::complete::complete_names;
use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN, RED, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{self, comma_list, pluralize};
use crate::error::{Error, Kind, Result};
use crate::hub::{
    self, ComparedVariable, ComparisonStatus, Differences, MemberOverview, Overview, Registration,
    SyncOutcome, SyncRequest, TargetOutcome,
};
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::secret::Redacted;
use crate::service::{RunningService, ServiceState, TreePort};
use crate::store::{LeftoverService, Status};
use crate::transaction::{Options, Outcome};
use crate::wording::Wording;

/// Compare and sync config between work trees and repositories
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Examples:\
        \n  git env hub sync\
        \n  git env hub sync STRIPE_KEY --all\
        \n  git env hub sync STRIPE_KEY --to feature --everywhere\
        \n  git env hub diff main feature")]
pub enum Command {
    /// List the work trees and the added repositories, with their ports and running services
    #[command(after_help = "Example:\n  git env hub list")]
    List,
    /// Add another repository to the hub
    #[command(after_help = "Example:\n  git env hub add ../billing")]
    Add {
        /// The directory of the repository
        path: PathBuf,
    },
    /// Remove a repository from the hub; its files are not changed
    #[command(after_help = "Example:\n  git env hub remove billing")]
    Remove {
        /// The repository's name from `hub list`, or its path
        member: String,
    },
    /// Compare the variables of two members (default: this work tree with each other member)
    #[command(after_help = "Example:\n  git env hub diff main feature")]
    Diff {
        /// A name from `hub list`, a branch or a path
        #[arg(value_name = "MEMBER", num_args = 0..=2)]
        #[arg(add = complete_names(CompletionKind::Members))]
        members: Vec<String>,
    },
    /// Copy values between members (default: all ignored config files, from the main work tree to
    /// this one)
    #[command(after_help = "Example:\n  git env hub sync STRIPE_KEY --from main --all")]
    Sync(SyncArgs),
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// Copy only these keys (in JSON, YAML or TOML, a path such as servers[0].host; in INI, section.name)
    #[arg(value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
    /// Copy from this member (default: the main work tree; with --to or --all, this work tree)
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = complete_names(CompletionKind::Members))]
    from: Option<String>,
    /// Copy to this member (default: this work tree)
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = complete_names(CompletionKind::Members))]
    to: Vec<String>,
    /// Copy to all other members
    #[arg(long, conflicts_with = "to")]
    all: bool,
    /// Copy only the files that do not exist in the target
    #[arg(long, conflicts_with_all = ["keys", "prune"])]
    missing: bool,
    /// Also remove keys from the target that are not in the source's files
    #[arg(long, conflicts_with = "keys")]
    prune: bool,
    /// Replace the earlier secrets of each KEY wherever the target has them, also under other keys
    /// and inside URLs, and change nothing else
    #[arg(long, requires = "keys", conflicts_with = "file")]
    everywhere: bool,
    /// Used by the post-checkout hook, which passes the previous HEAD
    #[arg(long, value_name = "COMMIT", hide = true)]
    after_checkout: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::List => ui.report(&hub::overview(project)?),
        Command::Add { path } => ui.report(&hub::add(project, &path)?),
        Command::Remove { member } => ui.report(&hub::remove(project, &member)?),
        Command::Diff { members } => {
            let mut names = members.iter().rev().map(String::as_str);
            // A single name is the second side of the comparison.
            let second = names.next();
            let first = names.next();
            ui.report(&hub::compare_members(project, selection, first, second)?)
        }
        Command::Sync(SyncArgs { after_checkout: Some(previous_head), .. }) => {
            Ok(after_checkout(ui, project, selection, &previous_head))
        }
        Command::Sync(args) => sync(ui, project, selection, args),
    }
}

/// Copies the missing config files into a new work tree. The post-checkout hook calls this.
///
/// git has already created the work tree, so an error is printed but does not make git fail.
fn after_checkout(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    previous_head: &str,
) -> Exit {
    // For the first checkout of a work tree, git passes an id of all zeros.
    let is_first_checkout = previous_head.bytes().all(|digit| digit == b'0');
    if !project.repo().is_linked() || !is_first_checkout {
        return Exit::Done;
    }
    project.store.keyring.disable_keychain();
    ui.skip_diff();
    let request = SyncRequest { only_missing: true, is_from_hook: true, ..SyncRequest::default() };
    let options = Options { allow_invalid: true, ..Options::default() };
    match hub::sync(project, selection, &request, &options, ui) {
        Ok(synced) => print_sync_result(ui, &synced, false),
        // The first work tree of a bare repository has no main work tree to copy from.
        Err(error) if error.kind == Kind::Usage => {}
        Err(error) => ui.error(&error),
    }
    Exit::Done
}

fn sync(ui: &mut Ui, project: &Project, selection: &Selection, args: SyncArgs) -> Result<Exit> {
    let SyncArgs { keys, from, to, all, missing, prune, .. } = args;
    let file = args.file.path(project)?;
    let request = SyncRequest {
        keys,
        file,
        from,
        to,
        all,
        only_missing: missing,
        prune,
        ..SyncRequest::default()
    };
    let options = args.change.options();
    let sync = if args.everywhere { hub::replace_old_secrets } else { hub::sync };
    ui.skip_diff();
    if !ui.can_ask() || options.dry_run {
        let synced = sync(project, selection, &request, &options, ui)?;
        return ui.report(&synced);
    }
    let preview = sync(project, selection, &request, &Options { dry_run: true, ..options }, ui)?;
    let has_changes = outcomes(&preview).any(|outcome| !outcome.changes.is_empty());
    if has_changes {
        ui.report(&preview)?;
        if !ui.ask_default_no("Sync?") {
            return Err(Error::new(Kind::Refused, "nothing was synced"));
        }
    }
    let synced = sync(project, selection, &request, &options, ui)?;
    print_sync_result(ui, &synced, !has_changes);
    Ok(synced.exit())
}

fn outcomes(synced: &SyncOutcome) -> impl Iterator<Item = &Outcome> {
    synced.targets.iter().filter_map(|target| target.outcome.as_ref())
}

fn print_sync_result(ui: &mut Ui, synced: &SyncOutcome, with_diffs: bool) {
    for target in &synced.targets {
        ui.say(format!("from {} to {}:", synced.from, target.name));
        print_sync_target(ui, target, with_diffs);
    }
    if outcomes(synced).any(|outcome| outcome.status == Status::Applied) {
        ui.hint("to revert the sync in a work tree, run `git env undo` there");
    }
}

fn print_sync_target(ui: &mut Ui, target: &TargetOutcome, with_diff: bool) {
    if with_diff && let Some(outcome) = &target.outcome {
        ui.diff(&outcome.diff);
    }
    for note in &target.notes {
        ui.say_labeled(YELLOW, "note", note.text());
    }
    if let Some(outcome) = &target.outcome {
        outcome.render(ui);
    }
    if let Some(error) = &target.error {
        ui.error(error);
    }
}

impl Render for SyncOutcome {
    fn render(&self, ui: &mut Ui) {
        print_sync_result(ui, self, true);
    }

    fn exit(&self) -> Exit {
        if self.is_success() { Exit::Done } else { Exit::No }
    }
}

impl Render for Overview {
    fn render(&self, ui: &mut Ui) {
        let rows = self.members.iter().map(|MemberOverview { member, .. }| {
            [
                format!("{} {}", if member.is_current { '*' } else { ' ' }, member.name),
                display::variant_name(&member.kind),
                member.branch.clone().unwrap_or_default(),
                member.path.clone(),
                if member.exists { "" } else { "moved or deleted" }.into(),
            ]
        });
        let details = |ui: &mut Ui, index: usize| {
            let MemberOverview { tree, error, .. } = &self.members[index];
            let lines = [
                ("ports", PLAIN, comma_list(tree.ports.iter().map(port_text))),
                ("running", PLAIN, comma_list(tree.services.iter().map(running_text))),
                ("error", RED, error.as_ref().map(Error::to_string).unwrap_or_default()),
            ];
            for (label, style, text) in lines.iter().filter(|(.., text)| !text.is_empty()) {
                ui.spans(&[(DIM, &format!("      {label:9}")), (*style, text)]);
            }
        };
        render::table_with_details(ui, "", [BOLD, PLAIN, PLAIN, DIM, RED], rows, details);
        for LeftoverService { name, path, pids } in &self.leftover_services {
            let pids = Vec::from_iter(pids.iter().map(i32::to_string)).join(" ");
            let text = format!(
                "{name} of the removed work tree {path} still runs; stop it with `kill {pids}`"
            );
            ui.line(YELLOW, text);
        }
    }
}

/// Such as `3001 (api: PORT in apps/api)`.
fn port_text(TreePort { port, variable, service, package }: &TreePort) -> String {
    let names: Vec<_> = service.iter().chain(variable).map(String::as_str).collect();
    let place = if package.as_str().is_empty() { String::new() } else { format!(" in {package}") };
    format!("{port} ({}{place})", names.join(": "))
}

fn running_text(service: &RunningService) -> String {
    let ports = &service.ports;
    let facts = [
        (!ports.is_empty()).then(|| format!("port {}", comma_list(ports))),
        service.found.then(|| "not started by git env".to_owned()),
        render::shared_text(&service.name, &service.shared),
        (service.state == ServiceState::Unknown).then(|| "started, but not checked".to_owned()),
    ];
    match comma_list(facts.iter().flatten()) {
        facts if facts.is_empty() => service.name.clone(),
        facts => format!("{} ({facts})", service.name),
    }
}

impl Render for Registration {
    fn render(&self, ui: &mut Ui) {
        let state = match (self.is_member, self.changed) {
            (true, true) => "now",
            (true, false) => "already",
            (false, _) => "no longer",
        };
        ui.say(format!("{} is {state} in the hub", self.path));
    }
}

impl Render for Differences {
    fn render(&self, ui: &mut Ui) {
        for pair in &self.comparisons {
            if let Some(error) = &pair.error {
                ui.error(&Error { message: format!("in {}: {error}", pair.b), ..error.clone() });
                continue;
            }
            let (counted_only, listed_rows): (Vec<_>, Vec<_>) =
                pair.variables.iter().partition(|row| {
                    row.status == ComparisonStatus::Same
                        && !(row.is_secret && self.lists_equal_secrets)
                });
            let heading = [String::new(), String::new(), pair.a.clone(), pair.b.clone()];
            let rows = [heading].into_iter().chain(listed_rows.into_iter().map(comparison_row));
            render::table(ui, "", [YELLOW, BOLD, PLAIN, PLAIN], rows);
            let count = pluralize(counted_only.len(), "other value");
            ui.line(DIM, format!("the same in both: {count}"));
        }
    }

    fn exit(&self) -> Exit {
        if self.comparisons.iter().any(|pair| pair.error.is_some()) {
            Exit::Failed
        } else {
            Exit::Done
        }
    }
}

fn comparison_row(row: &ComparedVariable) -> [String; 4] {
    let value =
        |value: &Option<Redacted>| value.as_ref().map_or("(unset)".into(), Redacted::to_string);
    let status = match row.status {
        _ if row.is_local => "local",
        ComparisonStatus::Same => "same",
        ComparisonStatus::Different => "differs",
        ComparisonStatus::OnlyInA | ComparisonStatus::OnlyInB => "only one",
    };
    let location = row.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    [status.into(), location + &row.name, value(&row.a), value(&row.b)]
}
