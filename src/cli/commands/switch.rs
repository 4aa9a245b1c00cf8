//! `git env use`: switches or lists environments.

use crate::cli::complete::complete_names;
use crate::cli::flags::ChangeFlags;
use crate::cli::style::{GREEN, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::edit::{self, Environments};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env use staging")]
pub struct Args {
    /// The environment to switch to; omit it to list the environments
    #[arg(value_name = "ENV")]
    #[arg(add = complete_names(CompletionKind::Environments))]
    name: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let Some(name) = args.name else {
        return ui.report(&edit::list_environments(project, selection)?);
    };
    let outcome = edit::use_environment(project, selection, &name, &args.change.options(), ui)?;
    ui.report(&outcome)
}

impl Render for Environments {
    fn render(&self, ui: &mut Ui) {
        for name in &self.environments {
            if *name == self.environment {
                ui.spans(&[(PLAIN, "* "), (GREEN, name)]);
            } else {
                ui.spans(&[(PLAIN, "  "), (PLAIN, name)]);
            }
        }
    }
}
