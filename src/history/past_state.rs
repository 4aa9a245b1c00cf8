//! Rebuilds an earlier state of the config from the change records. Records are kept much longer
//! than automatic snapshots.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::display::local_time;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{AuditEntry, LinkChanges, Operation, State};

/// The config at an earlier time.
pub struct PastState {
    pub state: State,
    /// The files that were symlinks then, and have been deleted since.
    pub deleted_links: LinkChanges,
    /// The files that git has changed since.
    pub changed_by_git: BTreeSet<TreePath>,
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
    state_before(project, current, &entries)
}

/// The `current` config without the changes of `entries`, which are sorted newest first. Only the
/// oldest change to each file is decrypted, because its record has the whole file.
fn state_before(project: &Project, current: &State, entries: &[AuditEntry]) -> Result<PastState> {
    // The key `None` stands for the overrides and the selected environment.
    let mut oldest_change = BTreeMap::new();
    let mut changed_by_git = BTreeSet::new();
    for entry in entries {
        for change in &entry.changes {
            oldest_change.insert(change.file.as_ref(), entry.id.as_str());
            if entry.operation == Operation::Git {
                changed_by_git.extend(change.file.clone());
            }
        }
    }
    let mut past =
        PastState { state: current.clone(), deleted_links: LinkChanges::new(), changed_by_git };
    past.revert(project, oldest_change)?;
    Ok(past)
}

impl PastState {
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
pub fn state_before_manual_edits(project: &Project, current: &State) -> Result<State> {
    let store = &project.store;
    let mut past = PastState {
        state: current.clone(),
        deleted_links: LinkChanges::new(),
        changed_by_git: BTreeSet::new(),
    };
    // An edit is not in the log yet if another command held the lock when this one read the file.
    project.revert_to_recorded_versions(&mut past.state)?;

    let entries = store.audit_entries_after(|entry| {
        entry.operation == Operation::SnapshotCreate
            || (entry.changed_config() && !entry.operation.is_recording())
    })?;
    let mut oldest_edit = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.operation.is_recording()) {
        if !store.has_change_record(&entry.id) {
            break;
        }
        for path in entry.changes.iter().filter_map(|change| change.file.as_ref()) {
            if entry.operation == Operation::Git {
                past.changed_by_git.insert(path.clone());
            } else if !past.changed_by_git.contains(path) {
                oldest_edit.insert(Some(path), entry.id.as_str());
            }
        }
    }
    match past.revert(project, oldest_edit) {
        Err(error) if error.is_data_loss() => {
            project.notes.note(error);
            project.notes.hint(store.backups_hint());
        }
        result => result?,
    }
    Ok(past.state)
}
