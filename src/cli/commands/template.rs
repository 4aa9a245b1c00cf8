//! `git env template`: keeps config files and their template in sync.

use std::path::PathBuf;

use crate::cli::flags::{ServiceFlag, StageFlags};
use crate::cli::style::PLAIN;
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::template::{self, AllowedFiles, FillPlan};

/// Keep config files in sync with a template such as .env.example
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git pull && git env template fill --apply")]
pub enum Command {
    /// Stage the template's keys that are missing from the config files, and ask for secret values
    #[command(after_help = "Example:\n  git env template fill --apply")]
    Fill(Flags),
    /// Stage the keys that are missing from the template, without their values
    #[command(after_help = "Example:\n  git env template update")]
    Update(Flags),
    /// Allow a tracked symlink or $file: reference to point to a file outside the work tree
    #[command(after_help = "Example:\n  git env template allow ~/.config/acme/credentials.json")]
    Allow {
        /// The file to allow; omit it to list the allowed files
        path: Option<PathBuf>,
        /// Remove the file from the allowed files
        #[arg(long, requires = "path")]
        remove: bool,
    },
}

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::Allow { path, remove } => {
            ui.report(&template::allow_file(project, path.as_deref(), !remove)?)
        }
        Command::Fill(Flags { service, stage }) => {
            let selection = &service.select(project, selection)?;
            let timing = stage.timing(ui, project, &[])?;
            let plan = FillPlan::plan(project, selection, false)?;
            let outcome = plan.fill(timing, &stage.change.options(), ui)?;
            ui.report(&outcome)
        }
        Command::Update(Flags { service, stage }) => {
            let selection = &service.select(project, selection)?;
            let timing = stage.timing(ui, project, &[])?;
            let options = stage.change.options();
            let outcome = template::update_template(project, selection, timing, &options, ui)?;
            ui.report(&outcome)
        }
    }
}

impl Render for AllowedFiles {
    fn render(&self, ui: &mut Ui) {
        self.allowed.iter().for_each(|path| ui.line(PLAIN, path.display()));
        if self.allowed.is_empty() {
            ui.say("no files outside the work tree are allowed");
        }
    }
}
