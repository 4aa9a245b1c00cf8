//! Reads config files from the work tree into a `State`. A file that has changed since it was last
//! seen is recorded, and so are the trusted encryption key and the secrets of an encrypted file.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Project, Selection};
use crate::diagnostic::ProjectNote;
use crate::error::Result;
use crate::format::DOTENVX_KEYS_FILE;
use crate::fs::{FileLookup, TreePath, is_named_pipe};
use crate::git::{EnvFileSearch, GitExposure};
use crate::resolve::{has_worktree_header, is_layer_name, is_template};
use crate::store::State;

impl Project {
    /// The overrides and the selected environment, with no files yet.
    pub(super) fn state_without_files(&self) -> Result<State> {
        Ok(State {
            overrides: self.store.overrides()?,
            environment: self.store.environment()?,
            keyring: Some(Rc::clone(&self.store.keyring)),
            ..State::default()
        })
    }

    /// Reads the layers of the selection, and the `extra` files. It starts no process unless there
    /// is a change to record, or a file with the header of a work tree's own layer.
    pub fn load_layers(&self, selection: &Selection, extra: &[TreePath]) -> Result<State> {
        self.store.note_other_bisect();
        let mut state = self.state_without_files()?;
        let scope = self.scope(selection, &state);
        self.load_files(&mut state, scope.candidate_files(&self.config).iter().chain(extra));
        // In a Symfony app, the files that were just read can choose another environment.
        let chosen = self.scope(selection, &state);
        if chosen.environment != scope.environment {
            self.load_files(&mut state, &chosen.candidate_files(&self.config));
        }
        Ok(state)
    }

    /// Reads every config file in the work tree, of every environment, and the `extra` files.
    pub fn load_all_files(&self, selection: &Selection, extra: &[TreePath]) -> Result<State> {
        self.load_remaining_files(selection, self.load_layers(selection, extra)?)
    }

    /// Adds every config file in the work tree that `state` does not have yet.
    pub fn load_remaining_files(&self, selection: &Selection, state: State) -> Result<State> {
        self.load_searched_files(selection, state, &self.repo().search_env_files()?)
    }

    /// Like `load_remaining_files`, for a caller that needs the result of the `search` too.
    pub fn load_searched_files(
        &self,
        selection: &Selection,
        mut state: State,
        search: &EnvFileSearch,
    ) -> Result<State> {
        state.known_ignored = Rc::new(search.ignored.iter().cloned().collect());
        let paths = self.all_config_paths(selection, &mut state, search)?;
        self.load_files(&mut state, &paths);
        Ok(state)
    }

    /// Adds to `state` the layers and the ignored config among the `found` files, the files that
    /// their apps or the settings name, and the files that git env has changed before.
    pub fn load_found_files(
        &self,
        selection: &Selection,
        state: &mut State,
        found: &EnvFileSearch,
    ) -> Result<()> {
        let paths = self.config_paths(selection, state, found)?;
        self.load_files(state, &paths);
        Ok(())
    }

    /// The config files that are known without a search: those that the settings name, and those
    /// that have been recorded. The files do not have to exist.
    pub fn known_config_paths(&self, selection: &Selection) -> Result<BTreeSet<TreePath>> {
        let mut state = State { environment: self.store.environment()?, ..State::default() };
        self.all_config_paths(selection, &mut state, &EnvFileSearch::default())
    }

    /// The `config_paths`, and the files that have been recorded.
    pub(super) fn all_config_paths(
        &self,
        selection: &Selection,
        state: &mut State,
        found: &EnvFileSearch,
    ) -> Result<BTreeSet<TreePath>> {
        let mut paths = self.config_paths(selection, state, found)?;
        paths.extend(self.recorded_paths()?);
        self.add_config_found_earlier(state, &mut paths)?;
        Ok(paths)
    }

    /// The paths that `load_found_files` reads. The files do not have to exist.
    fn config_paths(
        &self,
        selection: &Selection,
        state: &mut State,
        found: &EnvFileSearch,
    ) -> Result<BTreeSet<TreePath>> {
        let mut paths = self.store.managed_files()?;
        let EnvFileSearch { files, config, .. } = found;
        paths.extend(files.iter().filter(|path| is_layer_name(path)).cloned());
        paths.extend(files.iter().filter(|path| path.file_name() == DOTENVX_KEYS_FILE).cloned());
        for directory in BTreeSet::from_iter(files.iter().map(TreePath::parent)) {
            let named = self.cached_named_files(&directory).files;
            let files = named.iter().filter_map(|file| file.in_environment(None));
            paths.extend(files.filter(|file| !is_template(file)));
        }
        paths.extend(self.config.files.iter().cloned());
        paths.extend(self.scope(selection, state).candidate_files(&self.config));
        for service in self.config.services.values() {
            let scope = self.scope_for_directory(selection, &service.dir, Some(service), state);
            paths.extend(scope.candidate_files(&self.config));
            paths.extend(service.files.iter().cloned());
        }
        self.add_found_config(state, &mut paths, config)?;
        Ok(paths)
    }

    /// Adds the files that `state` does not have yet, and records those that have changed.
    ///
    /// Also records the encryption key and the secrets of each trusted encrypted file among them,
    /// so that a later version with an older or unknown key is refused.
    pub fn load_files<'a>(&self, state: &mut State, paths: impl IntoIterator<Item = &'a TreePath>) {
        let paths: BTreeSet<_> =
            paths.into_iter().filter(|path| !state.files.contains_key(path)).cloned().collect();
        let added = self.read_files(state, &paths);
        self.remember_encrypted_files(state, &added);
        self.record_if_changed(state, &paths);
    }

    /// Adds the files that exist to `state`, and returns their paths. It writes nothing.
    ///
    /// If a file cannot be read or its key is not trusted, `state` keeps the error. Only the
    /// commands that need that file fail.
    fn read_files(&self, state: &mut State, paths: &BTreeSet<TreePath>) -> Vec<TreePath> {
        let mut added = Vec::new();
        for path in paths {
            match self.store.read_config(path) {
                Ok(FileLookup::File(file)) => {
                    if has_worktree_header(&file.content)
                        && !self.exposure(state, path).is_ok_and(|it| it != GitExposure::Tracked)
                    {
                        state.tracked_with_header.insert(path.clone());
                    }
                    state.files.insert(path.clone(), file);
                    self.check_encrypted_file(state, path);
                    added.push(path.clone());
                }
                Ok(FileLookup::Missing) => {}
                Ok(FileLookup::NotRegular(_)) => self.add_not_regular_file(state, path),
                Err(error) => {
                    state.unreadable.insert(path.clone(), error);
                }
            }
            if let Err(error) = self.check_format(path) {
                state.set_document_error(path, error);
            }
        }
        added
    }

    fn add_not_regular_file(&self, state: &mut State, path: &TreePath) {
        let (file, location) = (path.to_string(), path.to_path(&self.repo().root));
        if is_named_pipe(&location) {
            state.pipes.insert(path.clone());
            self.note_unread_pipe(path);
        } else if location.is_dir() {
            self.notes.note(ProjectNote::SkippedDirectory { file });
        } else {
            self.notes.note(ProjectNote::SkippedDevice { file });
        }
    }

    /// Whether git could commit `path`. Git is not asked again about a file that it ignored when
    /// `state` was loaded.
    pub fn exposure(&self, state: &State, path: &TreePath) -> Result<GitExposure> {
        if state.known_ignored.contains(path) {
            return Ok(GitExposure::Ignored);
        }
        self.repo().exposure(path)
    }
}
