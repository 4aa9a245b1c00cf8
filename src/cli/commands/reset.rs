//! `git env reset`

use crate::change::{self, Dropped};
use crate::cli::complete::offer;
use crate::cli::flags::ChangeFlags;
use crate::cli::render::Render;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::notes::{counted, listed};
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env reset --temporary LOG_LEVEL")]
pub struct Args {
    /// Only these keys
    #[arg(value_name = "KEY")]
    #[arg(add = offer(Names::Staged))]
    keys: Vec<String>,
    /// Drop temporary overrides instead, and restart the services that this affects
    #[arg(long)]
    temporary: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    if args.temporary {
        let outcome = change::reset_temporary(workspace, &args.keys, &args.change.options(), ui)?;
        return ui.report(&outcome);
    }
    let dropped = change::reset(workspace, &args.keys, None, args.change.dry_run, ui)?;
    ui.report(&dropped)
}

impl Render for Dropped {
    fn render(&self, ui: &mut Ui) {
        let verb = if self.dry_run { "would drop" } else { "dropped" };
        let keys = listed(self.dropped.iter().map(|edit| &edit.variable));
        self.declined.iter().for_each(|name| ui.say(format!("{verb} the request for {name}")));
        match self.dropped.len() {
            0 if !self.declined.is_empty() => {}
            0 => ui.say("nothing is staged"),
            count => ui.say(format!("{verb} {}: {keys}", counted(count, "staged change"))),
        }
    }
}
