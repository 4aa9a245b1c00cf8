//! `replay`: stages logged changes again, with the values that their records hold.

use std::collections::{BTreeMap, HashSet};

use super::plan::{Observer, Options, Outcome};
use super::propose::Timing;
use super::stage::{edit_of, staged_state};
use super::submit::submit;
use crate::error::{Error, Kind, Result};
use crate::format::{Path, Setting, is_nested};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::store::{AuditEntry, ChangeRecord, Edit, Operation, Status};
use crate::value::Value;
use crate::workspace::Workspace;

/// A file, a key, and what the key is to become.
type FileChange = (TreePath, String, Setting);

/// Takes the entries of `source`'s log that `range` names and that have the caller's correlation id,
/// and proposes their changes to `target`.
pub fn replay(
    [source, target]: [&Workspace; 2],
    range: Option<&str>,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let mut wanted = Vec::new();
    for entry in entries(source, range)? {
        let record = source.store.change_record(&entry.id)?.ok_or_else(|| {
            Error::new(
                Kind::Refused,
                format!("the record of change {} has expired; nothing was staged", entry.id),
            )
        })?;
        for (file, key, setting) in settings(source, &entry, &record)? {
            let is_local = source.config.is_local(&key) || target.config.is_local(&key);
            if is_local && entry.worktree != target.store.worktree_id() {
                target.notes.note(format!("{key} is local, and is left as it is"));
                continue;
            }
            wanted.push((file, key, setting));
        }
    }
    let wanted = without_overwritten(wanted);
    let named: Vec<_> = wanted.iter().map(|(file, ..)| file.clone()).collect();
    submit(target, (Operation::Replay, timing), &named, options, observer, |files, pending| {
        let mut edits = Vec::<Edit>::new();
        for (file, key, setting) in wanted {
            if setting != Setting::Unset || pending.opened(&file)?.has(&key) {
                edits.push(edit_of(target, files, &file, &key, setting));
            }
        }
        staged_state(target, pending, &edits).map(|_| edits)
    })
}

/// `changes` without those that a later change of the same key, or of a key above it, overwrites.
fn without_overwritten(changes: Vec<FileChange>) -> Vec<FileChange> {
    let (mut later, mut kept) = (BTreeMap::<TreePath, HashSet<String>>::new(), Vec::new());
    for (file, key, setting) in changes.into_iter().rev() {
        let later = later.entry(file.clone()).or_default();
        let is_covered = is_nested(&file) && Path::prefixes(&key).any(|it| later.contains(it));
        if later.insert(key.clone()) && !is_covered {
            kept.push((file, key, setting));
        }
    }
    kept.reverse();
    kept
}

/// Oldest first.
fn entries(workspace: &Workspace, range: Option<&str>) -> Result<Vec<AuditEntry>> {
    let id = workspace.caller.correlation_id.as_deref();
    let mut entries = workspace.store.audit_entries("")?;
    entries.reverse();
    let place = |start: &str| {
        let mut found = entries.iter().enumerate().filter(|(_, entry)| entry.id.starts_with(start));
        let cause = match (found.next(), found.next()) {
            (Some((at, _)), None) => return Ok(at),
            (None, _) => "no entry's id starts with",
            _ => "several entries' ids start with",
        };
        let shown = Redactor::by_shape().text(&Value::new(start));
        Err(Error::new(Kind::UnknownKey, format!("{cause} {shown}"))
            .hint("`git env log` shows them"))
    };
    let (first, last) = match range.map(|range| range.split_once("..").unwrap_or((range, range))) {
        None if id.is_none() => {
            return Err(Error::new(Kind::Usage, "name the changes to replay")
                .hint("give `--correlation-id ID`, an entry's id, or a range FIRST..LAST, from `git env log`"));
        }
        None => ("", ""),
        Some(ends) => ends,
    };
    let start = if first.is_empty() { 0 } else { place(first)? };
    let end = if last.is_empty() { entries.len() } else { place(last)? + 1 };
    // A change that was rolled back is tried again only if it is named alone.
    let is_alone = !first.is_empty() && first == last;
    let counts = |entry: &AuditEntry| {
        let is_done = matches!(entry.status, Status::Applied | Status::AppliedNotRestarted);
        // An `undo` by correlation id carries that id too.
        let is_tagged = |id| entry.correlation_id == id && entry.operation != Operation::Undo;
        (is_done || is_alone && entry.status == Status::RolledBack)
            && !entry.changes.is_empty()
            // A sync brought another work tree what this one may have changed since.
            && id.map_or(is_alone || entry.operation != Operation::Sync, is_tagged)
    };
    let chosen: Vec<_> =
        entries.iter().take(end).skip(start).filter(|entry| counts(entry)).cloned().collect();
    if chosen.is_empty() {
        let error = Error::new(Kind::Refused, "the log has no applied change there")
            .hint("a range is FIRST..LAST, the older first");
        return Err(id.map_or(error.clone(), |id| {
            error
                .hint("`git env log` shows each change's id")
                .suggest(id, entries.iter().map(|entry| &*entry.correlation_id))
        }));
    }
    Ok(chosen)
}

fn settings(
    workspace: &Workspace,
    entry: &AuditEntry,
    record: &ChangeRecord,
) -> Result<Vec<FileChange>> {
    let ChangeRecord { before, after, .. } = record;
    let left_out =
        |what: &str| workspace.notes.note(format!("not replayed: {what}, in {}", entry.id));
    if before.overrides != after.overrides || before.environment != after.environment {
        left_out("temporary overrides or a switch of environment");
    }
    let mut all = Vec::new();
    for file in before.differing_files(after) {
        let settings = match (before.opened(&file), after.opened(&file)) {
            (Ok(old), Ok(new)) => old.settings_toward(&new),
            (Err(error), _) | (_, Err(error)) if error.kind == Kind::NoAccess => return Err(error),
            _ => Vec::new(),
        };
        if settings.is_empty() {
            left_out(&format!("a change to {file} that was not one of values"));
        }
        all.extend(settings.into_iter().map(|(key, setting)| (file.clone(), key, setting)));
    }
    Ok(all)
}
