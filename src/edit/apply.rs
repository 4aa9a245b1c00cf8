//! `apply`: writes staged edits to the files.

use super::conflicts::check_conflicts;
use super::stage::{SplitStage, files_changed_by, split_stage, staged_state};
use crate::diagnostic::EditNote;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection, WriteSession};
use crate::store::{AuditItem, Operation, StagedEdit};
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
    apply_selected(&session, selection, split_stage(project, names, None)?, options, observer)
}

/// Applies the staged edit that makes `change`, and leaves the same key in other files staged. If
/// no edit of a single key makes the change, all staged edits of its file are applied.
pub fn apply_one_change(
    project: &Project,
    selection: &Selection,
    change: &AuditItem,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let edits = project.store.staged_edits()?;
    // A staged edit also changes the symlinks that lead to its file.
    let real_path =
        |file: &TreePath| file.resolve_symlinks(&project.repo().root).unwrap_or(file.clone());
    let target = change.file.as_ref().map(real_path);
    let mut files = files_changed_by(&edits);
    files.retain(|file| Some(real_path(file)) == target);

    let has_key = |edit: &StagedEdit| change.variable == Some(edit.display_key());
    let edits_of_file = || edits.iter().filter(|edit| files.contains(&edit.file));
    let is_separable =
        edits_of_file().any(has_key) && !edits_of_file().any(StagedEdit::is_whole_file);
    let (selected, remaining) = edits
        .into_iter()
        .partition(|edit| files.contains(&edit.file) && (!is_separable || has_key(edit)));
    apply_selected(&session, selection, SplitStage { selected, remaining }, options, observer)
}

fn apply_selected(
    session: &WriteSession,
    selection: &Selection,
    SplitStage { selected, remaining }: SplitStage,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let project = session.project;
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
