//! `git env export`: prints the variables for another program.

use std::path::PathBuf;

use crate::cli::flags::{OverrideFlags, RefreshFlag};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::pluralize;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::run::{self, ExportFormat, ExportOutcome, ExportRequest};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  eval \"$(git env export --format shell --reveal)\"")]
pub struct Args {
    /// The output format
    #[arg(long, default_value = "dotenv")]
    format: FormatFlag,
    /// Write to this file instead of stdout; only you can read it (mode 0600)
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Omit the secrets, and exit with status 0 unless a whole layer is left out
    #[arg(long)]
    no_secrets: bool,
    /// Override a safety check: write secrets to a file that git tracks or does not ignore
    #[arg(long, value_name = "CHECK", value_parser = ["tracked"])]
    allow: Vec<String>,
    #[command(flatten)]
    overrides: OverrideFlags,
    #[command(flatten)]
    refresh: RefreshFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatFlag {
    Dotenv,
    Json,
    Shell,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    let format = match args.format {
        FormatFlag::Dotenv => ExportFormat::Dotenv,
        FormatFlag::Json => ExportFormat::Json,
        FormatFlag::Shell => ExportFormat::Shell,
    };
    let selection = &args.overrides.service.select(project, selection)?;
    let overrides = args.overrides.into_overrides()?;
    let request = ExportRequest {
        format,
        overrides,
        without_secrets: args.no_secrets,
        output: args.output,
        allow_tracked: !args.allow.is_empty(),
    };
    let exported = run::export(project, selection, &request, ui)?;
    ui.report(&exported)
}

impl Render for ExportOutcome {
    fn render(&self, ui: &mut Ui) {
        if let Some(content) = &self.content {
            ui.file(content);
        }
        if let Some(file) = &self.file {
            let count = pluralize(self.exported.len(), "variable");
            ui.say(format!("wrote {count} to {}", file.display()));
        }
    }

    fn exit(&self) -> Exit {
        if self.complete { Exit::Done } else { Exit::No }
    }
}
