//! `git env export`: prints the variables for another program.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::cli::flags::{OverrideFlags, RefreshFlag};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::pluralize;
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection};
use crate::run::{self, ExportFormat, ExportOutcome, ExportRequest, GithubExport, RunnerOutput};
use crate::secret::Redacted;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  eval \"$(git env export --format shell --reveal)\"\
        \n  git env export --format github --only 'STRIPE_*'")]
pub struct Args {
    /// The output format. In a GitHub Actions job, github masks the secrets and sets the variables
    /// for the later steps; it needs no --reveal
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
    Github,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    let format = match args.format {
        FormatFlag::Dotenv => ExportFormat::Dotenv,
        FormatFlag::Json => ExportFormat::Json,
        FormatFlag::Shell => ExportFormat::Shell,
        FormatFlag::Github => return run_for_github(ui, project, selection, args),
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

fn run_for_github(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    args: Args,
) -> Result<Exit> {
    if args.output.is_some() {
        return Err(Error::new(Kind::Usage, "`--format github` writes to the file in GITHUB_ENV")
            .hint_text("leave out `-o`"));
    }
    let selection = &args.overrides.service.select(project, selection)?;
    let overrides = args.overrides.into_overrides()?;
    let output = &mut StepOutput { is_stderr: ui.is_json() };
    ui.report(&run::export_to_github(project, selection, &overrides, args.no_secrets, output)?)
}

/// The runner reads commands from both streams. With `--json`, stdout has only the result.
struct StepOutput {
    is_stderr: bool,
}

impl RunnerOutput for StepOutput {
    fn path(&self) -> &Path {
        Path::new(if self.is_stderr { "/dev/stderr" } else { "/dev/stdout" })
    }

    fn is_terminal(&self) -> bool {
        if self.is_stderr { io::stderr().is_terminal() } else { io::stdout().is_terminal() }
    }

    fn send(&mut self, commands: &Redacted) -> Result<()> {
        let stream: &mut dyn Write =
            if self.is_stderr { &mut io::stderr() } else { &mut io::stdout() };
        let sent = stream.write_all(commands.as_str().as_bytes()).and_then(|()| stream.flush());
        sent.map_err(|cause| Error::io("write the masks to", self.path(), cause))
    }
}

impl Render for GithubExport {
    fn render(&self, ui: &mut Ui) {
        let count = pluralize(self.exported.len(), "variable");
        ui.say(format!("set {count} for the later steps, {} masked", self.masked.len()));
    }

    fn exit(&self) -> Exit {
        if self.complete { Exit::Done } else { Exit::No }
    }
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
