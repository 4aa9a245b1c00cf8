//! Works out which files a restore writes, deletes or skips. It writes nothing itself.

use std::collections::BTreeSet;

use super::restore_encrypted::keep_current_readers;
use super::restore_symlinks::SymlinkRestorer;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Result};
use crate::format::{DOTENVX_KEYS_FILE, EncryptionTool};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::store::{Archive, Manifest, Operation, SnapshotStore, State};
use crate::transaction::{Plan, SymlinkAliases, real_location};

pub struct RestorePlanner<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub snapshots: SnapshotStore<'a>,
    pub only_file: Option<&'a TreePath>,
    pub current: State,
    /// Whether the user has named the snapshot.
    pub is_named: bool,
    /// The files that are known to have another committed version now.
    pub checked_out: BTreeSet<TreePath>,
    /// The files that are known to have been created since, whether or not they are layers.
    pub created: BTreeSet<TreePath>,
}

/// The result that restoring a snapshot would have.
pub struct Restored {
    pub state: State,
    /// A note for each file that is not restored.
    pub skipped: Vec<HistoryNote>,
}

impl<'a> RestorePlanner<'a> {
    pub fn new(
        project: &'a Project,
        selection: &'a Selection,
        only_file: Option<&'a TreePath>,
    ) -> Result<Self> {
        // The files come first, because loading them can add snapshots.
        let current = project.load_all_files(selection, &[])?;
        Ok(Self {
            project,
            selection,
            snapshots: project.store.snapshots()?,
            only_file,
            current,
            is_named: false,
            checked_out: BTreeSet::new(),
            created: BTreeSet::new(),
        })
    }

    pub fn into_plan(mut self, manifest: &Manifest, archive: &Archive) -> Result<Plan> {
        let project = self.project;
        let Restored { state: mut after, skipped } = self.restored_state(manifest, archive)?;
        skipped.into_iter().for_each(|note| project.notes.note(note));
        let mut before = self.current;
        let restorer = SymlinkRestorer::for_snapshot(project, manifest, archive);
        let links = restorer.plan_links(&mut before, &mut after)?;
        Ok(Plan { links, ..Plan::new(Operation::Restore, before, after) })
    }

    /// Works out the state after restoring a snapshot. It writes nothing.
    pub fn restored_state(&mut self, manifest: &Manifest, archive: &Archive) -> Result<Restored> {
        let stored = archive.state.files.keys();
        let mut guessed =
            self.project.guessed_files(&self.current, stored.clone().chain(&self.created))?;
        guessed.retain(|path| Some(path) != self.only_file);
        self.project.load_files(&mut self.current, stored.filter(|path| !guessed.contains(path)));
        let mut after = self.current.clone();
        let mut skipped = Vec::new();
        let paths = match self.only_file {
            Some(file) => BTreeSet::from([file.clone()]),
            None => {
                let mut paths = self.files_to_restore(manifest, archive, &guessed, &mut skipped)?;
                paths.retain(|path| {
                    self.selection.covers(path)
                        && manifest.service_files.as_ref().is_none_or(|only| only.contains(path))
                });
                let kept: Vec<_> = paths.extract_if(.., |path| guessed.contains(path)).collect();
                skipped.extend(self.guessed_files_note(manifest, &kept));
                paths
            }
        };
        self.restore_files(archive, &paths, &mut after)?;

        let restores_everything = self.only_file.is_none()
            && self.selection.service.is_none()
            && manifest.service_files.is_none();
        if restores_everything && manifest.worktree == self.project.store.worktree_id() {
            after.overrides = archive.state.overrides.clone();
            after.environment = archive.state.environment.clone();
        }
        Ok(Restored { state: after, skipped })
    }

    fn guessed_files_note(&self, manifest: &Manifest, kept: &[TreePath]) -> Option<HistoryNote> {
        let directory = &self.project.repo().current_directory;
        let files: Vec<_> = kept.iter().map(|path| path.relative_to(directory)).collect();
        // The snapshot of `restore --at` is not stored.
        let snapshot = self.snapshots.find(&manifest.id).ok().map(|stored| stored.id);
        (!files.is_empty()).then_some(HistoryNote::RestoreSkipsGuessed { files, snapshot })
    }

    /// Makes each of the `paths` in `after` the same as in the snapshot.
    fn restore_files(
        &self,
        archive: &Archive,
        paths: &BTreeSet<TreePath>,
        after: &mut State,
    ) -> Result<()> {
        // In a full restore, each path in the snapshot gets its own content, not that of an alias.
        let mut has_own_content = BTreeSet::new();
        if self.only_file.is_none() {
            has_own_content.extend(archive.state.files.keys().cloned());
        }
        let mut aliases = None;
        if after.files.keys().any(|path| !has_own_content.contains(path)) {
            aliases = Some(SymlinkAliases::new(self.project, after.files.keys().chain(paths)));
        }
        for path in paths {
            if let Some(error) = self.current.unreadable.get(path) {
                let message = format!("{error}; it cannot be backed up, so nothing was changed");
                return Err(Error::new(error.kind, message).hint(HistoryHint::MoveUnreadableFile));
            }
            after.copy_file_from(&archive.state, path);
            keep_current_readers(self.project, &self.current, after, path)?;
            if let Some(aliases) = &aliases {
                aliases.copy_to_aliases(after, path, &has_own_content);
            }
        }
        Ok(())
    }

    /// Whether restoring `path` would overwrite another file than the one that the snapshot has.
    /// If the user names a snapshot, a file that has become a symlink counts as moved to its target.
    fn has_new_link(&self, manifest: &Manifest, archive: &Archive, path: &TreePath) -> bool {
        let store = &self.project.store;
        let Some(target) = store.link_target(path) else { return false };
        manifest.worktree == store.worktree_id()
            && !self.current.unreadable.contains_key(path)
            && archive.links.get(path).map_or(!self.is_named, |earlier| *earlier != target)
    }

    /// Returns the files that differ from the snapshot, including layers that were created later.
    /// A file whose committed version or symlink has changed since gets a note in `skipped` instead.
    fn files_to_restore(
        &mut self,
        manifest: &Manifest,
        archive: &Archive,
        guessed: &BTreeSet<TreePath>,
        skipped: &mut Vec<HistoryNote>,
    ) -> Result<BTreeSet<TreePath>> {
        let repo = self.project.repo();
        let stored_locations: BTreeSet<_> =
            archive.state.files.keys().map(|path| real_location(self.project, path)).collect();
        // A restore deletes new layers. A file is only known to be new if the snapshot would have
        // included the file, had it existed then.
        let is_new = |path: &TreePath| {
            !archive.skipped.contains(path)
                && self.current.content(path).is_some()
                && !path.to_path(&repo.root).is_symlink()
                && !stored_locations.contains(&path.to_path(&repo.root))
        };
        let layers = repo.env_files()?.into_iter().filter(is_layer_name);
        let new_files = layers.chain(self.created.iter().cloned()).filter(is_new);
        let candidates: BTreeSet<_> =
            archive.state.files.keys().cloned().chain(new_files).collect();

        let mut paths = BTreeSet::new();
        for path in candidates {
            if archive.state.content(&path) == self.current.content(&path) {
                continue;
            }
            let committed = self.snapshots.blob_id_in_head(&path)?;
            let has_new_commit = committed.as_ref() != archive.committed.get(&path)
                || self.checked_out.contains(&path);
            if self.current.pipes.contains(&path) {
                skipped.push(HistoryNote::RestoreSkipsPipe { file: path.to_string() });
            } else if committed.is_some() && has_new_commit {
                skipped.push(HistoryNote::RestoreSkipsCommittedFile { file: path.to_string() });
            } else if self.has_new_link(manifest, archive, &path)
                || guessed.contains(&path) && path.to_path(&repo.root).is_symlink()
            {
                skipped.push(HistoryNote::RestoreSkipsNewSymlink { file: path.to_string() });
            } else {
                paths.insert(path);
            }
        }
        let restored = paths.clone();
        paths.retain(|path| {
            let is_kept = self.has_needed_private_keys(archive, path, &restored);
            if is_kept {
                skipped.push(HistoryNote::RestoreKeepsPrivateKeys { file: path.to_string() });
            }
            !is_kept
        });
        Ok(paths)
    }

    /// Whether `path` has keys of dotenvx that a file may still need after the restore: one that
    /// is newer than the snapshot, and is not among the `restored` files.
    fn has_needed_private_keys(
        &self,
        archive: &Archive,
        path: &TreePath,
        restored: &BTreeSet<TreePath>,
    ) -> bool {
        let current = &self.current;
        let stays_newer = |file: &TreePath| {
            current.encrypted_by(file) == Some(EncryptionTool::Dotenvx)
                && !restored.contains(file)
                && archive.state.content(file) != current.content(file)
        };
        path.file_name() == DOTENVX_KEYS_FILE
            && current.content(path).is_some()
            && (archive.state.content(path).is_none() || current.files.keys().any(stays_newer))
    }
}
