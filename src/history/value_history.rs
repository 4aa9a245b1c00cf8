//! Collects all the values that one key has had in this work tree, for `backup purge`.

use std::collections::BTreeSet;

use crate::diagnostic::HistoryNote;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;
use crate::value::Value;

/// The values of one key, from the current files and from all stored copies.
pub struct ValueHistory {
    /// Every value that the key has or had.
    pub all: BTreeSet<Value>,
    /// The values that must not be purged: the current values, and the last value in each deleted
    /// file.
    pub in_use: BTreeSet<Value>,
}

impl ValueHistory {
    /// Reads the snapshots, the backups, and the files from before and after each change in
    /// `own_change_ids` (the changes made in this work tree). Fails if none of them contains `key`.
    pub fn read(
        project: &Project,
        selection: &Selection,
        key: &str,
        current: &State,
        own_change_ids: &BTreeSet<String>,
    ) -> Result<Self> {
        let mut collector = Collector {
            project,
            key,
            current,
            history: Self { all: BTreeSet::new(), in_use: values_of(key, current) },
            known_keys: BTreeSet::new(),
            seen_deleted_files: BTreeSet::new(),
            unreadable_count: 0,
        };
        collector.add_snapshots()?;
        // The last backup of a deleted file may differ from its last snapshot, so both count.
        collector.seen_deleted_files.clear();
        collector.add_backups()?;
        collector.add_change_records(own_change_ids)?;
        collector.add_state(current);

        let Collector { history, known_keys, unreadable_count, .. } = collector;
        if history.all.is_empty() && !known_keys.contains(key) {
            let redacted_key =
                project.redactor_for_state(selection, current)?.name(&Value::new(key));
            let message =
                format!("{redacted_key} is not in any backup, snapshot or earlier change");
            return Err(Error::new(Kind::UnknownKey, message)
                .suggest(key, known_keys.iter().map(String::as_str)));
        }
        if unreadable_count > 0 {
            project.notes.note(HistoryNote::PurgeSkipsUnreadable { count: unreadable_count });
        }
        Ok(history)
    }
}

/// Builds a `ValueHistory`. Each kind of stored copy is read newest first, so the first copy of a
/// deleted file that it sees is the last version of that file.
struct Collector<'a> {
    project: &'a Project,
    key: &'a str,
    current: &'a State,
    history: ValueHistory,
    /// All keys in all copies, to suggest a key if the user mistyped it.
    known_keys: BTreeSet<String>,
    seen_deleted_files: BTreeSet<TreePath>,
    unreadable_count: usize,
}

impl Collector<'_> {
    fn add_snapshots(&mut self) -> Result<()> {
        let mut snapshots = self.project.store.snapshots()?;
        let manifests: Vec<_> = snapshots.in_this_worktree().cloned().collect();
        for manifest in manifests {
            match none_if_lost(snapshots.load(&manifest))? {
                Some(archive) => self.add_state(&archive.state),
                None => self.unreadable_count += 1,
            }
        }
        Ok(())
    }

    fn add_backups(&mut self) -> Result<()> {
        for backup in self.project.store.unshared_backups()? {
            let mut state = State::default();
            state.set_content(&backup.file, backup.read()?);
            self.add_state(&state);
        }
        Ok(())
    }

    fn add_change_records(&mut self, own_change_ids: &BTreeSet<String>) -> Result<()> {
        let store = &self.project.store;
        for id in store.change_ids()?.iter().rev().filter(|id| own_change_ids.contains(*id)) {
            match none_if_lost(store.change_record(id))?.flatten() {
                Some(record) => {
                    self.add_state(&record.after);
                    self.add_state(&record.before);
                }
                None => self.unreadable_count += 1,
            }
        }
        Ok(())
    }

    fn add_state(&mut self, state: &State) {
        let key = self.key;
        for document in state.documents() {
            self.known_keys.extend(document.entries.iter().map(|entry| entry.key.clone()));
        }
        self.history.all.extend(values_of(key, state));

        let mut last_copies = State { files: state.files.clone(), ..State::default() };
        last_copies.files.retain(|path, _| {
            self.current.content(path).is_none() && self.seen_deleted_files.insert(path.clone())
        });
        for document in last_copies.documents().filter(|document| document.get(key).is_some()) {
            let file = document.path.to_string();
            self.project.notes.note(HistoryNote::PurgeKeepsLastCopy { file, key: key.to_owned() });
        }
        self.history.in_use.extend(values_of(key, &last_copies));
    }
}

/// Returns `None` for a stored copy that can no longer be opened. Such a copy cannot be purged,
/// and must not stop the purge of the other copies.
pub fn none_if_lost<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_data_loss() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Returns the values of `key` in the overrides and files of `state`. It skips empty values, values
/// that are only a reference, and encrypted files that are meant to be committed.
pub fn values_of(key: &str, state: &State) -> BTreeSet<Value> {
    let mut values = BTreeSet::new();
    if let Some(Some(value)) = state.overrides.get(key) {
        values.insert(value.clone());
    }
    for document in state.documents() {
        if document.format().is_meant_to_be_committed() {
            continue;
        }
        for entry in &document.entries {
            if entry.key == key && !entry.template.is_only_reference() {
                values.insert(document.unexpanded_value(entry));
            }
        }
    }
    values.retain(|value| !value.expose().is_empty());
    values
}
