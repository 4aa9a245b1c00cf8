//! Notices that config files differ from their last record, and decides whether they can be
//! recorded now. Every read of a config file passes through here, so no command can forget it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::recorder::Recorder;
use super::{Project, Selection};
use crate::diagnostic::ProjectNote;
use crate::error::{Error, Kind, Result};
use crate::fs::{FileLookup, TreePath};
use crate::git::EnvFileSearch;
use crate::resolve::is_layer_name;
use crate::store::{State, StoreWriter};

impl Project {
    /// Starts the history of this work tree, if it has none. From then on, every command records
    /// the config files that it finds changed. Like any recording, this neither waits nor fails.
    pub fn start_history(&self) {
        if !matches!(self.store.recorded_files(), Ok(Some(_))) {
            self.note_failure(self.try_to_record(&BTreeSet::new()).map(drop));
        }
    }

    /// Brings the history up to date, for a command that shows it without reading the files.
    pub fn record_changed_files(&self, selection: &Selection) -> Result<()> {
        if self.store.has_history() {
            self.record_found_files(selection, &self.repo().search_env_files()?)?;
        }
        Ok(())
    }

    /// Brings the history up to date, and returns the files that it read. `found` is the result of
    /// the search for env files.
    ///
    /// This is for a hook. Unlike a load, it trusts no new encryption key, because the user
    /// may only be visiting the commit.
    pub fn record_found_files(
        &self,
        selection: &Selection,
        found: &EnvFileSearch,
    ) -> Result<State> {
        let mut current = State { environment: self.store.environment()?, ..State::default() };
        let paths = self.all_config_paths(selection, &mut current, found)?;
        let state = self.read_unchecked(current, &paths);
        self.record_if_changed(&state, &paths);
        Ok(state)
    }

    /// Reads the known config files, and decrypts those with a trusted key. Unlike a load, it records
    /// nothing, so a hook may use it.
    pub fn read_without_trusting(&self, selection: &Selection) -> Result<State> {
        let mut state = State {
            // The overrides cannot be read if the identity is in the keychain.
            overrides: self.store.overrides().unwrap_or_default(),
            environment: self.store.environment()?,
            keyring: Some(Rc::clone(&self.store.keyring)),
            ..State::default()
        };
        let paths = self.all_config_paths(selection, &mut state, &EnvFileSearch::default())?;
        let state = self.read_unchecked(state, &paths);
        state.files.keys().for_each(|path| _ = self.check_encrypted_file(&state, path));
        Ok(state)
    }

    /// Adds the bytes of the files to `state`. Nothing is decrypted or reported.
    fn read_unchecked(&self, mut state: State, paths: &BTreeSet<TreePath>) -> State {
        for path in paths {
            match self.store.read_config(path) {
                Ok(FileLookup::File(file)) => _ = state.files.insert(path.clone(), file),
                Ok(FileLookup::Missing) => {}
                // A file that has become a pipe, as password managers make, has not been deleted.
                Ok(FileLookup::NotRegular(file_type)) => {
                    let error = Error::new(Kind::Refused, format!("{path} is {file_type}"));
                    state.unreadable.insert(path.clone(), error);
                }
                Err(error) => _ = state.unreadable.insert(path.clone(), error),
            }
        }
        state
    }

    /// Records the config files if one of `paths`, which were just read into `state`, has changed.
    pub(super) fn record_if_changed(&self, state: &State, paths: &BTreeSet<TreePath>) {
        if self.store.has_history() && self.store.may_record() {
            self.note_failure(self.record_or_back_up(state, paths));
        }
    }

    fn note_failure(&self, result: Result<()>) {
        if let Err(error) = result {
            self.notes.note(ProjectNote::FilesNotRecorded { cause: error.message });
        }
    }

    /// If the changed files cannot be recorded now, they are at least backed up.
    fn record_or_back_up(&self, state: &State, paths: &BTreeSet<TreePath>) -> Result<()> {
        let changed = self.differing_from_record(state, paths)?;
        if changed.is_empty() && self.store.recorded_files()?.is_some() {
            return Ok(());
        }
        // A reader in a container must not move the record to backups that end with the container.
        if !self.store.holds_lock() && self.store.is_recorded_elsewhere()? {
            return Err(Error::new(Kind::Io, "the state directory of this repository is not here"));
        }
        if self.try_to_record(paths)? || self.store.has_trial_files() {
            return Ok(());
        }
        for path in &changed {
            if let Some(content) = state.content(path) {
                self.store.back_up_unrecorded(path, content)?;
            }
        }
        Ok(())
    }

    /// The config files among `paths` whose content, mode or symlink differs from the record.
    fn differing_from_record(
        &self,
        state: &State,
        paths: &BTreeSet<TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(BTreeSet::new()) };
        let mut differing = Vec::new();
        for path in paths.iter().filter(|path| !state.unreadable.contains_key(path)) {
            let is_equal = match (recorded.files.get(path), state.files.get(path)) {
                (Some(Some(old)), Some(new)) => {
                    old.mode == new.mode
                        && old.link == self.store.link_target(path)
                        && self
                            .store
                            .read_recorded(path, old)?
                            .is_some_and(|old| old.content == new.content)
                }
                (Some(Some(_)), None) => self.exists(path),
                (Some(None), None) => true,
                (None, None) => is_layer_name(path),
                (_, Some(_)) => false,
            };
            if !is_equal {
                differing.push(path.clone());
            }
        }
        let is_found =
            |path: &mut TreePath| state.found.contains(path) || recorded.found.contains(path);
        let mut changed: BTreeSet<_> = differing.extract_if(.., is_found).collect();
        if !differing.is_empty() {
            changed.extend(self.filter_config_files(differing)?);
        }
        Ok(changed)
    }

    /// Whether anything is at `path`, even if it is not a regular file.
    fn exists(&self, path: &TreePath) -> bool {
        path.to_path(&self.repo().root).exists()
    }

    /// Keeps the files that snapshots hold. A template is not one, nor is a file that a command only
    /// reads because of `-f`.
    fn filter_config_files(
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
        self.filter_config_files(existing.map(|(path, _)| path.clone()))
    }

    /// Makes each file in `state` as it was last recorded, where that version is known.
    pub fn revert_to_recorded_versions(&self, state: &mut State) -> Result<()> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(()) };
        state.files.retain(|path, _| match recorded.files.get(path) {
            Some(file) => file.is_some(),
            None => !is_layer_name(path),
        });
        for path in &self.recorded_paths()? | &state.undeclared {
            if let Some(Some(file)) = recorded.files.get(&path)
                && (state.content(&path).is_some() || !self.exists(&path))
                && let Some(version) = self.store.read_recorded(&path, file)?
            {
                state.files.insert(path, version);
            }
        }
        Ok(())
    }

    /// Records all config files and the `extra` files. Returns false if that is not possible now.
    fn try_to_record(&self, extra: &BTreeSet<TreePath>) -> Result<bool> {
        // Git's changes are recorded once HEAD has moved, so that the entry can name the commit.
        let is_git_running = self.repo().is_about_to_commit_merge()
            || (!self.store.holds_lock() && self.repo().is_writing_files());
        if is_git_running || !self.store.may_record() {
            return Ok(false);
        }
        let Some(store) = self.store.lock_for_recording()? else { return Ok(false) };
        store.keyring.unattended(|| self.record(&store, extra))?;
        Ok(true)
    }

    /// The files are read again, because another command may have changed them before the lock.
    fn record(&self, store: &StoreWriter, extra: &BTreeSet<TreePath>) -> Result<()> {
        let selection = Selection::root();
        let recorded = store.recorded_files()?;
        // The command reports unreadable overrides itself, if it needs them.
        let mut current = self.notes.muted(|| self.state_without_files())?;
        let mut paths =
            self.all_config_paths(&selection, &mut current, &self.repo().search_env_files()?)?;
        paths.extend(self.filter_config_files(extra.iter().cloned())?);
        let current = self.read_unchecked(current, &paths);
        let versions = self.file_versions(current, paths, recorded.as_deref())?;
        let recorded = recorded.map(Rc::unwrap_or_clone);
        Recorder { project: self, store, selection: &selection, versions }.run(recorded)
    }
}
