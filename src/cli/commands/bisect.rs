//! `git env bisect`: finds the keys that make a command or the services fail.

use std::ffi::OsString;
use std::io::{self, Write};

use serde::Serialize;

use crate::cli::complete::complete_names;
use crate::cli::flags::ServiceFlag;
use crate::cli::render;
use crate::cli::revert_command::RevertCommand;
use crate::cli::style::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::cli::time::parse_end_time;
use crate::cli::ui::{Exit, Render, Ui};
use crate::diagnostic::Notes;
use crate::display::{comma_list, local_time, pluralize};
use crate::error::{Kind, Result};
use crate::history::{
    self, BisectObserver, BisectOutcome, BisectRequest, BisectStatus, Culprit, Earlier, GoodConfig,
    GoodOrigin, TrialSubject, Verdict,
};
use crate::project::{Caller, Project, Selection};
use crate::query::{self, CompletionKind};
use crate::secret::Redacted;
use crate::service::{Report, ReportStatus};
use crate::shell::shell_word;
use crate::store::{Action, AuditItem};
use crate::transaction::{Options, Restart};
use crate::wording::Wording;

#[derive(clap::Args)]
#[command(after_help = "Examples:\
        \n  git env bisect\
        \n  git env bisect --good yesterday -- npm test")]
pub struct Args {
    /// The test: exit status 0 is good, 125 skips the trial, any other up to 127 is bad, and a
    /// higher one aborts (default: the services must become ready)
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    command: Vec<OsString>,
    /// A snapshot or a time, such as yesterday, at which the test passed (default: when the
    /// services were last ready, or else before the last change)
    #[arg(long, value_name = "SNAPSHOT|WHEN")]
    #[arg(add = complete_names(CompletionKind::Snapshots))]
    good: Option<String>,
    /// Do not restart the running services with the values of each trial
    #[arg(long, requires = "command")]
    no_restart: bool,
    /// Override a safety check
    #[arg(long, value_name = "CHECK")]
    allow: Vec<SafetyCheck>,
    #[command(flatten)]
    service: ServiceFlag,
    // A bisect starts its guard process with this flag.
    #[arg(long, hide = true)]
    pub guard: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum SafetyCheck {
    /// Let trials change a file of an environment that is marked read-only in .git-env.toml
    ReadOnly,
    /// Let trials write an old secret to a file that git tracks
    Tracked,
}

#[derive(Serialize)]
struct BisectResult {
    #[serde(flatten)]
    outcome: BisectOutcome,
    /// The shell command that reverts the culprits.
    revert_command: Option<String>,
}

/// Runs as the guard process of a bisect, which has given its lock to this process as stdout.
pub fn run_guard(ui: &mut Ui, caller: Caller, notes: Notes) -> Result<Exit> {
    let project = Project::open_without_recovery(caller, notes)?;
    history::guard_bisect(&project, &project.store.inherit_lock(io::stdout())?, ui)?;
    Ok(Exit::Done)
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let options = Options {
        restart: if args.no_restart { Restart::Skip } else { Restart::Affected },
        allow_read_only: args.allow.contains(&SafetyCheck::ReadOnly),
        allow_tracked: args.allow.contains(&SafetyCheck::Tracked),
        ..Options::default()
    };
    let good = args.good.map(|text| parse_good(project, selection, text)).transpose()?;
    let request = BisectRequest {
        good,
        command: args.command,
        options,
        guard_arguments: &["bisect", "--guard"],
    };
    let outcome = history::bisect(project, selection, &request, ui).map_err(|error| {
        if error.kind != Kind::UnknownSnapshot {
            return error;
        }
        error.hint_text(
            "`--good` takes a snapshot from `git env snapshot list`, or a time such as yesterday, \
             monday or \"2 days ago\"",
        )
    })?;
    let directory = &project.repo().current_directory;
    let revert_command = RevertCommand { outcome: &outcome, options, directory }.text();
    ui.report(&BisectResult { outcome, revert_command })
}

/// A snapshot that is named like a time, such as `monday`, takes precedence over that time.
fn parse_good(project: &Project, selection: &Selection, text: String) -> Result<Earlier> {
    let Ok(time) = parse_end_time(&text) else { return Ok(Earlier::Snapshot(text)) };
    let snapshots = query::snapshots(project, selection, true)?.snapshots;
    let is_snapshot = snapshots
        .iter()
        .any(|snapshot| snapshot.name.as_ref() == Some(&text) || snapshot.id == text);
    Ok(if is_snapshot { Earlier::Snapshot(text) } else { Earlier::Time(time) })
}

/// The end of a sentence that starts with "3 differences".
fn since(good: &GoodConfig) -> String {
    let time = local_time(good.timestamp);
    match (&good.snapshot, good.origin) {
        (Some(id), _) => format!("since snapshot {id}"),
        (_, GoodOrigin::Named) => format!("since {time}"),
        (_, GoodOrigin::ServicesReady) => format!("since the services were last ready ({time})"),
        (_, GoodOrigin::BeforeEdits) => format!("from the latest edits ({time})"),
        (_, GoodOrigin::BeforeLastChange) => format!("from the last change ({time})"),
    }
}

impl BisectObserver for Ui {
    fn bisect_started(&mut self, good: &GoodConfig, differences: usize) {
        self.say(format!("{} {}", pluralize(differences, "difference"), since(good)));
    }

    fn trial_started(&mut self, number: usize, subject: TrialSubject) {
        let subject = match subject {
            TrialSubject::Current => "the current config".into(),
            TrialSubject::GoodValues => "the good values".into(),
            TrialSubject::GoodFiles => "the good files, with their comments and layout".into(),
            TrialSubject::Mixed { kept, total, named } if named.is_empty() => {
                format!("{kept} of the {total} differences")
            }
            TrialSubject::Mixed { kept, total, named } => {
                format!("{kept} of the {total} differences: {}", comma_list(named.iter().map(name)))
            }
        };
        self.say_labeled(PLAIN, &format!("trial {number}"), format!("testing {subject}"));
    }

    fn command_output(&mut self, bytes: &[u8]) {
        // If stderr cannot be written, there is no other place to report that.
        _ = io::stderr().write_all(bytes);
    }

    fn service_cannot_start(&mut self, service: &str, reason: &Redacted) {
        self.say(format!("  {service} cannot be started with this config: {reason}"));
    }

    fn service_failed(&mut self, report: &Report) {
        let reason = report.reason.as_ref().map(ToString::to_string).unwrap_or_default();
        self.say(format!("  {} did not become ready: {reason}", report.service));
        report.log.iter().for_each(|line| self.say(format!("  {} | {line}", report.service)));
    }

    fn trial_ended(&mut self, number: usize, verdict: Verdict) {
        let (style, word) = match verdict {
            Verdict::Good => (GREEN, "good"),
            Verdict::Bad => (RED, "bad"),
            Verdict::Skip => (YELLOW, "skipped"),
        };
        self.say_labeled(style, &format!("trial {number}"), word);
    }
}

impl Render for BisectResult {
    fn render(&self, ui: &mut Ui) {
        let outcome = &self.outcome;
        for report in &outcome.restarts {
            if report.status == ReportStatus::Failed {
                ui.service_failed(report);
                ui.say_labeled(RED, "error", format!("{} was not restored", report.service));
            } else {
                ui.say(format!("{} is running as it was before the bisect", report.service));
            }
        }
        ui.say(summary(outcome));
        render::table(
            ui,
            "",
            [BOLD, PLAIN, PLAIN, YELLOW, PLAIN, DIM],
            outcome.culprits.iter().map(row),
        );
        if let Some(command) = &self.revert_command {
            ui.line(PLAIN, format!("To revert: {command}"));
        }
        if let Some(hint) = next_step(outcome) {
            ui.hint(hint);
        }
    }

    fn exit(&self) -> Exit {
        let BisectOutcome { status, restarts, signal, .. } = &self.outcome;
        match signal {
            Some(signal) => Exit::Other(128 + signal),
            None if restarts.iter().any(|report| report.status == ReportStatus::Failed) => {
                Exit::Failed
            }
            None if *status == BisectStatus::Found => Exit::Done,
            None => Exit::No,
        }
    }
}

fn summary(outcome: &BisectOutcome) -> String {
    let trials = pluralize(outcome.trials, "trial");
    match outcome.status {
        BisectStatus::Found => match outcome.culprits.len() {
            1 => format!("found the culprit in {trials}"),
            count => format!("found {count} culprits in {trials}; they fail only together"),
        },
        BisectStatus::Inconclusive => {
            let unconfirmed = outcome.culprits.iter().filter(|culprit| !culprit.confirmed);
            format!(
                "these differences fail together, but some trials were skipped, so it is not \
                 known whether the failure needs {}",
                comma_list(unconfirmed.map(|culprit| name(&culprit.item)))
            )
        }
        BisectStatus::NoDifferences => format!("no differences {}", since(&outcome.good)),
        BisectStatus::DoesNotFail => "the test does not fail with the current config".into(),
        BisectStatus::GoodFails => "the test fails with the good config too".into(),
        BisectStatus::EndSkipped => {
            "the command skipped the current config or the good config, so no search is possible"
                .into()
        }
        BisectStatus::NotCausedByKeys => format!(
            "no changed value explains the failure; the cause is in the comments, the order or \
             the other text of {}",
            comma_list(&outcome.files)
        ),
        BisectStatus::Interrupted => "the bisect was interrupted; the files are restored".into(),
    }
}

fn next_step(outcome: &BisectOutcome) -> Option<String> {
    match (outcome.status, outcome.revert_fixes) {
        (BisectStatus::NoDifferences | BisectStatus::GoodFails, _) => Some(
            "name an older config with `--good SNAPSHOT` or `--good WHEN`; the cause may also be \
             outside the config"
                .into(),
        ),
        (_, Some(false)) => {
            // After the revert, the default good config would be another one.
            let GoodConfig { snapshot, timestamp, .. } = &outcome.good;
            let good = snapshot.as_ref().map_or(timestamp.to_string(), shell_word);
            Some(format!(
                "the test still fails after this revert, so there is another cause; revert, and \
                 then bisect again with `--good {good}`"
            ))
        }
        (BisectStatus::Found | BisectStatus::Inconclusive, None) => Some(
            "it is not known whether this revert is enough, because its trial was skipped".into(),
        ),
        _ => None,
    }
}

fn name(item: &AuditItem) -> String {
    match (&item.variable, &item.file) {
        (Some(variable), _) => variable.clone(),
        (None, Some(file)) => file.to_string(),
        (None, None) => "environment".into(),
    }
}

fn row(culprit: &Culprit) -> [String; 6] {
    let Culprit { item, previous, current, last_change, .. } = culprit;
    let place = match (&item.variable, &item.file) {
        (Some(_), Some(file)) => file.to_string(),
        (Some(_), None) => "temporary".into(),
        (None, Some(_)) => "whole file".into(),
        (None, None) => "selected".into(),
    };
    let values = match (previous, current, item.action) {
        (None, None, Action::Added) => "added".into(),
        (None, None, Action::Removed) => "removed".into(),
        (None, None, _) => "changed".into(),
        _ => {
            let values = [previous, current].map(|value| value.as_ref().map(ToString::to_string));
            values.map(|value| value.unwrap_or("(not set)".into())).join(" -> ")
        }
    };
    let time = last_change.timestamp.map(local_time).unwrap_or_default();
    let entry = last_change.entry.clone().unwrap_or_default();
    [name(item), place, values, time, last_change.text(), entry]
}
