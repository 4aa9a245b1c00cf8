//! `git env contract`: describes the project for other tools.

use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::setup::init::{self, ContractExportOutcome};

/// Describe how the project runs, for tools that do not use git env
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env contract export && harness/scripts/start-server.sh")]
pub enum Command {
    /// Write harness/config/environment.json, and scripts to set up, start and tear down
    #[command(after_help = "Example:\n  git env contract export --dry-run")]
    Export {
        /// Show what would change, without writing anything (with --json, also show the contract)
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    Command::Export { dry_run }: Command,
) -> Result<Exit> {
    let outcome = init::export_contract(project, selection, dry_run, ui)?;
    ui.report(&outcome)
}

impl Render for ContractExportOutcome {
    fn render(&self, ui: &mut Ui) {
        let verb = if self.dry_run { "would write" } else { "wrote" };
        for path in &self.written {
            ui.say(format!("{verb} {path}"));
        }
        if self.written.is_empty() {
            ui.say("the contract and its scripts are up to date");
        }
    }
}
