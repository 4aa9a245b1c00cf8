//! Notices that config files differ from their last record, and decides whether they can be
//! recorded now. Every read of a config file passes through here, so no command can forget it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::recorder::{FileVersions, Recorder};
use super::{Project, Selection};
use crate::diagnostic::ProjectNote;
use crate::error::Result;
use crate::fs::{FileLookup, TreePath};
use crate::resolve::is_layer_name;
use crate::store::{RecordedFiles, State, StoreWriter};

impl Project {
    /// Starts the history of this work tree, if it has none. From then on, every command records
    /// the config files that it finds changed. Like any recording, this neither waits nor fails.
    pub fn start_history(&self) {
        if !matches!(self.store.recorded_files(), Ok(Some(_))) || self.store.is_recorded_elsewhere()
        {
            self.try_to_record(&BTreeSet::new());
        }
    }

    /// Brings the history up to date, for a command that shows it without reading the files.
    pub fn record_changed_files(&self, selection: &Selection) -> Result<()> {
        if self.store.has_history() {
            self.record_found_files(selection, &self.repo().env_files()?)?;
        }
        Ok(())
    }

    /// Brings the history up to date, and returns the files that it read. `found` is the result of
    /// the search for env files.
    ///
    /// This is for a hook. Unlike a load, it decrypts nothing and trusts no new encryption key: the
    /// user may only be visiting the commit.
    pub fn record_found_files(&self, selection: &Selection, found: &[TreePath]) -> Result<State> {
        let current = State { environment: self.store.environment()?, ..State::default() };
        let mut paths = self.config_paths(selection, &current, found)?;
        paths.extend(self.recorded_paths()?);
        let state = self.read_unchecked(current, &paths);
        self.record_if_changed(&state, &paths);
        Ok(state)
    }

    fn all_config_paths(&self, selection: &Selection, state: &State) -> Result<BTreeSet<TreePath>> {
        let mut paths = self.config_paths(selection, state, &self.repo().env_files()?)?;
        paths.extend(self.recorded_paths()?);
        Ok(paths)
    }

    /// Adds the bytes of the files to `state`. Nothing is decrypted or reported.
    fn read_unchecked(&self, mut state: State, paths: &BTreeSet<TreePath>) -> State {
        for path in paths {
            match self.store.read_config(path) {
                Ok(FileLookup::File(file)) => _ = state.files.insert(path.clone(), file),
                Ok(FileLookup::Missing | FileLookup::NotRegular(_)) => {}
                Err(error) => _ = state.unreadable.insert(path.clone(), error),
            }
        }
        state
    }

    /// Records the config files if one of `paths`, which were just read into `state`, has changed.
    pub(super) fn record_if_changed(&self, state: &State, paths: &BTreeSet<TreePath>) {
        if !self.store.has_history() || self.matches_record(state, paths).unwrap_or(false) {
            return;
        }
        // A reader in a container must not move the record to backups that end with the container.
        if self.store.holds_lock() || !self.store.is_recorded_elsewhere() {
            self.try_to_record(paths);
        }
    }

    fn matches_record(&self, state: &State, paths: &BTreeSet<TreePath>) -> Result<bool> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(false) };
        let mut differing = Vec::new();
        for path in paths.iter().filter(|path| !state.unreadable.contains_key(path)) {
            let is_equal = match (recorded.files.get(path), state.content(path)) {
                (Some(Some(file)), Some(content)) => {
                    self.store.read_recorded(path, file)?.is_some_and(|old| old.content == *content)
                }
                (Some(None), None) => true,
                (None, None) => is_layer_name(path),
                _ => false,
            };
            if !is_equal {
                differing.push(path.clone());
            }
        }
        Ok(differing.is_empty() || self.only_recorded_kinds(differing)?.is_empty())
    }

    /// Keeps the files that snapshots hold. A template is not one, nor is a file that a command only
    /// reads because of `-f`.
    fn only_recorded_kinds(
        &self,
        paths: impl IntoIterator<Item = TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let managed = self.store.managed_files()?;
        let is_recorded = |path: &TreePath| self.is_config_file(path) || managed.contains(path);
        Ok(paths.into_iter().filter(is_recorded).collect())
    }

    /// The config files that existed at the last recording.
    pub(super) fn recorded_paths(&self) -> Result<BTreeSet<TreePath>> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(BTreeSet::new()) };
        let existing = recorded.files.iter().filter(|(_, file)| file.is_some());
        self.only_recorded_kinds(existing.map(|(path, _)| path.clone()))
    }

    /// Makes each file in `state` as it was last recorded, where that version is known.
    pub fn revert_to_recorded_versions(&self, state: &mut State) -> Result<()> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(()) };
        state.files.retain(|path, _| match recorded.files.get(path) {
            Some(file) => file.is_some(),
            None => !is_layer_name(path),
        });
        for path in self.recorded_paths()? {
            if let Some(Some(file)) = recorded.files.get(&path)
                && let Some(version) = self.store.read_recorded(&path, file)?
            {
                state.files.insert(path, version);
            }
        }
        Ok(())
    }

    /// Records all config files and the `extra` files, unless another command holds the lock.
    fn try_to_record(&self, extra: &BTreeSet<TreePath>) {
        let record = || {
            // The files of a merge are recorded after its commit, so that the entry can name it.
            if self.repo().is_about_to_commit_merge() {
                return Ok(());
            }
            let Some(store) = self.store.lock_for_recording()? else { return Ok(()) };
            store.keyring.unattended(|| self.record(&store, extra))
        };
        if let Err(error) = record() {
            self.notes.note(ProjectNote::FilesNotRecorded { cause: error.message });
        }
    }

    /// The files are read again, because another command may have changed them before the lock.
    fn record(&self, store: &StoreWriter, extra: &BTreeSet<TreePath>) -> Result<()> {
        let selection = Selection::root();
        let recorded = store.recorded_files()?;
        // The command reports unreadable overrides itself, if it needs them.
        let current = self.notes.muted(|| self.state_without_files())?;
        let mut paths = self.all_config_paths(&selection, &current)?;
        paths.extend(self.only_recorded_kinds(extra.iter().cloned())?);
        let current = self.read_unchecked(current, &paths);
        let versions = self.file_versions(current, paths, recorded.as_deref())?;
        let recorded = recorded.map(Rc::unwrap_or_clone);
        Recorder { project: self, store, selection: &selection, versions }.run(recorded)
    }

    /// Pairs the `current` files with their last recorded versions.
    fn file_versions(
        &self,
        current: State,
        mut paths: BTreeSet<TreePath>,
        recorded: Option<&RecordedFiles>,
    ) -> Result<FileVersions> {
        paths.retain(|path| !current.unreadable.contains_key(path));
        let mut previous = current.clone();
        let mut previous_links = BTreeMap::new();
        let mut without_backup = BTreeSet::new();
        for path in &paths {
            match recorded.map(|recorded| recorded.files.get(path)) {
                Some(Some(Some(file))) => {
                    previous_links.extend(file.link.clone().map(|target| (path.clone(), target)));
                    match self.store.read_recorded(path, file)? {
                        Some(version) => _ = previous.files.insert(path.clone(), version),
                        None => _ = without_backup.insert(path.clone()),
                    }
                }
                Some(Some(None)) => _ = previous.files.remove(path),
                // A recording finds every layer, so this layer is new. Any other file may have
                // existed before the settings named it, and does not count as created.
                Some(None) if is_layer_name(path) => _ = previous.files.remove(path),
                Some(None) => {}
                None => _ = without_backup.insert(path.clone()),
            }
        }
        let mut versions =
            FileVersions { paths, previous, previous_links, current, without_backup };
        if !versions.without_backup.is_empty() {
            self.complete_from_newest_snapshot(&mut versions, recorded.is_none())?;
        }
        Ok(versions)
    }

    /// Takes the previous version of each file that has no backup from the newest snapshot. If that
    /// is not possible, the file counts as unchanged.
    fn complete_from_newest_snapshot(
        &self,
        versions: &mut FileVersions,
        is_first_recording: bool,
    ) -> Result<()> {
        let mut snapshots = self.store.snapshots()?;
        let Some(newest) = snapshots.in_this_worktree().next().cloned() else { return Ok(()) };
        let archive = match snapshots.load(&newest) {
            Err(error) if error.is_data_loss() => return Ok(()),
            archive => archive?,
        };
        if is_first_recording {
            // Files that were deleted after the snapshot.
            for path in archive.state.files.keys() {
                if matches!(self.store.read_file(path), Ok(None)) {
                    versions.paths.insert(path.clone());
                    versions.without_backup.insert(path.clone());
                }
            }
        }
        for path in &versions.without_backup {
            let is_new_layer =
                is_first_recording && is_layer_name(path) && !archive.skipped.contains(path);
            if is_new_layer || archive.state.content(path).is_some() {
                versions.previous.copy_file_from(&archive.state, path);
            }
            if let Some(target) = archive.links.get(path) {
                versions.previous_links.insert(path.clone(), target.clone());
            }
        }
        Ok(())
    }
}
