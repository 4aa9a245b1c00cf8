//! Chooses which of the ignored config files that a search has found are protected.
//!
//! Nobody has declared these files, so git env only guesses that they are config. It records them
//! and learns their secrets, but it leaves out a file that would cause an error or cost much time.

use std::collections::{BTreeMap, BTreeSet};

use super::Project;
use super::config_names::is_config_by_name;
use crate::error::Result;
use crate::format::is_local_config;
use crate::fs::{self, TreePath};
use crate::store::State;

/// A larger file is data. Every snapshot would hold it, and every commit would parse it.
const MAX_SIZE: u64 = 1 << 20;

/// If one directory has more such files, a program has written them.
const MAX_FILES_IN_DIRECTORY: usize = 50;

impl Project {
    /// Adds the ignored config files among the `found` files to `paths`, and marks them in `state`
    /// so that they are recorded.
    pub(super) fn add_found_config(
        &self,
        state: &mut State,
        paths: &mut BTreeSet<TreePath>,
        found: &[TreePath],
    ) -> Result<()> {
        let files = self.found_config(found)?;
        state.found.extend(files.iter().cloned());
        add_undeclared(state, paths, files);
        Ok(())
    }

    /// Adds to `paths` the files that earlier searches have found. They may have been deleted since,
    /// or git may have put a tracked file in their place.
    pub(super) fn add_config_found_earlier(
        &self,
        state: &mut State,
        paths: &mut BTreeSet<TreePath>,
    ) -> Result<()> {
        let Some(recorded) = self.store.recorded_files()? else { return Ok(()) };
        let existed = |file: &&TreePath| matches!(recorded.files.get(file), Some(Some(_)));
        let is_missing =
            |file: &TreePath| file.to_path(&self.repo().root).symlink_metadata().is_err();
        let files = recorded.found.iter().filter(existed);
        let files = files.filter(|file| self.is_small_and_readable(file) || is_missing(file));
        add_undeclared(state, paths, self.without_exports(files.cloned().collect())?);
        Ok(())
    }

    /// Adds the ignored config files among the `found` files to `state`, but does not start to
    /// record them. This is for a caller that does not know whether git also tracks them.
    pub fn load_found_config(&self, state: &mut State, found: &[TreePath]) -> Result<()> {
        let mut paths = BTreeSet::new();
        add_undeclared(state, &mut paths, self.found_config(found)?);
        self.load_files(state, &paths);
        Ok(())
    }

    /// Whether a search has ever found `file` as ignored config that git did not track.
    pub fn was_found_as_config(&self, file: &TreePath) -> Result<bool> {
        Ok(self.store.recorded_files()?.is_some_and(|recorded| recorded.found.contains(file)))
    }

    /// The `paths` at which a file exists that is only guessed to be config. It may be an app's
    /// data, so it is overwritten only if the user names it. `current` must come from
    /// `load_all_files`.
    pub fn guessed_files<'a>(
        &self,
        current: &State,
        paths: impl IntoIterator<Item = &'a TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let mut guessed = BTreeSet::new();
        for path in paths {
            if path.to_path(&self.repo().root).symlink_metadata().is_err() {
                continue;
            }
            let is_loaded =
                current.files.contains_key(path) || current.unreadable.contains_key(path);
            // The search leaves out a file that has grown too large, or has become a symlink.
            let is_left_out = !is_loaded
                && is_local_config(path)
                && (self.was_found_as_config(path)? || self.repo().would_ignore(path)?);
            if is_left_out || current.undeclared.contains(path) {
                guessed.insert(path.clone());
            }
        }
        Ok(guessed)
    }

    /// The ignored files that belong in every work tree. This is a wider choice than that of the
    /// search, because a copy of a file such as `.vscode/settings.json` does no harm.
    pub fn ignored_config_files(&self) -> Result<Vec<TreePath>> {
        let is_large = |file: &TreePath| {
            is_local_config(file)
                && file.to_path(&self.repo().root).metadata().is_ok_and(|it| it.len() > MAX_SIZE)
        };
        let mut files = self.repo().ignored_files()?;
        files.retain(|file| is_config_by_name(file) && !is_large(file));
        Ok(files)
    }

    fn found_config(&self, found: &[TreePath]) -> Result<BTreeSet<TreePath>> {
        let mut by_directory = BTreeMap::<_, Vec<_>>::new();
        for file in found {
            by_directory.entry(file.parent()).or_default().push(file);
        }
        let files = by_directory.into_values().filter(|it| it.len() <= MAX_FILES_IN_DIRECTORY);
        let files = files.flatten().filter(|file| self.is_small_and_readable(file));
        self.without_exports(files.cloned().collect())
    }

    /// An export is a copy of other config, and may hold values that must not reach a backup.
    fn without_exports(&self, files: BTreeSet<TreePath>) -> Result<BTreeSet<TreePath>> {
        if files.is_empty() {
            return Ok(files);
        }
        Ok(&files - &self.store.exported_files()?)
    }

    /// False for a symlink too. Its target may be a tracked file, or be outside the work tree.
    fn is_small_and_readable(&self, file: &TreePath) -> bool {
        let path = file.to_path(&self.repo().root);
        // The type comes first, because opening a pipe would wake the program that serves it.
        path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SIZE)
            && fs::open_regular(&path).is_ok()
    }
}

/// A file that is already in `paths` or in `state` has been named, so it is no guess.
fn add_undeclared(state: &mut State, paths: &mut BTreeSet<TreePath>, files: BTreeSet<TreePath>) {
    for file in files {
        if paths.insert(file.clone()) && !state.files.contains_key(&file) {
            state.undeclared.insert(file);
        }
    }
}
