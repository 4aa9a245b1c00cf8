//! `git env contract`

use crate::cli::render::Render;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::init::{self, ContractWritten};
use crate::workspace::Workspace;

/// Describe how the project runs, for tools that do not have git env
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env contract export && harness/scripts/start-server.sh")]
pub enum Command {
    /// Write harness/config/environment.json, and scripts to set up, start and tear down
    #[command(after_help = "Example:\n  git env contract export --dry-run")]
    Export {
        /// Say what would change, and write nothing; with --json, show the contract
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(
    ui: &mut Ui,
    workspace: &mut Workspace,
    Command::Export { dry_run }: Command,
) -> Result<Exit> {
    let outcome = init::export_contract(workspace, dry_run, ui)?;
    ui.report(&outcome)
}

impl Render for ContractWritten {
    fn render(&self, ui: &mut Ui) {
        self.written.iter().for_each(|path| {
            ui.say(format!("{} {path}", if self.dry_run { "would write" } else { "wrote" }))
        });
        if self.written.is_empty() {
            ui.say("the contract and its scripts are up to date");
        }
    }
}
