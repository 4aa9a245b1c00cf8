//! The list of commands, and the dispatch to them. Each command has a file with its arguments, its
//! call to one operation, and the text form of its result.

mod apply;
mod backup;
mod bisect;
mod blame;
mod check;
mod contract;
mod diff;
mod direnv;
mod edit;
mod encrypt;
mod explain;
mod export;
mod get;
mod hook;
mod hub;
mod import;
mod init;
mod key;
mod list;
mod log;
mod mcp;
mod merge_driver;
mod mv;
mod reference;
mod replay;
mod reset;
mod resolve;
mod restore;
mod run;
mod scan;
mod service;
mod service_output;
mod set;
mod setup;
mod show;
mod snapshot;
mod status;
mod switch;
mod template;
mod tui;
mod undo;
mod unset;
mod watch;
mod write;

use super::complete::{self, Shell};
use super::pull_notice;
use super::ui::{Exit, Ui};
use crate::diagnostic::Notes;
use crate::error::{Kind, Result};
use crate::project::{Caller, Project, Selection};
use crate::store::user_keyring;

// `defer` builds only the arguments of the chosen command, which keeps the start fast for hooks
// and `get`. The order of the commands must match `help::COMMAND_GROUPS`.
#[derive(Default, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Detect how the project runs; set up settings, .env and hooks
    Init(init::Args),
    /// Show staged changes, manual edits and services (the default)
    #[default]
    #[command(after_help = "Example:\n  git env status -e staging")]
    Status,
    /// List the variables, and the file that each comes from
    List(list::Args),
    /// Print the value of one variable (a secret requires --reveal)
    Get(get::Args),
    /// Show where a value comes from, and which values it overrides
    Explain(explain::Args),
    /// Print a config file, with its secrets redacted
    Show(show::Args),
    /// Show staged and manual changes, or compare with earlier config
    Diff(diff::Args),
    /// Check the config for missing, invalid or conflicting values
    Check(check::Args),
    /// Browse and change the config in an interactive terminal UI
    #[command(after_help = "Example:\n  git env ui -e staging")]
    Ui,

    /// Stage new values, and show the diff
    Set(set::Args),
    /// Stage the removal of variables, and show the diff
    Unset(unset::Args),
    /// Stage a new name for a key, in all layers and references
    Mv(mv::Args),
    /// Edit a config file in git's editor, and stage the result
    Edit(edit::Args),
    /// Stage new content for a file, read from stdin
    Write(write::Args),
    /// Stage the values of a dotenv, JSON, dotenvx or sops file
    Import(import::Args),
    /// Write the staged changes, and restart the affected services
    Apply(apply::Args),
    /// Discard staged changes or temporary overrides
    Reset(reset::Args),
    /// Switch this work tree to another environment
    Use(switch::Args),

    /// Show the audit log of changes, newest first
    Log(log::Args),
    /// Show when and how each variable last changed
    Blame(blame::Args),
    /// Find the changed keys that make a command or the services fail
    Bisect(bisect::Args),
    /// Revert the last applied change, or one entry of the log
    Undo(undo::Args),
    /// Restore files from a snapshot, or from an earlier time
    #[command(
        after_help = "Examples:\n  git env restore before-upgrade -f .env\n  git env restore --at yesterday\n  git env restore --commit HEAD~ -f .env.encrypted --key API_KEY"
    )]
    Restore(snapshot::RestoreArgs),
    /// Stage changes from the log again, here or in another work tree
    Replay(replay::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Snapshot(snapshot::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Backup(backup::Command),

    /// Run a command with the variables in its environment
    Run(run::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Service(service::Command),
    /// Record each save of a config file, and restart affected services
    #[command(after_help = "It stays in the foreground. With --json, each event is one line.\n\n\
        Example:\n  git env watch")]
    Watch,
    /// Print the variables for another program (secrets need --reveal)
    Export(export::Args),
    /// Print the code that gives your shell the variables, for direnv
    #[command(after_help = "Example, as a line of .envrc:\n  eval \"$(git env direnv --reveal)\"")]
    Direnv,

    /// Search for secrets in files, in git's index, or in commits
    Scan(scan::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Hook(hook::Command),

    /// Move secrets into .env.encrypted, for git to track (staged)
    Encrypt(encrypt::EncryptArgs),
    /// Copy encrypted values into a file that git ignores (staged)
    Decrypt(encrypt::DecryptArgs),
    /// Settle a merge conflict in an encrypted file
    Resolve(resolve::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Key(key::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Template(template::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Hub(hub::Command),

    /// Run an MCP server for coding agents on stdio, with secrets hidden
    Mcp(mcp::Args),
    #[command(subcommand, arg_required_else_help = false)]
    Contract(contract::Command),
    #[command(subcommand, arg_required_else_help = false)]
    Reference(reference::Command),
    /// Install the man pages, and completion for bash, zsh and fish
    Setup(setup::Args),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  git env completions bash >> ~/.bashrc")]
    Completions {
        /// The shell to print the script for
        shell: Shell,
    },
    // The completion scripts call this command.
    #[command(hide = true)]
    Complete {
        #[arg(last = true)]
        words: Vec<std::ffi::OsString>,
    },
}

impl Command {
    /// Whether the command fails on an invalid `.git-env.toml`. A mistake in that file must not
    /// prevent the user from stopping a service or removing the hooks. `direnv` reports it itself.
    fn needs_settings(&self) -> bool {
        !matches!(
            self,
            Self::Service(service::Command::Stop(_))
                | Self::Hook(hook::Command::Uninstall)
                | Self::Direnv
        )
    }

    /// Opens the project. The commands that a container needs also work without git.
    fn open_project(&self, caller: Caller, notes: Notes) -> Result<Project> {
        match self {
            Self::Run(_)
            | Self::Get(_)
            | Self::List(_)
            | Self::Export(_)
            | Self::Check(_)
            | Self::Explain(_)
            | Self::Show(_)
            | Self::Reference(reference::Command::List(_)) => {
                Project::open_for_reading(caller, notes)
            }
            _ => Project::open(caller, notes, self.needs_settings()),
        }
    }

    /// Whether a flag of the command itself, such as `scan --format json`, selects JSON output.
    pub fn wants_json(&self) -> bool {
        matches!(self, Self::Scan(args) if args.wants_json())
    }

    /// Whether the command only reads, and its output may be long enough for a pager.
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
            Self::Scan(args) => args.scans_files() || args.scans_history(),
            other => matches!(
                other,
                Self::List(_) | Self::Show(_) | Self::Diff(_) | Self::Log(_) | Self::Blame(_)
            ),
        }
    }

    /// How the command, when it ends, tells the user about a pull that no hook has reported.
    fn pull_announcer(&self) -> fn(&mut Ui, &Project, &Selection) {
        match self {
            // `status` and `run` do it themselves. Git's hooks call the others.
            Self::Status | Self::Run(_) | Self::Scan(_) | Self::Hub(_) => |_, _, _| (),
            Self::Get(_) | Self::Export(_) => pull_notice::announce_on_terminal,
            _ => pull_notice::announce,
        }
    }

    /// Opens the project if the command needs one, and runs the command.
    ///
    /// `definition` returns all commands and flags, for completion and for the man pages.
    pub fn run(
        self,
        ui: &mut Ui,
        caller: Caller,
        environment: Option<String>,
        notes: Notes,
        definition: fn() -> clap::Command,
    ) -> Result<Exit> {
        match self {
            Self::Mcp(args) => mcp::run(&caller, environment, args),
            Self::Setup(args) => setup::run(ui, definition(), args),
            Self::Completions { shell } => setup::completions(ui, shell),
            Self::Complete { words } => {
                complete::print_candidates(ui, definition(), words);
                Ok(Exit::Done)
            }
            Self::Hook(hook::Command::Record(args)) => hook::record(ui, caller, &notes, &args),
            Self::Hook(hook::Command::Merge(args)) => merge_driver::run(ui, caller, &notes, args),
            Self::Bisect(args) if args.guard => bisect::run_guard(ui, caller, notes),
            Self::Key(key::Command::Show) => key::show(ui, &user_keyring()?),
            Self::Key(key::Command::Store { location }) => {
                key::store(ui, &user_keyring()?, location)
            }
            command => match command.open_project(caller, notes) {
                Ok(project) => {
                    let selection = project.select(environment)?;
                    if command.is_paged() {
                        ui.enable_pager(project.repo().clone());
                    }
                    let announce = command.pull_announcer();
                    let result = command.run_in_project(ui, &project, &selection);
                    announce(ui, &project, &selection);
                    result.map_err(|mut error| {
                        project.fit_to_repo(&mut error.message, &mut error.hint);
                        error
                    })
                }
                Err(error) => match command {
                    Self::Scan(args)
                        if error.kind == Kind::NotARepository && args.scans_files() =>
                    {
                        scan::run_outside_repository(ui, &args)
                    }
                    _ => Err(error),
                },
            },
        }
    }

    fn run_in_project(self, ui: &mut Ui, project: &Project, selection: &Selection) -> Result<Exit> {
        match self {
            Self::Mcp(_) | Self::Setup(_) | Self::Completions { .. } | Self::Complete { .. } => {
                unreachable!("`run` handles the commands that need no project")
            }
            Self::Ui => tui::run(ui, project, selection),
            Self::Restore(args) => snapshot::restore(ui, project, selection, args),
            Self::Status => status::run(ui, project, selection),
            Self::List(args) => list::run(ui, project, selection, args),
            Self::Get(args) => get::run(ui, project, selection, args),
            Self::Explain(args) => explain::run(ui, project, selection, args),
            Self::Show(args) => show::run(ui, project, selection, args),
            Self::Diff(args) => diff::run(ui, project, selection, args),
            Self::Log(args) => log::run(ui, project, selection, args),
            Self::Blame(args) => blame::run(ui, project, selection, args),
            Self::Bisect(args) => bisect::run(ui, project, selection, args),
            Self::Check(args) => check::run(ui, project, selection, args),
            Self::Run(args) => run::run(ui, project, selection, args),
            Self::Export(args) => export::run(ui, project, selection, args),
            Self::Direnv => direnv::run(ui, project, selection),
            Self::Template(command) => template::run(ui, project, selection, command),
            Self::Reference(command) => reference::run(ui, project, selection, command),
            Self::Init(args) => init::run(ui, project, selection, args),
            Self::Contract(command) => contract::run(ui, project, selection, command),
            Self::Set(args) => set::run(ui, project, selection, args),
            Self::Unset(args) => unset::run(ui, project, selection, args),
            Self::Mv(args) => mv::run(ui, project, selection, args),
            Self::Edit(args) => edit::run(ui, project, selection, args),
            Self::Write(args) => write::run(ui, project, selection, args),
            Self::Import(args) => import::run(ui, project, selection, args),
            Self::Apply(args) => apply::run(ui, project, selection, args),
            Self::Reset(args) => reset::run(ui, project, selection, args),
            Self::Undo(args) => undo::run(ui, project, selection, args),
            Self::Use(args) => switch::run(ui, project, selection, args),
            Self::Snapshot(command) => snapshot::run(ui, project, selection, command),
            Self::Backup(command) => backup::run(ui, project, selection, command),
            Self::Service(command) => service::run(ui, project, selection, command),
            Self::Watch => watch::run(ui, project, selection),
            Self::Replay(args) => replay::run(ui, project, selection, args),
            Self::Encrypt(args) => encrypt::encrypt(ui, project, selection, args),
            Self::Decrypt(args) => encrypt::decrypt(ui, project, selection, args),
            Self::Resolve(args) => resolve::run(ui, project, selection, args),
            Self::Key(command) => key::run(ui, project, selection, command),
            Self::Hub(command) => hub::run(ui, project, selection, command),
            Self::Scan(args) => scan::run(ui, project, selection, args),
            Self::Hook(command) => hook::run(ui, project, selection, command),
        }
    }
}
