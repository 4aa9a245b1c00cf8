//! `git env import`: stages the values of an export, or of a dotenvx or sops file.

use std::path::PathBuf;

use crate::cli::flags::{PackageFlag, StageFlags};
use crate::cli::stdin;
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::pluralize;
use crate::error::Result;
use crate::import::{self, ImportOutcome, ImportRequest, Input, Target};
use crate::project::{Project, Selection};

#[derive(clap::Args)]
#[command(after_help = "The source is never changed, and no variable is removed.\n\nExamples:\
        \n  git env import .env --encrypt\
        \n  heroku config --json | git env import - -e staging")]
pub struct Args {
    /// A dotenv, JSON, dotenvx or sops file of any name, or - for stdin
    #[arg(value_name = "FILE")]
    source: PathBuf,
    /// Import into the encrypted layer for a team, and create it if it is missing
    #[arg(long, conflicts_with = "file")]
    encrypt: bool,
    /// Import into this file
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    service: PackageFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let target = match &args.file {
        Some(file) => Target::File(project.to_tree_path(file)?),
        None if args.encrypt => Target::Encrypted,
        None => Target::Default,
    };
    let input = if args.source.as_os_str() == "-" {
        Input::from_stdin(stdin::read_piped("the input", "pipe an export in, or name a file")?)
    } else {
        Input::read(project, selection, &args.source)?
    };
    let request = ImportRequest { input, target, timing: args.stage.timing(ui, project, &[])? };
    let outcome = import::import(project, selection, &request, &args.stage.change.options(), ui)?;
    ui.report(&outcome)
}

impl Render for ImportOutcome {
    fn render(&self, ui: &mut Ui) {
        if self.unchanged > 0 {
            ui.say(format!("{} unchanged", pluralize(self.unchanged, "variable")));
        }
        self.outcome.render(ui);
    }

    fn exit(&self) -> Exit {
        self.outcome.exit()
    }
}
