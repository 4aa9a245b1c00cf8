//! `git env hook`: installs and removes the git hooks that scan for secrets and record files.

use std::ffi::OsString;

use crate::cli::style::{BOLD, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::cli::{pull_notice, render};
use crate::diagnostic::{HookHint, Notes};
use crate::error::Result;
use crate::hook::{self, Hook, HookStatus};
use crate::project::{Caller, Project, Selection};

/// Install git hooks that block commits and pushes with secrets
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env hook install")]
pub enum Command {
    /// Install the commit, push and checkout hooks; existing hooks keep working
    #[command(after_help = "Example:\n  git env hook install --worktrees")]
    Install {
        /// Also copy the main work tree's ignored config files into each work tree that `git
        /// worktree add` creates
        #[arg(long)]
        worktrees: bool,
    },
    /// Remove the hooks of git env, and restore any earlier hooks
    #[command(after_help = "Example:\n  git env hook uninstall")]
    Uninstall,
    /// Show whether commits are scanned (exit status 1 if they are not)
    #[command(after_help = "Example:\n  git env hook status")]
    Status,
    // The checkout, merge and rebase hooks call this command.
    #[command(hide = true)]
    Record(RecordArgs),
    // Git calls this command to merge an encrypted file.
    #[command(hide = true)]
    Merge(super::merge_driver::Args),
}

#[derive(clap::Args)]
pub struct RecordArgs {
    hook: String,
    /// The arguments that git gave to the hook
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Runs for a hook that records. It always succeeds, because its status could become git's status.
pub fn record(ui: &mut Ui, caller: Caller, notes: &Notes, args: &RecordArgs) -> Result<Exit> {
    let arguments: Vec<_> =
        args.arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let pulled = hook::record(caller, notes, &args.hook, &arguments);
    ui.report_messages();
    if let Some((notice, root)) = pulled {
        // The hook cannot know the user's directory: `git pull` empties GIT_PREFIX, also in a
        // subdirectory. An absolute path works everywhere.
        pull_notice::print(ui, &notice, &|file| file.to_path(&root).display().to_string());
    }
    Ok(Exit::Done)
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::Install { worktrees } => ui.report(&hook::install(project, selection, worktrees)?),
        Command::Uninstall => ui.report(&hook::uninstall(project)?),
        Command::Record(_) | Command::Merge(_) => unreachable!("these open the project themselves"),
        Command::Status => {
            let status = hook::status(project)?;
            if status.lacks_message_hook() {
                project.notes.hint(HookHint::InstallMessageHook);
            }
            ui.report(&status)?;
            Ok(if status.installed { Exit::Done } else { Exit::No })
        }
    }
}

impl Render for HookStatus {
    fn render(&self, ui: &mut Ui) {
        let is_set_up = self.hooks.iter().any(|hook| hook.active || hook.problem.is_some());
        ui.line(
            PLAIN,
            match (self.installed, self.changed) {
                (true, true) => "commits are now scanned for secrets",
                (true, false) => "commits are scanned for secrets",
                (false, _) if is_set_up => "commits are not scanned",
                (false, true) => "removed the hooks; commits are no longer scanned",
                (false, false) => {
                    "commits are not scanned; to scan them, run `git env hook install`"
                }
            },
        );
        let row = |hook: &Hook| {
            let state = if hook.active {
                hook.path.clone()
            } else {
                hook.problem.clone().unwrap_or("not installed".into())
            };
            [hook.name.to_owned(), state]
        };
        if is_set_up {
            render::table(ui, "  ", [BOLD, PLAIN], self.hooks.iter().map(row));
        }
        if is_set_up || self.recording.iter().any(|hook| hook.active) {
            ui.line(PLAIN, describe_recording(&self.recording));
            render::table(ui, "  ", [BOLD, PLAIN], self.recording.iter().map(row));
        }
        if self.worktrees {
            ui.line(
                PLAIN,
                "new work trees get a copy of the main work tree's ignored config files",
            );
        }
        if let Some(existing_hook) = &self.chained {
            ui.line(PLAIN, format!("{existing_hook} runs first"));
        }
    }
}

fn describe_recording(hooks: &[Hook]) -> &'static str {
    match hooks.iter().filter(|hook| hook.active).count() {
        0 => "checkouts, merges and rebases are not recorded",
        active if active < hooks.len() => "checkouts, merges and rebases are only partly recorded",
        _ => "checkouts, merges and rebases are recorded",
    }
}
