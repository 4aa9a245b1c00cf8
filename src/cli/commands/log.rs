//! `git env log`: shows and verifies the audit log.

use jiff::Timestamp;

use crate::cli::complete::complete_names;
use crate::cli::flags::FileFlag;
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN, RED, YELLOW};
use crate::cli::time::{parse_end_time, parse_start_time};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{self, comma_list};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, Log, LogFilter, Verification};
use crate::store::Operation;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env log DB_PASSWORD --since 7d")]
pub struct Args {
    /// Show only entries for this variable (* matches any text), and the commits that changed it
    #[arg(add = complete_names(CompletionKind::Keys))]
    key: Option<String>,
    /// Another way to give the KEY argument
    #[arg(short = 'k', long = "key", value_name = "KEY", conflicts_with = "key")]
    key_flag: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    /// Show only entries that started, stopped or restarted this service
    #[arg(short, long, value_name = "NAME")]
    #[arg(add = complete_names(CompletionKind::Services))]
    service: Option<String>,
    /// Show only entries after this time, such as 2026-01-31, yesterday, monday or "2 days ago"
    #[arg(long, value_name = "WHEN", value_parser = parse_start_time)]
    since: Option<Timestamp>,
    /// Show only entries up to this time
    #[arg(long, value_name = "WHEN", value_parser = parse_end_time)]
    until: Option<Timestamp>,
    /// Show at most this many entries
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Check that the log has not been altered, and report the first altered entry
    #[arg(long)]
    verify: bool,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    if args.verify {
        return ui.report(&query::verify_log(project)?);
    }
    let Args { service, since, until, limit, .. } = args;
    let filter = LogFilter {
        key: args.key.or(args.key_flag),
        file: args.file.path(project)?,
        service,
        since,
        until,
        limit,
    };
    let log = query::log(project, selection, &filter, ui)?;
    let exit = ui.report(&log)?;
    if log.entries.is_empty() && filter.key.is_some() {
        ui.explain_empty_result(
            "no log entry matches; the argument is a variable name, and `-f FILE` names a file",
        );
    }
    Ok(exit)
}

impl Render for Log {
    fn render(&self, ui: &mut Ui) {
        for entry in &self.entries {
            let operation = entry.operation.label();
            let mut details = Vec::new();
            if !entry.operation.is_recording() {
                details.push(display::variant_name(&entry.status));
            }
            if let Some(commit) = &entry.commit {
                details.push(match entry.git_action {
                    Some(action) => action.describe(commit),
                    None => format!("commit {}", display::short_commit(commit)),
                });
            }
            let is_only_commit = entry.commit.as_ref() == Some(&entry.id);
            if let Some(time) = entry.commit_timestamp
                && entry.operation == Operation::Git
                && !is_only_commit
            {
                details.push(format!("made {}", display::local_time(time)));
            }
            let separator = if details.is_empty() { "" } else { ": " };
            let action = format!("  {operation}{separator}{}", details.join(", "));
            let elsewhere = if entry.this_worktree { "" } else { ", made in another work tree" };
            let correlation = if entry.correlation_id == entry.id {
                String::new()
            } else {
                format!(", {}", entry.correlation_id)
            };
            let origin = if is_only_commit {
                format!("  ({})", entry.author)
            } else {
                format!("  ({}{correlation}, {}{elsewhere})", entry.id, entry.author)
            };
            ui.spans(&[
                (YELLOW, &display::local_time(entry.timestamp)),
                (BOLD, &action),
                (DIM, &origin),
            ]);
            if entry.operation == Operation::Bisect && !entry.changes.is_empty() {
                ui.line(PLAIN, "  no file was changed; the culprits were:");
            }
            render::changes(ui, PLAIN, &entry.changes);
            if !entry.read_only.is_empty() {
                ui.line(
                    PLAIN,
                    format!("  read-only environments: {}", comma_list(&entry.read_only)),
                );
            }
            if !entry.services.is_empty() {
                ui.line(PLAIN, format!("  services: {}", comma_list(&entry.services)));
            }
        }
    }
}

impl Render for Verification {
    fn render(&self, ui: &mut Ui) {
        match &self.first_altered {
            None => ui
                .line(PLAIN, format!("the audit log is intact; entries checked: {}", self.entries)),
            Some(altered) => {
                let id = altered.id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
                ui.line(
                    RED,
                    format!("entry {}{id} of the audit log {}", altered.entry, altered.problem),
                );
            }
        }
    }

    fn exit(&self) -> Exit {
        if self.intact { Exit::Done } else { Exit::No }
    }
}
