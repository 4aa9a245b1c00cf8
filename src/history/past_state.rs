//! Rebuilds an earlier state of the config from the change records. Records are kept much longer
//! than automatic snapshots.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::display::local_time;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{LinkChanges, Operation, State};

/// The config at an earlier time.
pub struct PastState {
    pub state: State,
    /// The requested time, or a later time if the history does not reach it.
    pub time: Timestamp,
    /// The files that were symlinks then, and have been deleted since.
    pub deleted_links: LinkChanges,
    /// The files of which git has checked out another committed version since.
    pub checked_out: BTreeSet<TreePath>,
    /// The files that have become a symlink to another target since.
    pub relinked: BTreeSet<TreePath>,
}

/// What `state_at` does with a time that the change records do not reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfTooOld {
    Fail,
    /// Use the oldest state that is known, and add a note.
    UseOldest,
}

/// The config of this work tree at `time`. `current` must come from `load_all_files`.
pub fn state_at(
    project: &Project,
    current: &State,
    time: Timestamp,
    if_too_old: IfTooOld,
) -> Result<PastState> {
    let mut entries = project.store.audit_entries(project.store.worktree_id())?;
    entries.retain(|entry| entry.worktree == project.store.worktree_id());
    let history_start = match (entries.last(), project.store.recorded_files()?) {
        (Some(first), Some(recorded)) => first.timestamp.min(recorded.started),
        (Some(first), None) => first.timestamp,
        (None, Some(recorded)) => recorded.started,
        (None, None) => Timestamp::now(),
    };
    entries.retain(|entry| entry.changed_config() && entry.timestamp > time);

    let mut oldest_known = history_start;
    let record_ids = BTreeSet::from_iter(project.store.change_ids()?);
    if let Some(expired) = entries.iter().position(|entry| !record_ids.contains(&entry.id)) {
        oldest_known = entries[expired].timestamp;
        entries.truncate(expired);
    }
    if time < oldest_known {
        let start = local_time(oldest_known);
        if if_too_old == IfTooOld::Fail {
            let message = format!("the history of this work tree goes back only to {start}");
            return Err(Error::new(Kind::UnknownSnapshot, message)
                .hint(HistoryHint::LookInSnapshotsAndBackups));
        }
        project.notes.note(HistoryNote::HistoryStartsLater { start });
    }

    // Only the oldest change to each file is decrypted, because its record has the whole file. The
    // key `None` stands for the overrides and the selected environment.
    let mut oldest_change = BTreeMap::new();
    let mut past = PastState::unchanged(current, time.max(oldest_known));
    for entry in &entries {
        let files = entry.changes.iter().map(|change| change.file.as_ref());
        for file in files.filter(|file| entry.time_of(*file) > time) {
            oldest_change.insert(file, entry.id.as_str());
            if entry.operation == Operation::Git && !entry.same_commit {
                past.checked_out.extend(file.cloned());
            }
        }
        past.relinked.extend(entry.relinked.iter().cloned());
    }
    past.revert(project, oldest_change)?;
    Ok(past)
}

impl PastState {
    fn unchanged(current: &State, time: Timestamp) -> Self {
        Self {
            state: current.clone(),
            time,
            deleted_links: LinkChanges::new(),
            checked_out: BTreeSet::new(),
            relinked: BTreeSet::new(),
        }
    }

    /// Makes each file as it was before the change with the given id.
    fn revert(
        &mut self,
        project: &Project,
        change_by_file: BTreeMap<Option<&TreePath>, &str>,
    ) -> Result<()> {
        let mut files_by_change = BTreeMap::<_, Vec<_>>::new();
        for (file, id) in change_by_file {
            files_by_change.entry(id).or_default().push(file);
        }
        for (id, files) in files_by_change {
            let record = project.store.required_change_record(id)?;
            for file in files {
                let Some(path) = file else {
                    self.state.overrides.clone_from(&record.before.overrides);
                    self.state.environment.clone_from(&record.before.environment);
                    continue;
                };
                self.state.copy_file_from(&record.before, path);
                if let Some(target) = record.links.get(path)
                    && record.before.content(path).is_some()
                {
                    self.deleted_links.insert(path.clone(), target.clone());
                }
            }
        }
        Ok(())
    }
}

/// The `current` config without the manual edits since the last applied change or named snapshot.
/// What git has changed is kept. `current` must come from `load_all_files`.
///
/// A deleted file has its last version, even if it was created by such an edit. It also outlasts a
/// restore, so that restoring one deleted file does not hide the others.
pub fn state_before_manual_edits(project: &Project, current: &State) -> Result<State> {
    let store = &project.store;
    let mut past = PastState::unchanged(current, Timestamp::now());
    // An edit is not in the log yet if another command held the lock when this one read the file.
    project.revert_to_recorded_versions(&mut past.state)?;

    let entries = store.audit_entries_after(|entry| {
        let is_restore = matches!(entry.operation, Operation::Restore | Operation::BackupRestore);
        let is_end = entry.operation == Operation::SnapshotCreate
            || (entry.changed_config() && !entry.operation.is_recording() && !is_restore);
        is_end || (entry.changed_config() && !store.has_change_record(&entry.id))
    })?;
    let mut edit_to_revert = BTreeMap::new();
    let mut finished = BTreeSet::new();
    let mut is_before_restore = false;
    for entry in entries.iter().filter(|entry| entry.changed_config()) {
        is_before_restore |= !entry.operation.is_recording();
        let paths: BTreeSet<_> =
            entry.changes.iter().filter_map(|item| item.file.as_ref()).collect();
        for path in paths {
            let is_deleted = current.content(path).is_none();
            let is_manual = entry.operation == Operation::HandEdit;
            if is_manual && !finished.contains(path) && (is_deleted || !is_before_restore) {
                edit_to_revert.insert(Some(path), entry.id.as_str());
            }
            if is_deleted || !is_manual {
                finished.insert(path);
            }
        }
    }
    match past.revert(project, edit_to_revert) {
        Err(error) if error.is_data_loss() => {
            project.notes.note(error);
            project.notes.hint(store.backups_hint());
        }
        result => result?,
    }
    Ok(past.state)
}
