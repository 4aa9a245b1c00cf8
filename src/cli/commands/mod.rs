//! A file per command: its arguments, one call, and how the result reads.

mod apply;
mod backup;
mod check;
mod contract;
mod diff;
mod edit;
mod encrypt;
mod explain;
mod export;
mod get;
mod hook;
mod hub;
mod init;
mod key;
mod list;
mod log;
mod mcp;
mod replay;
mod reset;
mod restore;
mod run;
mod scan;
mod service;
mod set;
mod setup;
mod show;
mod snapshot;
mod status;
mod switch;
mod template;
mod undo;
mod unset;
mod write;

use super::complete::{self, Shell};
use super::ui::{Exit, Ui};
use crate::error::{Kind, Result};
use crate::notes::Notes;
use crate::store::own_keyring;
use crate::workspace::{Caller, Workspace};

// Only the chosen command's arguments are built, since every hook and `get` pays for the start.
#[derive(Default, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what is staged, what was edited by hand, and what runs (the default)
    #[default]
    #[command(after_help = "Example:\n  git env status -e staging")]
    Status,
    /// List the variables, each with the file that it comes from
    List(list::Args),
    /// Print one variable's value; a secret takes --reveal
    Get(get::Args),
    /// Show where a variable's value comes from, and what it hides
    Explain(explain::Args),
    /// Print a config file, with its secrets masked
    Show(show::Args),
    /// Show what is staged, or compare snapshots, or two environments
    Diff(diff::Args),
    /// Show the audit log, newest first
    Log(log::Args),
    /// Check the variables against their rules, their template and each other
    Check(check::Args),
    /// Stage new values, and show the diff
    Set(set::Args),
    /// Stage the removal of variables, and show the diff
    Unset(unset::Args),
    /// Open a private copy of a file in git's editor, and stage the result; masks keep their values
    Edit(edit::Args),
    /// Stage new content for a file, read from stdin; masks in it keep their values
    Write(write::Args),
    /// Write what is staged, restart the services it affects, and roll back if one fails
    Apply(apply::Args),
    /// Drop staged changes, or temporary overrides
    Reset(reset::Args),
    /// Take back the last applied change, and keep later hand edits
    Undo(undo::Args),
    /// Switch this work tree to another environment
    Use(switch::Args),
    /// Stage logged changes again, here or in another work tree
    Replay(replay::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Snapshot(snapshot::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Backup(backup::Command),
    /// Run a command with the variables in its environment
    Run(run::Args),
    /// Print the variables for another program; the secrets take --reveal
    Export(export::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Service(service::Command),
    /// Look for secrets in files, in what is staged, or in history
    Scan(scan::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Hook(hook::Command),
    /// Stage the move of secrets into .env.encrypted, which is committed and shared
    Encrypt(encrypt::EncryptArgs),
    /// Stage a copy of encrypted values in an ignored file
    Decrypt(encrypt::DecryptArgs),
    #[command(subcommand, arg_required_else_help = false)]
    Key(key::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Hub(hub::Command),
    /// Work out how the project runs, and set up its settings, its .env and the hooks
    Init(init::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Template(template::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Contract(contract::Command),
    /// Browse and change it all in the terminal
    #[command(after_help = "Example:\n  git env ui -e staging")]
    Ui,
    /// Serve coding agents over MCP on stdio, without showing them a secret
    Mcp(mcp::Args),
    /// Install the man pages, and completion for bash, zsh and fish
    Setup(setup::Args),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  git env completions bash >> ~/.bashrc")]
    Completions { shell: Shell },
    #[command(hide = true)]
    Complete {
        #[arg(last = true)]
        words: Vec<std::ffi::OsString>,
    },
}

impl Command {
    /// A slip in the settings must not keep anyone from stopping a service or removing the hook.
    fn needs_settings(&self) -> bool {
        !matches!(
            self,
            Self::Service(service::Command::Stop(_)) | Self::Hook(hook::Command::Uninstall)
        )
    }

    pub fn wants_json(&self) -> bool {
        matches!(self, Self::Scan(args) if args.wants_json())
    }

    /// Whether it only looks, and may have much to show.
    fn is_paged(&self) -> bool {
        match self {
            Self::Snapshot(command) => {
                matches!(command, snapshot::Command::List { .. } | snapshot::Command::Show { .. })
            }
            Self::Backup(command) => matches!(command, backup::Command::List { .. }),
            Self::Service(command) => matches!(
                command,
                service::Command::Inspect { .. } | service::Command::Logs { follow: false, .. }
            ),
            Self::Hub(command) => matches!(command, hub::Command::Diff { .. }),
            Self::Scan(args) => args.is_of_files() || args.is_of_history(),
            other => matches!(other, Self::List(_) | Self::Show(_) | Self::Diff(_) | Self::Log(_)),
        }
    }

    pub fn start(self, ui: &mut Ui, caller: Caller, notes: Notes) -> Result<Exit> {
        let needs_settings = self.needs_settings();
        let open = || Workspace::open(caller.clone(), notes.clone(), needs_settings);
        match self {
            Self::Mcp(args) => mcp::run(&caller, args),
            Self::Setup(args) => setup::run(ui, args),
            Self::Completions { shell } => setup::completions(ui, shell),
            Self::Complete { words } => {
                complete::candidates(ui, words);
                Ok(Exit::Done)
            }
            Self::Key(key::Command::Show) => key::show(ui, &own_keyring()?),
            Self::Key(key::Command::Store { place }) => key::store(ui, &own_keyring()?, place),
            command => match (open(), command) {
                (Ok(workspace), command) => {
                    ui.page_through(command.is_paged().then(|| workspace.repo().clone()));
                    // It lives until the program ends, and freeing a large file's keys one by one takes time.
                    command.run(ui, Box::leak(Box::new(workspace)))
                }
                (Err(error), Self::Scan(args))
                    if error.kind == Kind::NotARepository && args.is_of_files() =>
                {
                    scan::run_loose(ui, &args)
                }
                (Err(error), _) => Err(error),
            },
        }
    }

    fn run(self, ui: &mut Ui, workspace: &mut Workspace) -> Result<Exit> {
        match self {
            Self::Mcp(_) | Self::Setup(_) | Self::Completions { .. } | Self::Complete { .. } => {
                unreachable!("these open no work tree")
            }
            Self::Ui => {
                let signal = crate::tui::run(workspace.caller.clone(), ui.has_colours())?;
                Ok(signal.map_or(Exit::Done, |number| Exit::Other(128 + number)))
            }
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
            Self::Replay(args) => replay::run(ui, workspace, args),
            Self::Encrypt(args) => encrypt::encrypt(ui, workspace, args),
            Self::Decrypt(args) => encrypt::decrypt(ui, workspace, args),
            Self::Key(command) => key::run(ui, workspace, command),
            Self::Hub(command) => hub::run(ui, workspace, command),
            Self::Scan(args) => scan::run(ui, workspace, args),
            Self::Hook(command) => hook::run(ui, workspace, command),
        }
    }
}
