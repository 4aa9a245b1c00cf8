//! `replay`: stages or applies logged changes again, with the values from their change records.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::entry_ids::index_of;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::edit::{Timing, key_edit, rename, staged_state, submit};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{AuditEntry, ChangeRecord, Operation, StagedEdit, State, Status};
use crate::transaction::{Observer, Options, Outcome};

/// One logged edit of one key.
struct KeyEdit {
    file: TreePath,
    key: String,
    operation: EditOp,
}

/// The work tree whose log is replayed.
pub struct ReplaySource<'a> {
    pub project: &'a Project,
    /// Adapts an edit to the target. It gets the id of the work tree that made the edit, the file
    /// and the key.
    pub adapt: &'a dyn Fn(&str, &TreePath, &str, EditOp) -> EditOp,
}

/// Replays changes from the audit log of `source` in `target`. The changes are selected by `range`
/// (an id, or `FIRST..LAST`), by the caller's correlation id, or by both.
pub fn replay(
    ReplaySource { project: source, adapt }: ReplaySource,
    target: &Project,
    target_selection: &Selection,
    range: Option<&str>,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let entries = select_entries(source, range)?;
    // The target has its own values, so a rename is made again and not copied.
    if entries.iter().all(|entry| entry.operation == Operation::Rename) {
        let renames: Vec<_> = entries.into_iter().flat_map(|entry| entry.renames).collect();
        return Ok(rename(target, target_selection, &renames, timing, options, observer)?.outcome);
    }
    let mut key_edits = Vec::new();
    for entry in entries {
        if let Some(renamed) = entry.renames.first() {
            let message = format!(
                "change {} renames {} to {}, which cannot be replayed together with other changes",
                entry.id, renamed.old, renamed.new
            );
            return Err(Error::new(Kind::Refused, message).hint(HistoryHint::ReplayRenameAlone));
        }
        let Some(record) = source.store.change_record(&entry.id)? else {
            let message =
                format!("the record of change {} has expired; nothing was staged", entry.id);
            return Err(Error::new(Kind::Refused, message));
        };
        for edit in edits_in_record(source, &entry.id, &record.without_syntax_error())? {
            let is_local = source.config.is_local(&edit.key) || target.config.is_local(&edit.key);
            if is_local && entry.worktree != target.store.worktree_id() {
                target.notes.note(HistoryNote::ReplaySkipsLocalKey { key: edit.key });
                continue;
            }
            let operation = adapt(&entry.worktree, &edit.file, &edit.key, edit.operation);
            key_edits.push(KeyEdit { operation, ..edit });
        }
    }
    let key_edits = without_overwritten(key_edits);
    let paths: Vec<_> = key_edits.iter().map(|edit| edit.file.clone()).collect();

    let build_edits = |on_disk: &State, with_stage: &State| {
        let mut edits = Vec::<StagedEdit>::new();
        for KeyEdit { file, key, operation } in key_edits {
            if operation != EditOp::Unset || with_stage.readable_document(&file)?.has(&key) {
                edits.push(key_edit(target, on_disk, &file, &key, operation));
            }
        }
        // This only checks that the edits can be applied on top of the stage.
        staged_state(target, with_stage, &edits)?;
        Ok(edits)
    };
    let operation = (Operation::Replay, timing);
    submit(target, target_selection, operation, &paths, options, observer, build_edits)
}

/// Removes each edit that a later edit of the same key, or of a parent key, overwrites.
fn without_overwritten(edits: Vec<KeyEdit>) -> Vec<KeyEdit> {
    let mut later_keys_by_file = BTreeMap::<TreePath, HashSet<String>>::new();
    let mut kept = Vec::new();
    for edit in edits.into_iter().rev() {
        let later_keys = later_keys_by_file.entry(edit.file.clone()).or_default();
        let parent_is_edited_later = FileFormat::of(&edit.file)
            .enclosing_keys(&edit.key)
            .any(|parent| later_keys.contains(parent));
        let is_last_edit_of_key = later_keys.insert(edit.key.clone());
        if is_last_edit_of_key && !parent_is_edited_later {
            kept.push(edit);
        }
    }
    kept.reverse();
    kept
}

/// Returns the audit entries to replay, oldest first.
fn select_entries(project: &Project, range: Option<&str>) -> Result<Vec<AuditEntry>> {
    let correlation_id = project.caller.correlation_id.as_deref();
    let mut entries = project.store.audit_entries("")?;
    entries.reverse();
    if range.is_none() && correlation_id.is_none() {
        return Err(Error::new(Kind::Usage, "name the changes to replay")
            .hint(HistoryHint::NameChangesToReplay));
    }
    let range = IdRange::parse(range.unwrap_or_default());
    let in_range = entries.get(range.indexes(&entries)?).unwrap_or_default();
    let selected: Vec<_> = in_range
        .iter()
        .filter(|entry| should_replay(entry, correlation_id, range.is_single_id()))
        .cloned()
        .collect();
    if !selected.is_empty() {
        return Ok(selected);
    }

    let error = Error::new(Kind::Refused, "no applied change in the log matches");
    let Some(correlation_id) = correlation_id else {
        return Err(error.hint(HistoryHint::RangeOrder));
    };
    let known_ids = entries.iter().map(|entry| entry.correlation_id.as_str());
    Err(error.hint(HistoryHint::ListChangeIds).suggest(correlation_id, known_ids))
}

/// `is_named_alone` is true if the user gave the id of this one entry, and not a range.
fn should_replay(entry: &AuditEntry, correlation_id: Option<&str>, is_named_alone: bool) -> bool {
    let has_replayable_status = match entry.status {
        Status::Applied | Status::AppliedNotRestarted => true,
        Status::RolledBack => is_named_alone,
        _ => is_named_alone && entry.operation.is_recording(),
    };
    if !has_replayable_status || entry.changes.is_empty() {
        return false;
    }
    match correlation_id {
        // An undo by correlation id is logged with that same id.
        Some(id) => entry.correlation_id == id && entry.operation != Operation::Undo,
        // A sync copied values to another work tree, and the originals may have changed since.
        None => is_named_alone || entry.operation != Operation::Sync,
    }
}

/// An inclusive range of audit entries, given by prefixes of their ids.
struct IdRange<'a> {
    /// `None` starts at the oldest entry.
    first: Option<&'a str>,
    /// `None` ends at the newest entry.
    last: Option<&'a str>,
}

impl<'a> IdRange<'a> {
    /// Parses `FIRST..LAST` or a single id.
    fn parse(text: &'a str) -> Self {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let unless_empty = |id: &'a str| if id.is_empty() { None } else { Some(id) };
        Self { first: unless_empty(first), last: unless_empty(last) }
    }

    fn is_single_id(&self) -> bool {
        self.first.is_some() && self.first == self.last
    }

    fn indexes(&self, entries: &[AuditEntry]) -> Result<Range<usize>> {
        let start = match self.first {
            Some(first) => index_of(entries, first)?,
            None => 0,
        };
        let end = match self.last {
            Some(last) => index_of(entries, last)? + 1,
            None => entries.len(),
        };
        Ok(start..end)
    }
}

/// Converts a change record to edits of single keys. Adds a note for each part that it skips.
fn edits_in_record(
    project: &Project,
    change_id: &str,
    record: &ChangeRecord,
) -> Result<Vec<KeyEdit>> {
    let ChangeRecord { before, after, .. } = record;
    if before.overrides != after.overrides || before.environment != after.environment {
        project.notes.note(HistoryNote::ReplaySkipsOverrides { change_id: change_id.to_owned() });
    }
    let mut edits = Vec::new();
    for file in before.differing_files(after) {
        let operations = match (before.readable_document(&file), after.readable_document(&file)) {
            (Ok(old), Ok(new)) => old.edits_to_match(&new),
            (Err(error), _) | (_, Err(error)) if error.kind == Kind::NoAccess => return Err(error),
            _ => Vec::new(),
        };
        if operations.is_empty() {
            project.notes.note(HistoryNote::ReplaySkipsFile {
                file: file.to_string(),
                change_id: change_id.to_owned(),
            });
        }
        for (key, operation) in operations {
            edits.push(KeyEdit { file: file.clone(), key, operation });
        }
    }
    Ok(edits)
}
