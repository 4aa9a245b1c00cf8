//! `git env hook`

use crate::cli::render::Render;
use crate::cli::ui::{Exit, PLAIN, Ui};
use crate::error::Result;
use crate::hook::{self, HookStatus};
use crate::workspace::Workspace;

/// Have git refuse commits that would introduce a secret
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  git env hook install")]
pub enum Command {
    /// Install the pre-commit hook; one that is there keeps running
    Install,
    /// Remove the hook, and put back the one that was there
    Uninstall,
    /// Say whether commits are scanned; exits 1 if not
    Status,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    match command {
        Command::Install => ui.report(&hook::install(workspace)?),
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
        ui.line(
            PLAIN,
            match (self.installed, self.changed) {
                (true, true) => {
                    format!("installed {}; commits are now scanned for secrets", self.path)
                }
                (true, false) => format!("commits are scanned for secrets, by {}", self.path),
                (false, true) => "removed the hook; commits are no longer scanned".to_owned(),
                (false, false) => {
                    "commits are not scanned; `git env hook install` changes that".to_owned()
                }
            },
        );
        if let Some(earlier) = &self.chained {
            ui.line(PLAIN, format!("{earlier} runs first"));
        }
    }
}
