//! Collects all the values that one key has had in this work tree, for `backup purge`.

use std::collections::{BTreeMap, BTreeSet};

use super::unparsed_values::{last_segment, unparsed_values};
use crate::diagnostic::HistoryNote;
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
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
    /// The files with a stored version that may hold a value which is not in `all`.
    pub unchecked_files: BTreeSet<TreePath>,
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
            history: Self {
                all: BTreeSet::new(),
                in_use: &values_of(key, current) | &written_values_of(key, current),
                unchecked_files: BTreeSet::new(),
            },
            possible_values: BTreeMap::new(),
            values_of_similar_keys: BTreeSet::new(),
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
        collector.add_possible_values();

        let Collector { history, known_keys, unreadable_count, .. } = collector;
        if history.all.is_empty() && history.unchecked_files.is_empty() && !known_keys.contains(key)
        {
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
    /// Unparsed values from nested files, where only the last segment of their key is known.
    possible_values: BTreeMap<Value, TreePath>,
    /// The values of the other keys of nested files that have the same last segment.
    values_of_similar_keys: BTreeSet<Value>,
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
                Some(mut record) => record.states_mut().for_each(|state| self.add_state(state)),
                None => self.unreadable_count += 1,
            }
        }
        Ok(())
    }

    fn add_state(&mut self, state: &State) {
        let key = self.key;
        for document in state.documents() {
            self.known_keys.extend(document.entries.iter().map(|entry| entry.key.clone()));
            let entries =
                document.entries.iter().filter(|_| document.format().has_qualified_keys());
            let similar = entries
                .filter(|entry| entry.key != key && last_segment(&entry.key) == last_segment(key));
            self.values_of_similar_keys
                .extend(similar.map(|entry| document.unexpanded_value(entry)));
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
        self.history.in_use.extend(written_values_of(key, &last_copies));
        for path in state.files.keys() {
            self.add_unparsed_values(state, path, last_copies.files.contains_key(path));
        }
    }

    /// Adds the values in the comments of a file, or in all of its lines if it does not parse.
    fn add_unparsed_values(&mut self, state: &State, path: &TreePath, is_last_copy: bool) {
        let document = state.document(path).ok();
        let Some(text) = state.text(path) else { return };
        for found in unparsed_values(self.key, path, text.expose(), document.as_deref()) {
            let value = Value::new(&text.expose()[found.range]);
            if found.is_incomplete {
                self.history.unchecked_files.insert(path.clone());
            }
            if value.expose().is_empty() {
                continue;
            }
            if is_last_copy && document.is_none() {
                let note = HistoryNote::PurgeKeepsLastCopy {
                    file: path.to_string(),
                    key: self.key.to_owned(),
                };
                self.project.notes.note(note);
                self.history.in_use.insert(value.clone());
            }
            if FileFormat::of(path).has_qualified_keys() {
                self.possible_values.insert(value, path.clone());
            } else {
                self.history.all.insert(value);
            }
        }
    }

    /// A value that may belong to another key is not purged, because that cannot be undone.
    fn add_possible_values(&mut self) {
        let ValueHistory { all, in_use, unchecked_files } = &mut self.history;
        for (value, file) in std::mem::take(&mut self.possible_values) {
            if self.values_of_similar_keys.is_empty() {
                all.insert(value);
            } else if [&*all, &*in_use, &self.values_of_similar_keys]
                .iter()
                .all(|known| !known.contains(&value))
            {
                unchecked_files.insert(file);
            }
        }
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

/// The values of `key` as they are written between their quotes, which is how `unparsed_values`
/// returns them.
fn written_values_of(key: &str, state: &State) -> BTreeSet<Value> {
    let mut values = BTreeSet::new();
    for document in state.documents().filter(|file| !file.format().is_meant_to_be_committed()) {
        let ranges = document.entries_of(key).filter_map(|entry| document.quoted_range(entry));
        values.extend(ranges.map(|range| Value::new(&document.text.expose()[range])));
    }
    values
}
