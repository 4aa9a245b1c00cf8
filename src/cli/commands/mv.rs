//! `git env mv`: stages the renaming of a key, and lists the code that still has the old name.

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, PackageFlag, StageFlags};
use crate::cli::render::table;
use crate::cli::style::{DIM, PLAIN, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::pluralize;
use crate::edit::{self, Mention, RenameOutcome};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::store::Rename;

/// A name such as PORT can be on hundreds of lines. `--json` has them all.
const MAX_MENTIONS_SHOWN: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "It changes the layers of every environment, the templates, .git-env.toml \
        and references\nsuch as ${OLD}. It lists the code that has the old name, and does not \
        change it.\n\nExamples:\
        \n  git env mv DB_URL DATABASE_URL --apply\
        \n  git env mv -f config/app.yaml database.pool database.pool_size")]
pub struct Args {
    /// The key to rename (in JSON, YAML or TOML, a path such as servers[0].host; in INI, section.name)
    #[arg(add = complete_names(CompletionKind::KeysInAllLayers))]
    old: String,
    /// Its new name
    new: String,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: PackageFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let selection = &args.service.select(project, selection)?;
    let timing = args.stage.timing(ui, project, &[&args.old, &args.new])?;
    let rename = Rename {
        old: args.old,
        new: args.new,
        directory: selection.directory.clone(),
        for_service: selection.service.is_some(),
        file: args.file.path(project)?,
    };
    let options = args.stage.change.options();
    let outcome = edit::rename(project, selection, &[rename], timing, &options, ui)?;
    ui.report(&outcome)
}

impl Render for RenameOutcome {
    fn render(&self, ui: &mut Ui) {
        if !self.mentions.is_empty() {
            let count = pluralize(self.mentions.len(), "line");
            ui.line(YELLOW, format!("# The old name is still on {count}, for you to change"));
            let row = |Mention { file, line, is_read }: &Mention| {
                [format!("{file}:{line}"), if *is_read { "reads it" } else { "names it" }.into()]
            };
            table(ui, "  ", [PLAIN, DIM], self.mentions.iter().take(MAX_MENTIONS_SHOWN).map(row));
            if self.mentions.len() > MAX_MENTIONS_SHOWN {
                let rest = self.mentions.len() - MAX_MENTIONS_SHOWN;
                ui.line(DIM, format!("  and {rest} more, which `--json` lists"));
            }
        }
        self.outcome.render(ui);
    }

    fn exit(&self) -> Exit {
        self.outcome.exit()
    }
}
