//! `undo`: reverts applied changes, newest first, or any one entry of the log. Edits that were made
//! after a change are kept.

use std::collections::BTreeSet;

use super::entry_ids::index_of;
use super::restore_encrypted::keep_current_readers;
use super::restore_symlinks::SymlinkRestorer;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{AuditEntry, ChangeRecord, LinkChanges, Operation, State};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// Undoes the log entry with `entry_id`. Without one, undoes the last applied change, or all changes
/// that have the caller's correlation id.
pub fn undo(
    project: &Project,
    selection: &Selection,
    entry_id: Option<&str>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut before = project.load_all_files(selection, &[])?;
    let entries = match entry_id {
        Some(id) => vec![named_change(project, id)?],
        None => changes_to_undo(project)?,
    };
    let paths: Vec<_> = entries
        .iter()
        .flat_map(|entry| &entry.changes)
        .filter_map(|change| change.file.clone())
        .collect();
    let named = entry_id.is_some();
    let guessed = if named { BTreeSet::new() } else { project.guessed_files(&before, &paths)? };
    project.load_files(&mut before, &paths);

    let mut after = before.clone();
    let mut links = LinkChanges::new();
    for entry in &entries {
        // Undoing `key add` would remove a reader who still has the key. Undoing `key remove` would
        // bring back a retired key.
        if entry.operation.changes_access() {
            project.notes.note(HistoryNote::UndoSkipsAccessChange);
            continue;
        }
        let mut record = project.store.required_change_record(&entry.id)?.without_syntax_error();
        for path in &record.before.differing_files(&record.after) & &guessed {
            if after.content(&path) != record.after.content(&path) {
                record.before.copy_file_from(&record.after, &path);
                let (file, entry) = (path.to_string(), entry.id.clone());
                project.notes.note(HistoryNote::UndoSkipsGuessedFile { file, entry });
            }
        }
        if entry.operation.is_recording() {
            check_revertible(entry, &record, &before)?;
        }
        revert_change(project, selection, &record, &mut after)?;
        links.extend(restore_deleted_links(project, entry, &record, &mut before, &mut after)?);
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
        if entry_id.is_none() {
            project.notes.hint(HistoryHint::UndoEarlierChange);
        }
    }
    note_changes_left_in_index(project, &before, &after, options)?;

    let undone_renames = entries.iter().flat_map(|entry| entry.renames.clone()).collect();
    let undoes = entries.into_iter().map(|entry| entry.id).collect();
    let plan = Plan { undoes, undone_renames, links, ..Plan::new(Operation::Undo, before, after) };
    session.execute(selection, &plan, options, observer)
}

/// Refuses a recorded edit that could only be reverted in part, or by overwriting another file.
fn check_revertible(entry: &AuditEntry, record: &ChangeRecord, current: &State) -> Result<()> {
    if let Some(path) = entry.relinked.first() {
        let message =
            format!("that edit made {path} a symlink to another file; nothing was undone");
        return Err(Error::new(Kind::Refused, message).hint(HistoryHint::ChangeSymlinkBack));
    }
    for path in record.before.differing_files(&record.after) {
        let is_edited_since =
            current.content(&path).is_some_and(|now| Some(now) != record.after.content(&path));
        if is_edited_since
            && [&record.before, &record.after].iter().any(|state| state.document(&path).is_err())
        {
            let message = format!(
                "{path} has been edited since, and the keys of that edit cannot be read; nothing was undone"
            );
            let error = Error::new(Kind::Conflict, message);
            return Err(match entry.snapshot.clone() {
                Some(snapshot) => error.hint(HistoryHint::RestoreWholeFile { snapshot }),
                None => error,
            });
        }
    }
    Ok(())
}

/// Plans to create the symlinks again that the change deleted.
fn restore_deleted_links(
    project: &Project,
    entry: &AuditEntry,
    record: &ChangeRecord,
    before: &mut State,
    after: &mut State,
) -> Result<LinkChanges> {
    let is_own = entry.operation != Operation::Git;
    let own_links = record.links.keys().filter(|_| is_own).collect();
    SymlinkRestorer { project, links: &record.links, own_links }.plan_links(before, after)
}

/// Finds the log entry with this id, and checks that the caller can undo it.
fn named_change(project: &Project, id: &str) -> Result<AuditEntry> {
    let mut entries = project.store.audit_entries("")?;
    let entry = entries.swap_remove(index_of(&entries, id)?);
    let problem = if !entry.changed_config() {
        "did not change the config"
    } else if entry.worktree != project.store.worktree_id() {
        "was made in another work tree"
    } else if project.caller.is_agent()
        && (entry.author != project.caller.author || entry.operation.is_recording())
    {
        "was not made by this agent"
    } else {
        return Ok(entry);
    };
    Err(Error::new(Kind::Refused, format!("entry {} {problem}; nothing was undone", entry.id)))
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
            return Err(Error::new(Kind::Refused, message).hint(HistoryHint::UndoManualEditById));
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
        entry.changed_config()
            && !entry.operation.is_recording()
            && entry.worktree == worktree
            && entry.operation != Operation::Undo
            && (!project.caller.is_agent() || entry.author == project.caller.author)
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
        return keep_current_readers(project, &record.after, state, path);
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
