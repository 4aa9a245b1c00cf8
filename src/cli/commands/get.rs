//! `git env get`: prints the value of one variable.

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, PackageFlag, RefreshFlag};
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, Variable};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  curl \"$(git env get API_URL)/health\"")]
pub struct Args {
    /// The name of the variable (in JSON, YAML or TOML, a path such as servers[0].host; in INI, section.name)
    #[arg(add = complete_names(CompletionKind::Keys))]
    key: String,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: PackageFlag,
    #[command(flatten)]
    refresh: RefreshFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    let selection = &args.service.select(project, selection)?;
    let file = args.file.path(project)?;
    let variable = query::get(project, selection, &args.key, file.as_ref(), ui)?;
    ui.report(&variable)
}

impl Render for Variable {
    fn render(&self, ui: &mut Ui) {
        if let Some(value) = &self.value {
            ui.value(value);
        }
    }
}
