//! `git env replay`: stages changes from the audit log again.

use crate::cli::complete::complete_names;
use crate::cli::flags::StageFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::history;
use crate::hub;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;

#[derive(clap::Args)]
#[command(after_help = "Examples:\
        \n  git env replay --correlation-id load-test --to feature\
        \n  git env replay 20260131-101523..20260131-104402 --apply")]
pub struct Args {
    /// An entry's id from `git env log`, or the start of the id; FIRST..LAST selects a range,
    /// including both ends
    #[arg(value_name = "ENTRIES")]
    range: Option<String>,
    /// Stage the changes in this member of the hub instead of this work tree
    #[arg(long, value_name = "MEMBER")]
    #[arg(add = complete_names(CompletionKind::Members))]
    to: Option<String>,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let member =
        args.to.as_ref().map(|name| hub::open_member(project, selection, name)).transpose()?;
    let (target, selection) = match &member {
        Some(member) => (&member.project, &member.selection),
        None => (project, selection),
    };
    let timing = args.stage.timing(ui, target, &[])?;
    let options = args.stage.change.options();
    let range = args.range.as_deref();
    let ports = hub::ReplayPorts::load(project, target, selection)?;
    let source = history::ReplaySource {
        project,
        adapt: &|worktree, file, key, edit| ports.translate(worktree, file, key, edit),
    };
    let outcome = history::replay(source, target, selection, range, timing, &options, ui);
    if member.is_some() {
        for note in target.notes.take().notes {
            project.notes.note(note);
        }
        ui.add_note(format!(
            "the target is {}; run `apply`, `reset` or `undo` in that directory",
            target.repo().root.display()
        ));
    }
    ui.report(&outcome?)
}
