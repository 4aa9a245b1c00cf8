//! Flags that several commands share, and the parsing and checking of argument values.
//!
//! The structs have `//` comments, because clap would show a doc comment as the summary of every
//! command that includes the struct.

use std::path::PathBuf;
use std::time::Duration;

use super::ui::Ui;
use crate::cli::complete::complete_names;
use crate::config::parse_duration;
use crate::display::comma_list;
use crate::edit::Timing;
use crate::error::{Error, Kind, Result};
use crate::format::is_variable_name;
use crate::fs::TreePath;
use crate::project::{Caller, Project, Selection};
use crate::query;
use crate::query::CompletionKind;
use crate::run::CommandOverrides;
use crate::secret::Redactor;
use crate::service;
use crate::transaction::{Options, Restart};
use crate::value::Value;

// The flags of every command that changes files.
#[derive(clap::Args)]
pub struct ChangeFlags {
    /// Show what would change, without changing anything
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Apply now and restart every affected service, even one started manually. Fail if one cannot
    /// be restarted
    #[arg(long, conflicts_with = "no_restart")]
    pub restart: bool,
    /// Do not restart services; they keep using the old values
    #[arg(long)]
    no_restart: bool,
    /// Also run `git add` on changed files that git tracks
    #[arg(long)]
    pub git_add: bool,
    /// Override a safety check
    #[arg(long, value_name = "CHECK")]
    allow: Vec<SafetyCheck>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum SafetyCheck {
    /// Apply a change that breaks a [vars] rule or a reference
    Invalid,
    /// Put a plain value in place of a reference to a secret manager
    Plain,
    /// Change a file of an environment that is marked read-only in .git-env.toml
    ReadOnly,
    /// Write a secret to a file that git tracks or does not ignore
    Tracked,
}

impl ChangeFlags {
    pub fn options(&self) -> Options {
        let restart = match (self.restart, self.no_restart) {
            (true, _) => Restart::Required,
            (_, true) => Restart::Skip,
            _ => Restart::Affected,
        };
        Options {
            dry_run: self.dry_run,
            restart,
            git_add: self.git_add,
            allow_tracked: self.allow.contains(&SafetyCheck::Tracked),
            allow_invalid: self.allow.contains(&SafetyCheck::Invalid),
            allow_read_only: self.allow.contains(&SafetyCheck::ReadOnly),
            allow_plain: self.allow.contains(&SafetyCheck::Plain),
            is_preview: false,
        }
    }
}

// The flags of commands that stage a change by default.
#[derive(clap::Args)]
pub struct StageFlags {
    /// Apply this change now instead of staging it
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    pub change: ChangeFlags,
}

impl StageFlags {
    /// Decides whether the change is staged or applied. If it is applied while keys other than
    /// `changed_keys` are staged, asks whether to apply those too.
    pub fn timing(&self, ui: &mut Ui, project: &Project, changed_keys: &[&str]) -> Result<Timing> {
        if !self.apply && !self.change.restart {
            if self.change.git_add {
                return Err(Error::new(Kind::Usage, "--git-add requires the change to be applied")
                    .hint_text("add `--apply`, or run `git env apply --git-add` later"));
            }
            return Ok(Timing::Stage);
        }
        if !ui.can_ask() {
            return Ok(Timing::Apply);
        }
        let mut other_keys = query::staged_keys(project)?;
        other_keys.retain(|staged| !changed_keys.contains(&staged.as_str()));
        if other_keys.is_empty() {
            return Ok(Timing::Apply);
        }
        let question = format!("Also apply what is staged for {}?", comma_list(other_keys));
        Ok(if ui.ask_default_no(&question) { Timing::ApplyAll } else { Timing::Apply })
    }
}

#[derive(clap::Args)]
pub struct RefreshFlag {
    /// Fetch values from the secret managers even if the cache has them
    #[arg(long)]
    refresh: bool,
}

impl RefreshFlag {
    /// `project` for a caller who has passed this flag.
    pub fn apply(&self, project: &Project) -> Project {
        project.with_caller(Caller { refresh: self.refresh, ..project.caller.clone() })
    }
}

#[derive(clap::Args)]
pub struct FileFlag {
    /// Use only this file
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl FileFlag {
    /// The file given with `-f`, relative to the root of the work tree.
    pub fn path(&self, project: &Project) -> Result<Option<TreePath>> {
        self.file.as_deref().map(|file| project.to_tree_path(file)).transpose()
    }
}

#[derive(clap::Args)]
pub struct ServiceFlag {
    /// Use only this service's files, as if you were in its directory
    #[arg(short, long, value_name = "NAME")]
    #[arg(add = complete_names(CompletionKind::Services))]
    service: Option<String>,
}

impl ServiceFlag {
    /// The selection for the service given with `-s`.
    pub fn select(&self, project: &Project, selection: &Selection) -> Result<Selection> {
        service::select_service(project, selection, self.service.as_deref())
    }
}

// `-s` for the commands that look up or change variables by name.
#[derive(clap::Args)]
pub struct PackageFlag {
    /// Use only this service's files, as if you were in its directory (or give the directory of a
    /// package)
    #[arg(short, long, value_name = "NAME")]
    #[arg(add = complete_names(CompletionKind::Services))]
    service: Option<String>,
}

impl PackageFlag {
    /// The selection for the service or the directory given with `-s`.
    pub fn select(&self, project: &Project, selection: &Selection) -> Result<Selection> {
        query::select_package(project, selection, self.service.as_deref())
    }
}

/// Parses a flag's value such as `90s` or `7d`.
pub fn parse_age(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a length of time, such as 90s, 2h or 7d")
}

// The flags of `run` and `export`, which pass the variables to another program.
#[derive(clap::Args)]
pub struct OverrideFlags {
    /// Override the files with the values in [overrides.NAME] of .git-env.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Set this variable, overriding all other sources
    #[arg(long = "set", value_name = "KEY=VALUE")]
    values: Vec<String>,
    /// Pass only the project's variables with this name, in which * stands for any text
    /// (repeatable)
    #[arg(long, value_name = "PATTERN", add = complete_names(CompletionKind::Keys))]
    only: Vec<String>,
    /// Whether your shell's variables override the files (highest), or the files override them
    /// (lowest)
    #[arg(long, value_name = "PRIORITY", value_parser = ["highest", "lowest"])]
    inherited: Option<String>,
    #[command(flatten)]
    pub service: ServiceFlag,
}

impl OverrideFlags {
    pub fn into_overrides(self) -> Result<CommandOverrides> {
        Ok(CommandOverrides {
            profile: self.profile,
            values: self.values.iter().map(|text| parse_assignment(text)).collect::<Result<_>>()?,
            inherited_wins: self.inherited.map(|priority| priority == "highest"),
            only: self.only,
            ..CommandOverrides::default()
        })
    }
}

/// Parses the value of `--set`. This is not a clap value parser, so that no error can quote it.
fn parse_assignment(text: &str) -> Result<(String, Value)> {
    match text.split_once('=') {
        Some((key, value)) if is_printable_name(key) => Ok((key.to_owned(), Value::new(value))),
        _ => Err(Error::new(Kind::Usage, "--set takes KEY=VALUE")),
    }
}

/// Whether `text` is a valid variable name that does not look like a secret token.
pub fn is_printable_name(text: &str) -> bool {
    is_variable_name(text) && Redactor::by_shape().name(&Value::new(text)).as_str() == text
}

/// Whether `text` has only the characters of a name such as `DB_PORT`.
pub fn is_conventional_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}
