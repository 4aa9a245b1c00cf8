//! `apply`: writes staged edits to the files.

use super::conflicts::check_conflicts;
use super::followers::{Follow, PlannedEdits};
use super::other_trees::note_replaced_secrets;
use super::rename::check_renames_current;
use super::stage::{SplitStage, files_changed_by, split_stage};
use crate::diagnostic::EditNote;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection, WriteSession};
use crate::store::{AuditItem, Operation, StagedEdit, renames_in};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// Applies the staged edits of `names`, which are keys or files, or all edits if `names` is empty.
pub fn apply(
    project: &Project,
    selection: &Selection,
    names: &[String],
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    apply_selected(
        &session,
        selection,
        split_stage(project, names, None)?,
        follow,
        options,
        observer,
    )
}

/// One change of the stage, with the edits that made it when it was selected.
pub struct StagedChange {
    item: AuditItem,
    edits: Vec<StagedEdit>,
}

impl StagedChange {
    pub fn select(project: &Project, item: AuditItem) -> Result<Self> {
        Ok(Self { edits: split_at_change(project, &item)?.selected, item })
    }
}

/// Applies exactly the edits of `change`. Fails if the stage now has other edits for it.
pub fn apply_one_change(
    project: &Project,
    selection: &Selection,
    change: &StagedChange,
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let stage = split_at_change(project, &change.item)?;
    if stage.selected != change.edits {
        let message = "the stage has changed since the preview; nothing was applied";
        return Err(Error::new(Kind::Refused, message));
    }
    apply_selected(&session, selection, stage, follow, options, observer)
}

/// Selects the staged edit that makes `change`, and not the same key in other files. If no edit of
/// a single key makes the change, all staged edits of its file are selected.
fn split_at_change(project: &Project, change: &AuditItem) -> Result<SplitStage> {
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
    Ok(SplitStage::new(edits, |edit| {
        files.contains(&edit.file) && (!is_separable || has_key(edit))
    }))
}

fn apply_selected(
    session: &WriteSession,
    selection: &Selection,
    SplitStage { selected, remaining }: SplitStage,
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let project = session.project;
    if selected.is_empty() {
        project.notes.note(EditNote::NothingStaged);
    }
    let mut before = project.load_all_files(selection, &files_changed_by(&selected))?;
    check_conflicts(&before, &selected)?;
    check_renames_current(project, selection, &before, &selected)?;
    let (edits, is_preview) = (&selected, options.dry_run);
    let change = PlannedEdits { project, selection, edits, remaining: &remaining, is_preview };
    let (after, remaining) = change.result(follow, &mut before)?;
    let is_rename = !selected.is_empty() && selected.iter().all(StagedEdit::is_rename);
    let operation = if is_rename { Operation::Rename } else { Operation::Apply };
    let plan = Plan {
        stage: if selected.is_empty() { None } else { Some(remaining) },
        correlation_id: common_correlation_id(&selected),
        renames: renames_in(&selected),
        ..Plan::new(operation, before, after)
    };
    let mut outcome = session.execute(selection, &plan, options, observer)?;
    if is_rename {
        outcome.renames.clone_from(&plan.renames);
    }
    note_replaced_secrets(project, &plan, outcome.status);
    Ok(outcome)
}

/// The correlation id of `edits`, if they all have the same id.
fn common_correlation_id(edits: &[StagedEdit]) -> Option<String> {
    let first = &edits.first()?.correlation_id;
    if edits.iter().all(|edit| edit.correlation_id == *first) { first.clone() } else { None }
}
