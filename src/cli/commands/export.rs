//! `git env export`

use std::path::PathBuf;

use crate::cli::flags::ChoiceFlags;
use crate::cli::render::Render;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::notes::counted;
use crate::run::{self, ExportFormat, ExportRequest, Exported};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  eval \"$(git env export --format shell --reveal)\"")]
pub struct Args {
    #[arg(long, default_value = "dotenv")]
    format: FormatFlag,
    /// Write this file, with mode 0600, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave the secrets out, and exit 0
    #[arg(long)]
    no_secrets: bool,
    /// Write secrets to a file that git tracks or would add
    #[arg(long, value_name = "WHAT", value_parser = ["tracked"])]
    allow: Vec<String>,
    #[command(flatten)]
    choices: ChoiceFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatFlag {
    Dotenv,
    Json,
    Shell,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    let format = match args.format {
        FormatFlag::Dotenv => ExportFormat::Dotenv,
        FormatFlag::Json => ExportFormat::Json,
        FormatFlag::Shell => ExportFormat::Shell,
    };
    let choices = args.choices.choices(workspace)?;
    let request = ExportRequest {
        format,
        choices,
        without_secrets: args.no_secrets,
        output: args.output,
        allow_tracked: !args.allow.is_empty(),
    };
    let exported = run::export(workspace, &request, ui)?;
    ui.report(&exported)
}

impl Render for Exported {
    fn render(&self, ui: &mut Ui) {
        self.content.iter().for_each(|content| ui.file(content));
        self.file.iter().for_each(|file| {
            ui.say(format!(
                "wrote {} to {}",
                counted(self.exported.len(), "variable"),
                file.display()
            ))
        });
    }

    fn exit(&self) -> Exit {
        if self.complete { Exit::Done } else { Exit::No }
    }
}
