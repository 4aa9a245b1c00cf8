//! `git env explain`

use crate::cli::complete::offer;
use crate::cli::flags::ServiceFlag;
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, Exit, PLAIN, Ui};
use crate::error::Result;
use crate::notes::listed;
use crate::query::Names;
use crate::query::{self, Explanation, Variable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env explain PORT -e production")]
pub struct Args {
    #[arg(add = offer(Names::Keys))]
    key: String,
    #[command(flatten)]
    service: ServiceFlag,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    args.service.aim(workspace)?;
    ui.report(&query::explain(workspace, &args.key, None)?)
}

impl Render for Explanation {
    fn render(&self, ui: &mut Ui) {
        let place = |variable: &Variable| match variable.line {
            Some(line) => format!("{}:{line}", variable.source),
            None => variable.source.clone(),
        };
        ui.line(BOLD, render::assignment(&self.variable));
        ui.line(
            PLAIN,
            format!("  from {}, in environment {}", place(&self.variable), self.environment),
        );
        self.loader
            .iter()
            .for_each(|loader| ui.line(PLAIN, format!("  as {} reads it", loader.title())));
        if !self.references.is_empty() {
            ui.line(PLAIN, format!("  built from {}", listed(&self.references)));
        }
        for hidden in &self.hides {
            ui.line(PLAIN, format!("  hides {}: {}", place(hidden), render::assignment(hidden)));
        }
    }
}
