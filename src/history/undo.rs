//! `undo`: reverts applied changes, newest first. Edits that were made after a change are kept.

use std::collections::BTreeSet;

use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{AuditEntry, ChangeRecord, LinkChanges, Operation, State, Status};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// Undoes the last change. If the caller gave a correlation id, undoes all changes with that id.
pub fn undo(
    project: &Project,
    selection: &Selection,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let entries = changes_to_undo(project)?;
    let paths: Vec<_> = entries
        .iter()
        .flat_map(|entry| &entry.changes)
        .filter_map(|change| change.file.clone())
        .collect();
    let before = project.load_all_files(selection, &paths)?;

    let mut after = before.clone();
    let mut links = LinkChanges::new();
    for entry in &entries {
        // Undoing `key add` would remove a reader who still has the key. Undoing `key remove` would
        // bring back a retired key.
        if entry.operation.changes_access() {
            project.notes.note(HistoryNote::UndoSkipsAccessChange);
            continue;
        }
        let Some(record) = project.store.change_record(&entry.id)? else {
            let message = format!("the record of change {} has expired", entry.id);
            return Err(
                Error::new(Kind::Refused, message).hint(HistoryHint::LookInSnapshotsAndBackups)
            );
        };
        revert_change(project, selection, &record, &mut after)?;
        // If the change created a symlink, the undo removes the symlink and keeps its target.
        for (path, target) in record.links {
            let location = path.to_path(&project.repo().root);
            if after.content(&path).is_none()
                && location.read_link().is_ok_and(|found| found == *target)
            {
                links.insert(path, target);
            }
        }
    }
    if after.same_as(&before) {
        project.notes.note(HistoryNote::AlreadyUndone);
    }
    note_changes_left_in_index(project, &before, &after, options)?;

    let undoes = entries.into_iter().map(|entry| entry.id).collect();
    let plan = Plan { undoes, links, ..Plan::new(Operation::Undo, before, after) };
    session.execute(selection, &plan, options, observer)
}

/// Warns if git's index holds the change that is being undone, as it does after `--git-add`. The
/// next commit would then still contain the change.
fn note_changes_left_in_index(
    project: &Project,
    before: &State,
    after: &State,
    options: &Options,
) -> Result<()> {
    let mut objects = project.repo().object_reader()?;
    if options.git_add {
        return Ok(());
    }
    for path in &before.differing_files(after) {
        let Some(in_index) = objects.read(&format!(":0:{path}"))? else { continue };
        let is_committed =
            objects.find(&format!("HEAD:{path}"))?.is_some_and(|blob| blob.id == in_index.id);
        if !is_committed
            && before.content(path).is_some_and(|content| content.expose() == in_index.bytes)
        {
            project.notes.note(HistoryNote::UndoneChangeStillInIndex { file: path.to_string() });
        }
    }
    Ok(())
}

/// Returns the audit entries to undo, newest first. It is an error if there is none.
fn changes_to_undo(project: &Project) -> Result<Vec<AuditEntry>> {
    let mut entries = undoable_changes(project)?;
    let message = if project.caller.is_agent() {
        "there is no change of yours to undo"
    } else {
        "there is no change to undo"
    };
    let Some(correlation_id) = &project.caller.correlation_id else {
        if entries.is_empty() {
            return Err(
                Error::new(Kind::Refused, message).hint(HistoryHint::RestoreSnapshotForHandEdit)
            );
        }
        entries.truncate(1);
        return Ok(entries);
    };
    let (matching, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.correlation_id == *correlation_id);
    if matching.is_empty() {
        let known_ids = others.iter().map(|entry| entry.correlation_id.as_str());
        return Err(Error::new(Kind::Refused, format!("{message} with that correlation id"))
            .suggest(correlation_id, known_ids));
    }
    Ok(matching)
}

/// Returns the applied changes of this work tree that are not undone yet, newest first. An agent
/// can undo only its own changes.
fn undoable_changes(project: &Project) -> Result<Vec<AuditEntry>> {
    let worktree = project.store.worktree_id();
    let mut entries = project.store.audit_entries(worktree)?;
    let undone: BTreeSet<_> = entries.iter().flat_map(|entry| entry.undoes.clone()).collect();
    entries.retain(|entry| {
        matches!(entry.status, Status::Applied | Status::AppliedNotRestarted)
            && entry.worktree == worktree
            && entry.operation != Operation::Undo
            && (!project.caller.is_agent() || entry.author == project.caller.author)
            && !entry.changes.is_empty()
            && !undone.contains(&entry.id)
    });
    Ok(entries)
}

/// Reverts the change in `record` within `state`. Anything that was changed again later is kept.
fn revert_change(
    project: &Project,
    selection: &Selection,
    record: &ChangeRecord,
    state: &mut State,
) -> Result<()> {
    let ChangeRecord { before, after, .. } = record;
    for path in before.differing_files(after) {
        revert_file(project, selection, record, &path, state)?;
    }
    for key in before.overrides.keys().chain(after.overrides.keys()) {
        if state.overrides.get(key) == after.overrides.get(key) {
            match before.overrides.get(key) {
                Some(value) => state.overrides.insert(key.clone(), value.clone()),
                None => state.overrides.remove(key),
            };
        }
    }
    if state.environment == after.environment {
        state.environment.clone_from(&before.environment);
    }
    Ok(())
}

/// Restores the exact bytes of a file that was not edited after the change. In an edited file,
/// reverts only the parts that the change made.
fn revert_file(
    project: &Project,
    selection: &Selection,
    record: &ChangeRecord,
    path: &TreePath,
    state: &mut State,
) -> Result<()> {
    if let Some(error) = state.unreadable.get(path) {
        return Err(error.clone());
    }
    if state.content(path) == record.after.content(path) {
        state.copy_file_from(&record.before, path);
        return Ok(());
    }
    let file = path.to_string();
    if state.content(path).is_none() {
        let message = format!("{path} has been deleted since the change; nothing was undone");
        return Err(Error::new(Kind::Conflict, message).hint(HistoryHint::RestoreDeletedFile));
    }
    if record.links.contains_key(path) {
        project.notes.note(HistoryNote::UndoSkipsEditedSymlink { file });
        return Ok(());
    }
    let (Ok(before), Ok(after)) = (record.before.document(path), record.after.document(path))
    else {
        if FileFormat::of(path).is_supported() {
            project.notes.note(HistoryNote::UndoSkipsUnparsableFile { file });
        } else {
            project.notes.note(HistoryNote::UndoSkipsUnsupportedFile { file });
        }
        return Ok(());
    };
    let (reverted, edited_again) = state.document(path)?.without_change(&before, &after)?;
    if !edited_again.is_empty() {
        let redactor = project.redactor_for_state(selection, state)?;
        let keys = edited_again.iter().map(|key| redactor.stored_key(&after, key)).collect();
        project.notes.note(HistoryNote::UndoSkipsEditedKeys { file, keys });
    }
    state.set_document(reverted.into())
}
