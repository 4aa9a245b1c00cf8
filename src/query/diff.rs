//! `diff`: shows the staged changes and the manual edits, or compares the files with an earlier state.

use serde::Serialize;

use crate::edit::PlannedEdits;
use crate::error::Result;
use crate::fs::TreePath;
use crate::history::{Earlier, IfTooOld, state_at, state_before_manual_edits, with_committed_file};
use crate::hub::follow_ports;
use crate::project::{Change, Project, Selection};
use crate::store::State;
use crate::team::{ConflictDiff, diff_conflicts};
use crate::transaction::{Comparison, Diff, comparison_redactor};

/// What `diff` compares.
#[derive(Clone, Copy)]
pub enum DiffRange<'a> {
    /// The files with the result of the staged changes.
    Staged,
    /// The files before the manual edits with the current files.
    ManualEdits,
    /// A snapshot or a time with another, or with the current files if `to` is `None`.
    Earlier { from: &'a Earlier, to: Option<&'a Earlier> },
}

/// The result of `diff` without arguments.
#[derive(Debug, Serialize)]
pub struct PendingChanges {
    #[serde(flatten)]
    pub staged: Comparison,
    /// The manual edits since the last applied change or named snapshot.
    pub hand_edits: Vec<Change>,
    pub hand_edit_diff: Diff,
    /// The encrypted files that have a merge conflict.
    pub conflicts: Vec<ConflictDiff>,
}

/// The staged changes and the manual edits. With `file`, only those of that file.
pub fn pending_changes(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
) -> Result<PendingChanges> {
    let manual = diff(project, selection, DiffRange::ManualEdits, file)?;
    let staged = diff(project, selection, DiffRange::Staged, file)?;
    let conflicts = diff_conflicts(project, selection, file)?;
    Ok(PendingChanges {
        staged,
        hand_edits: manual.changes,
        hand_edit_diff: manual.diff,
        conflicts,
    })
}

/// Compares the two ends of `range`. With `file`, shows only the changes to that file.
pub fn diff(
    project: &Project,
    selection: &Selection,
    range: DiffRange,
    file: Option<&TreePath>,
) -> Result<Comparison> {
    let mut current = project.load_all_files(selection, &[])?;
    let (before, mut after) = match range {
        DiffRange::Staged => {
            let edits = project.store.staged_edits()?;
            project.load_files(&mut current, edits.iter().map(|edit| &edit.file));
            let change = PlannedEdits {
                project,
                selection,
                edits: &edits,
                remaining: &[],
                is_preview: true,
            };
            let (staged, _) = project.notes.muted(|| change.result(follow_ports, &mut current))?;
            (current, staged)
        }
        DiffRange::ManualEdits => {
            let mut baseline = state_before_manual_edits(project, &current)?;
            baseline.copy_conflicted_files_from(&current);
            (baseline, current)
        }
        DiffRange::Earlier { from, to } => {
            let before = earlier_state(project, &current, from)?;
            match to {
                Some(to) => (before, earlier_state(project, &current, to)?),
                None => {
                    project.load_files(&mut current, before.files.keys());
                    (before, current)
                }
            }
        }
    };
    let redactor = comparison_redactor(project, selection, &before, &after)?;
    if let Some(file) = file {
        let mut one_file_changed: State = before.clone();
        one_file_changed.copy_file_from(&after, file);
        after = one_file_changed;
    }
    Ok(Comparison::new(&before, &after, &redactor))
}

/// The files of a snapshot or of a time. `current` must come from `load_all_files`.
pub(super) fn earlier_state(
    project: &Project,
    current: &State,
    earlier: &Earlier,
) -> Result<State> {
    match earlier {
        Earlier::Time(time) => Ok(state_at(project, current, *time, IfTooOld::UseOldest)?.state),
        Earlier::Snapshot(name) => {
            let mut snapshots = project.store.snapshots()?;
            let manifest = snapshots.find(name)?;
            Ok(snapshots.load(&manifest)?.state)
        }
        Earlier::Commit { revision, file } => with_committed_file(project, current, revision, file),
    }
}
