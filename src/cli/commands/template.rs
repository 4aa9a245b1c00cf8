//! `git env template`

use std::path::PathBuf;

use crate::change::{self, AllowedFiles, Filling};
use crate::cli::flags::{ServiceFlag, StageFlags};
use crate::cli::render::Render;
use crate::cli::ui::{Exit, PLAIN, Ui};
use crate::error::Result;
use crate::workspace::Workspace;

/// Keep the files and their template, such as .env.example, in step
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git pull && git env template fill --apply")]
pub enum Command {
    /// Stage the keys that the template has and the files lack, and ask for the secrets
    #[command(after_help = "Example:\n  git env template fill --apply")]
    Fill(Flags),
    /// Stage the keys that the files have and the template lacks, without their values
    #[command(after_help = "Example:\n  git env template update")]
    Update(Flags),
    /// Let a tracked symlink or $file: reference reach a file outside the work tree
    #[command(after_help = "Example:\n  git env template allow ~/.config/acme/credentials.json")]
    Allow {
        /// With none, list those that are allowed
        path: Option<PathBuf>,
        /// Stop allowing it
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

pub fn run(ui: &mut Ui, workspace: &mut Workspace, command: Command) -> Result<Exit> {
    let (Flags { service, stage }, fills) = match command {
        Command::Allow { path, remove } => {
            return ui.report(&change::allow_file(workspace, path.as_deref(), !remove)?);
        }
        Command::Fill(flags) => (flags, true),
        Command::Update(flags) => (flags, false),
    };
    service.aim(workspace)?;
    let (timing, options) = (stage.timing(ui, workspace, &[])?, stage.change.options());
    let outcome = match fills {
        true => Filling::plan(workspace, false)?.fill(timing, &options, ui)?,
        false => change::update_template(workspace, timing, &options, ui)?,
    };
    ui.report(&outcome)
}

impl Render for AllowedFiles {
    fn render(&self, ui: &mut Ui) {
        self.allowed.iter().for_each(|path| ui.line(PLAIN, path.display()));
        if self.allowed.is_empty() {
            ui.say("tracked files may read nothing outside the work tree");
        }
    }
}
