//! `git env hook`: installs and removes the git hooks that scan for secrets.

use crate::cli::render;
use crate::cli::style::{BOLD, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::hook::{self, Hook, HookStatus};
use crate::project::{Project, Selection};

/// Install git hooks that block commits and pushes with secrets
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env hook install")]
pub enum Command {
    /// Install the commit, merge and push hooks; existing hooks keep working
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
        Command::Status => {
            let status = hook::status(project)?;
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
