//! `git env explain`: shows where a variable's value comes from.

use crate::cli::complete::complete_names;
use crate::cli::flags::{PackageFlag, RefreshFlag};
use crate::cli::render;
use crate::cli::style::{BOLD, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::comma_list;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, Explanation, Variable};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env explain PORT -e production")]
pub struct Args {
    /// The name of the variable
    #[arg(add = complete_names(CompletionKind::Keys))]
    key: String,
    #[command(flatten)]
    service: PackageFlag,
    #[command(flatten)]
    refresh: RefreshFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    let selection = &args.service.select(project, selection)?;
    let explanation = query::explain(project, selection, &args.key, None, ui)?;
    ui.report(&explanation)
}

impl Render for Explanation {
    fn render(&self, ui: &mut Ui) {
        let location = |variable: &Variable| match variable.line {
            Some(line) => format!("{}:{line}", variable.source),
            None => variable.source.clone(),
        };
        ui.line(BOLD, render::assignment(&self.variable));
        ui.line(
            PLAIN,
            format!("  from {}, in environment {}", location(&self.variable), self.environment),
        );
        if let Some(loader) = self.loader.filter(|_| self.is_read_by_loader) {
            ui.line(PLAIN, format!("  as {} reads it", loader.title()));
        }
        if !self.references.is_empty() {
            ui.line(PLAIN, format!("  built from {}", comma_list(&self.references)));
        }
        for overridden in &self.overridden {
            ui.line(
                PLAIN,
                format!("  overrides {}: {}", location(overridden), render::assignment(overridden)),
            );
        }
    }
}
