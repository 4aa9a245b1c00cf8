//! Flags that several commands share, and the typed values that they become.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::ui::Ui;
use crate::change::{Options, Restart, Timing};
use crate::cli::complete::offer;
use crate::config::parse_duration;
use crate::error::{Error, Kind, Result};
use crate::format::is_key;
use crate::fs::TreePath;
use crate::notes::listed;
use crate::query;
use crate::query::Names;
use crate::run::Choices;
use crate::secret::Redactor;
use crate::service;
use crate::value::Value;
use crate::workspace::Workspace;

// For every command that changes files.
#[derive(clap::Args)]
pub struct ChangeFlags {
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Apply now, take over services that were started by hand, and fail unless all end up on the new values
    #[arg(long, conflicts_with = "no_restart")]
    pub restart: bool,
    /// Leave running services on the old values
    #[arg(long)]
    no_restart: bool,
    /// Also stage a changed, tracked file in git's index
    #[arg(long)]
    pub git_add: bool,
    /// Lift one refusal
    #[arg(long, value_name = "WHAT")]
    allow: Vec<Allow>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Allow {
    /// Apply a change that breaks a [vars] rule or a reference
    Invalid,
    /// Change a file of an environment that the settings make read-only
    ReadOnly,
    /// Write a secret to a file that git tracks or would add
    Tracked,
}

impl ChangeFlags {
    pub fn options(&self) -> Options {
        let restart = match (self.restart, self.no_restart) {
            (true, _) => Restart::Required,
            (_, true) => Restart::Skip,
            _ => Restart::Affected,
        };
        let allow_tracked = self.allow.contains(&Allow::Tracked);
        Options {
            dry_run: self.dry_run,
            restart,
            git_add: self.git_add,
            allow_tracked,
            allow_invalid: self.allow.contains(&Allow::Invalid),
            allow_read_only: self.allow.contains(&Allow::ReadOnly),
            is_preview: false,
        }
    }
}

// For the commands that stage.
#[derive(clap::Args)]
pub struct StageFlags {
    /// Apply this change now instead of staging it
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    pub change: ChangeFlags,
}

impl StageFlags {
    /// Asks whether to take along what is staged, apart from the `own` keys.
    pub fn timing(&self, ui: &mut Ui, workspace: &Workspace, own: &[&str]) -> Result<Timing> {
        let apply = self.apply || self.change.restart;
        if self.change.git_add && !apply {
            return Err(Error::new(Kind::Usage, "--git-add acts on a change that is applied")
                .hint("add `--apply`, or give `--git-add` to `git env apply`"));
        }
        let mut others =
            if apply && ui.asks() { query::staged_keys(workspace)? } else { Vec::new() };
        others.retain(|staged| !own.contains(&staged.as_str()));
        let takes_others = !others.is_empty()
            && ui.confirm(&format!("Also apply what is staged for {}?", listed(others)));
        Ok(match (apply, takes_others) {
            (false, _) => Timing::Stage,
            (true, false) => Timing::Apply,
            (true, true) => Timing::ApplyAll,
        })
    }
}

#[derive(clap::Args)]
pub struct FileFlag {
    /// Only this file; in JSON, YAML or TOML, a key is a path such as servers[0].host
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl FileFlag {
    pub fn path(&self, workspace: &Workspace) -> Result<Option<TreePath>> {
        self.file.as_deref().map(|file| workspace.path(file)).transpose()
    }
}

#[derive(clap::Args)]
pub struct ServiceFlag {
    /// Only this service's files, as seen from its folder
    #[arg(short, long, value_name = "NAME")]
    #[arg(add = offer(Names::Services))]
    service: Option<String>,
}

impl ServiceFlag {
    pub fn aim(&self, workspace: &mut Workspace) -> Result<()> {
        service::aim(workspace, self.service.as_deref())
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a length of time, such as 90s, 2h or 7d")
}

/// A time with an offset, a local date or time, or how long ago.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || Timestamp::now().checked_sub(parse_duration(text.trim_end_matches("ago"))?).ok();
    let moment = text.parse().ok().or_else(local).or_else(ago);
    moment.ok_or(
        "expected a date such as 2026-01-31, a time such as 2026-01-31T10:15, or an age such as 2h",
    )
}

/// Like `moment`, but a date takes in the whole of that day.
pub fn last_moment(text: &str) -> Result<Timestamp, &'static str> {
    let is_date = text.len() == "2026-01-31".len() && text.parse::<Date>().is_ok();
    if is_date { moment(&format!("{text}T23:59:59.999999999")) } else { moment(text) }
}

// For the commands that hand the variables on.
#[derive(clap::Args)]
pub struct ChoiceFlags {
    /// Lay [overrides.NAME] over the files
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Lay this over everything
    #[arg(long = "set", value_name = "KEY=VALUE")]
    values: Vec<String>,
    /// Whether your shell's variables lie above the files or below them
    #[arg(long, value_name = "PLACE", value_parser = ["highest", "lowest"])]
    inherited: Option<String>,
    #[command(flatten)]
    service: ServiceFlag,
}

impl ChoiceFlags {
    pub fn choices(self, workspace: &mut Workspace) -> Result<Choices> {
        self.service.aim(workspace)?;
        Ok(Choices {
            profile: self.profile,
            values: self.values.iter().map(|text| assignment(text)).collect::<Result<_>>()?,
            inherited_wins: self.inherited.map(|place| place == "highest"),
        })
    }
}

/// Not left to clap, which would quote it.
fn assignment(text: &str) -> Result<(String, Value)> {
    let is_plain =
        |key: &str| Redactor::by_shape().name(&Value::new(key)).as_str() == key && is_key(key);
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| is_plain(key))
        .ok_or_else(|| Error::new(Kind::Usage, "--set takes KEY=VALUE"))?;
    Ok((key.to_owned(), Value::new(value)))
}
