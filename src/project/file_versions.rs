//! Finds the version that each config file had when it was last recorded.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::Project;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::resolve::is_layer_name;
use crate::store::{RecordedFiles, State};

/// The clock of the file system can be this far behind the system's clock.
const FILE_CLOCK_TICK: SignedDuration = SignedDuration::from_millis(20);

/// The config files as they were last recorded, and as they are now.
pub struct FileVersions {
    /// Every file that was looked for, whether or not it exists.
    pub paths: BTreeSet<TreePath>,
    pub previous: State,
    /// The target of each previous file that was a symlink.
    pub previous_links: BTreeMap<TreePath, String>,
    pub current: State,
    /// The files whose recorded version has no backup.
    pub without_backup: BTreeSet<TreePath>,
}

impl Project {
    /// Pairs the `current` files with their last recorded versions.
    pub(super) fn file_versions(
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
                Some(None)
                    if recorded.is_some_and(|recorded| self.is_new_layer(path, recorded)) =>
                {
                    _ = previous.files.remove(path)
                }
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

    /// Whether a file that was never recorded counts as created. A layer does, unless it is older
    /// than the history and was in an ignored directory. Any other file may have existed before the
    /// settings named it.
    fn is_new_layer(&self, path: &TreePath, recorded: &RecordedFiles) -> bool {
        let location = path.to_path(&self.repo().root);
        let is_old =
            fs::changed_at(&location).is_some_and(|time| time < recorded.started - FILE_CLOCK_TICK);
        is_layer_name(path) && (!is_old || location.is_symlink())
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
