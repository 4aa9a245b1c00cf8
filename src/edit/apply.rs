//! `apply`: writes staged edits to the files.

use super::conflicts::check_conflicts;
use super::stage::{SplitStage, files_changed_by, split_stage, staged_state};
use crate::diagnostic::EditNote;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::store::{Operation, StagedEdit};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// Applies the staged edits of `names`, which are keys or files, or all edits if `names` is empty.
pub fn apply(
    project: &Project,
    selection: &Selection,
    names: &[String],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let SplitStage { selected, remaining } = split_stage(project, names, None)?;
    if selected.is_empty() {
        project.notes.note(EditNote::NothingStaged);
    }
    let before = project.load_all_files(selection, &files_changed_by(&selected))?;
    check_conflicts(&before, &selected)?;
    let after = staged_state(project, &before, &selected)?;
    let plan = Plan {
        stage: if selected.is_empty() { None } else { Some(remaining) },
        correlation_id: common_correlation_id(&selected),
        ..Plan::new(Operation::Apply, before, after)
    };
    session.execute(selection, &plan, options, observer)
}

/// The correlation id of `edits`, if they all have the same id.
fn common_correlation_id(edits: &[StagedEdit]) -> Option<String> {
    let first = &edits.first()?.correlation_id;
    if edits.iter().all(|edit| edit.correlation_id == *first) { first.clone() } else { None }
}
