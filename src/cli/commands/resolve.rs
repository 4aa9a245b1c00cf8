//! `git env resolve`: settles a merge conflict in an encrypted file.

use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::format::Side;
use crate::project::{Project, Selection};
use crate::team::{self, SideChoice};

#[derive(clap::Args)]
#[command(after_help = "`git env diff` shows both sides, and says which one is yours.\n\
    With no key and no side, this merges the file again by name, as the merge driver does.\n\n\
    Example:\n  git env resolve API_KEY --theirs")]
pub struct Args {
    /// The keys to settle (default: every key in conflict)
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Keep git's "ours": your branch in a merge, but the new base in a rebase
    #[arg(long, conflicts_with = "theirs")]
    ours: bool,
    /// Keep git's "theirs": the other branch in a merge, but your own change in a rebase or a
    /// stash pop
    #[arg(long)]
    theirs: bool,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let file = args.file.path(project)?;
    let options = args.change.options();
    let side = match (args.ours, args.theirs) {
        (true, _) => Side::Ours,
        (_, true) => Side::Theirs,
        _ if args.keys.is_empty() => {
            let outcome = team::merge_again(project, selection, file.as_ref(), &options, ui)?;
            return ui.report(&outcome);
        }
        _ => {
            return Err(Error::new(Kind::Usage, "choose a side with `--ours` or `--theirs`")
                .hint_text("`git env diff` shows both sides"));
        }
    };
    let choice = SideChoice { side, keys: &args.keys, file: file.as_ref() };
    let outcome = team::resolve_with_side(project, selection, &choice, &options, ui)?;
    ui.report(&outcome)
}
