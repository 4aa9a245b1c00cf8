//! `git env hook`

use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, Exit, PLAIN, Ui};
use crate::error::Result;
use crate::hook::{self, Hook, HookStatus};
use crate::workspace::Workspace;

/// Have git refuse commits and pushes that would introduce a secret
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env hook install")]
pub enum Command {
    /// Install the commit, merge and push hooks, beside those that are there
    #[command(after_help = "Example:\n  git env hook install --worktrees")]
    Install {
        /// Also have `git worktree add` bring the ignored config files of the main work tree
        #[arg(long)]
        worktrees: bool,
    },
    /// Remove them, and leave things as they were
    #[command(after_help = "Example:\n  git env hook uninstall")]
    Uninstall,
    /// Say whether commits are scanned; exits 1 if not
    #[command(after_help = "Example:\n  git env hook status")]
    Status,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    match command {
        Command::Install { worktrees } => ui.report(&hook::install(workspace, worktrees)?),
        Command::Uninstall => ui.report(&hook::uninstall(workspace)?),
        Command::Status => {
            let status = hook::status(workspace)?;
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
                (false, false) => "commits are not scanned; `git env hook install` changes that",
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
        render::table(
            ui,
            "  ",
            [BOLD, PLAIN],
            &self.hooks.iter().filter(|_| is_set_up).map(row).collect::<Vec<_>>(),
        );
        if self.worktrees {
            ui.line(PLAIN, "a new work tree gets the main one's ignored config files");
        }
        if let Some(earlier) = &self.chained {
            ui.line(PLAIN, format!("{earlier} runs first"));
        }
    }
}
