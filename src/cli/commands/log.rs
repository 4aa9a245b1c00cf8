//! `git env log`

use jiff::Timestamp;

use crate::cli::complete::offer;
use crate::cli::flags::{FileFlag, last_moment, moment};
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, DIM, Exit, PLAIN, RED, Ui, YELLOW};
use crate::error::Result;
use crate::notes::listed;
use crate::query::Names;
use crate::query::{self, Filter, Log, Verification};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env log DB_PASSWORD --since 7d")]
pub struct Args {
    /// Only this variable; * stands for any text
    #[arg(add = offer(Names::Keys))]
    key: Option<String>,
    /// The same as KEY
    #[arg(short = 'k', long = "key", value_name = "KEY", conflicts_with = "key")]
    key_flag: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    /// Only what started, stopped or restarted this service
    #[arg(short, long, value_name = "NAME")]
    #[arg(add = offer(Names::Services))]
    service: Option<String>,
    /// Nothing older than this: a date, a time, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Nothing newer than this
    #[arg(long, value_name = "TIME", value_parser = last_moment)]
    until: Option<Timestamp>,
    /// At most this many entries
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Check the whole log's hash chain, and name the first entry that was altered
    #[arg(long)]
    verify: bool,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    if args.verify {
        return ui.report(&query::verify(workspace)?);
    }
    let Args { service, since, until, limit, .. } = args;
    let filter = Filter {
        key: args.key.or(args.key_flag),
        file: args.file.path(workspace)?,
        service,
        since,
        until,
        limit,
    };
    let log = query::log(workspace, &filter, ui)?;
    ui.report(&log)
}

impl Render for Log {
    fn render(&self, ui: &mut Ui) {
        for entry in &self.entries {
            let what =
                format!("  {}: {}", render::name(&entry.operation), render::name(&entry.status));
            let elsewhere = if entry.this_worktree { "" } else { ", another work tree" };
            let tag = if entry.correlation_id == entry.id {
                String::new()
            } else {
                format!(", {}", entry.correlation_id)
            };
            let who = format!("  ({}{tag}, {}{elsewhere})", entry.id, entry.author);
            ui.spans(&[(YELLOW, &render::time(entry.timestamp)), (BOLD, &what), (DIM, &who)]);
            render::changes(ui, PLAIN, &entry.changes);
            if !entry.read_only.is_empty() {
                ui.line(PLAIN, format!("  read-only: {}", listed(&entry.read_only)));
            }
            if !entry.services.is_empty() {
                ui.line(PLAIN, format!("  services: {}", listed(&entry.services)));
            }
        }
    }
}

impl Render for Verification {
    fn render(&self, ui: &mut Ui) {
        match &self.first_altered {
            None => ui
                .line(PLAIN, format!("the audit log is intact; entries checked: {}", self.entries)),
            Some(flaw) => {
                let id = flaw.id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
                ui.line(RED, format!("entry {}{id} of the audit log {}", flaw.entry, flaw.problem));
            }
        }
    }

    fn exit(&self) -> Exit {
        if self.intact { Exit::Done } else { Exit::No }
    }
}
