//! A file per command: its arguments, one call, and how the result reads.

mod apply;
mod backup;
mod check;
mod contract;
mod diff;
mod edit;
mod explain;
mod export;
mod get;
mod hook;
mod init;
mod list;
mod log;
mod reset;
mod restore;
mod run;
mod scan;
mod service;
mod set;
mod show;
mod snapshot;
mod status;
mod switch;
mod template;
mod undo;
mod unset;
mod write;

use super::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::workspace::Workspace;

#[derive(Default, clap::Subcommand)]
pub enum Command {
    /// Show what is staged, what was edited by hand, and what runs (the default)
    #[default]
    Status,
    List(list::Args),
    Get(get::Args),
    Explain(explain::Args),
    Show(show::Args),
    Diff(diff::Args),
    Log(log::Args),
    Check(check::Args),
    Set(set::Args),
    Unset(unset::Args),
    Edit(edit::Args),
    Write(write::Args),
    Apply(apply::Args),
    Reset(reset::Args),
    Undo(undo::Args),
    Use(switch::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Snapshot(snapshot::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Backup(backup::Command),
    Run(run::Args),
    Export(export::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Service(service::Command),
    Scan(scan::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Hook(hook::Command),
    Init(init::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Template(template::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Contract(contract::Command),
}

impl Command {
    /// A slip in the settings must not keep anyone from stopping a service or removing the hook.
    pub fn needs_settings(&self) -> bool {
        !matches!(
            self,
            Self::Service(service::Command::Stop(_)) | Self::Hook(hook::Command::Uninstall)
        )
    }

    pub fn wants_json(&self) -> bool {
        matches!(self, Self::Scan(args) if args.wants_json())
    }

    /// A scan of files needs no repository. For all else, `error` stands.
    pub fn run_without_repository(self, ui: &mut Ui, error: Error) -> Result<Exit> {
        match self {
            Self::Scan(args) if error.kind == Kind::NotARepository && args.is_of_files() => {
                scan::run_loose(ui, &args)
            }
            _ => Err(error),
        }
    }

    pub fn run(self, ui: &mut Ui, workspace: &mut Workspace) -> Result<Exit> {
        match self {
            Self::Status => status::run(ui, workspace),
            Self::List(args) => list::run(ui, workspace, args),
            Self::Get(args) => get::run(ui, workspace, args),
            Self::Explain(args) => explain::run(ui, workspace, args),
            Self::Show(args) => show::run(ui, workspace, args),
            Self::Diff(args) => diff::run(ui, workspace, args),
            Self::Log(args) => log::run(ui, workspace, args),
            Self::Check(args) => check::run(ui, workspace, args),
            Self::Run(args) => run::run(ui, workspace, args),
            Self::Export(args) => export::run(ui, workspace, args),
            Self::Template(command) => template::run(ui, workspace, command),
            Self::Init(args) => init::run(ui, workspace, args),
            Self::Contract(command) => contract::run(ui, workspace, command),
            Self::Set(args) => set::run(ui, workspace, args),
            Self::Unset(args) => unset::run(ui, workspace, args),
            Self::Edit(args) => edit::run(ui, workspace, args),
            Self::Write(args) => write::run(ui, workspace, args),
            Self::Apply(args) => apply::run(ui, workspace, args),
            Self::Reset(args) => reset::run(ui, workspace, args),
            Self::Undo(args) => undo::run(ui, workspace, args),
            Self::Use(args) => switch::run(ui, workspace, args),
            Self::Snapshot(command) => snapshot::run(ui, workspace, command),
            Self::Backup(command) => backup::run(ui, workspace, command),
            Self::Service(command) => service::run(ui, workspace, command),
            Self::Scan(args) => scan::run(ui, workspace, args),
            Self::Hook(command) => hook::run(ui, workspace, command),
        }
    }
}
