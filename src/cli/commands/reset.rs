//! `git env reset`: discards staged changes or temporary overrides.

use crate::cli::complete::complete_names;
use crate::cli::flags::ChangeFlags;
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{comma_list, pluralize};
use crate::edit::{self, ResetOutcome};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env reset --temporary LOG_LEVEL")]
pub struct Args {
    /// Discard only the changes to these keys (default: all)
    #[arg(value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Staged))]
    keys: Vec<String>,
    /// Discard temporary overrides instead of staged changes, and restart the affected services
    #[arg(long)]
    temporary: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    if args.temporary {
        let outcome =
            edit::reset_temporary(project, selection, &args.keys, &args.change.options(), ui)?;
        return ui.report(&outcome);
    }
    let outcome = edit::reset(project, selection, &args.keys, None, args.change.dry_run, ui)?;
    ui.report(&outcome)
}

impl Render for ResetOutcome {
    fn render(&self, ui: &mut Ui) {
        let verb = if self.dry_run { "would discard" } else { "discarded" };
        let keys = comma_list(self.discarded.iter().map(|edit| &edit.variable));
        self.declined.iter().for_each(|name| ui.say(format!("{verb} the request for {name}")));
        match self.discarded.len() {
            0 if !self.declined.is_empty() => {}
            0 => ui.say("nothing is staged"),
            count => ui.say(format!("{verb} {}: {keys}", pluralize(count, "staged change"))),
        }
    }
}
