//! `snapshot restore`: restores whole files, byte for byte, from a snapshot or as they were at an
//! earlier time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::past_state::{IfTooOld, state_at};
use super::restore_encrypted::keep_current_readers;
use super::restore_symlinks::SymlinkRestorer;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::display::local_time;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::store::{
    Archive, Manifest, Operation, SnapshotKind, SnapshotStore, SnapshotUpdate, State,
};
use crate::transaction::{Observer, Options, Outcome, Plan, SymlinkAliases, real_location};

/// Restores the `wanted` snapshot, or the snapshot that the user most likely means. With a `file`,
/// restores only that file.
pub fn restore_snapshot(
    project: &Project,
    selection: &Selection,
    wanted: Option<&str>,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut planner = RestorePlanner::new(project, selection, file)?;
    let manifest = match wanted {
        Some(wanted) => planner.snapshots.find(wanted)?,
        // A snapshot of one service is limited to that service only if the user names it.
        None => Manifest { service_files: None, ..planner.default_snapshot()? },
    };
    let archive = planner.snapshots.load(&manifest)?;
    if let Some(file) = file.filter(|file| archive.state.content(file).is_none()) {
        return Err(file_not_in_snapshot(&manifest, file));
    }
    let plan = planner.into_plan(&manifest, &archive)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    Ok(Outcome { restored: Some(manifest.id), ..outcome })
}

/// Restores the config as it was at `time`, like a snapshot that was taken then. With a `file`,
/// restores only that file.
pub fn restore_time(
    project: &Project,
    selection: &Selection,
    time: Timestamp,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut planner = RestorePlanner::new(project, selection, file)?;
    let past = state_at(project, &planner.current, time, IfTooOld::Fail)?;
    let description = format!("the config of {}", local_time(time));
    if let Some(file) = file.filter(|file| past.state.content(file).is_none()) {
        let message = format!("{description} does not have {file}");
        return Err(Error::new(Kind::UnknownSnapshot, message));
    }
    let mut archive = planner.snapshots.build_archive(&past.state, BTreeMap::new())?;
    archive.links.extend(past.deleted_links);
    for path in past.changed_by_git {
        // Any other id than that of the blob in HEAD says that the file has a newer commit.
        archive.committed.insert(path, String::new());
    }
    let (kind, no_others) = (SnapshotKind::Before, SnapshotUpdate::default());
    let manifest =
        planner.snapshots.new_manifest(&archive, kind, Operation::Restore, &no_others)?;
    let plan = planner.into_plan(&manifest, &archive)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    Ok(Outcome { restored: Some(description), ..outcome })
}

struct RestorePlanner<'a> {
    project: &'a Project,
    selection: &'a Selection,
    snapshots: SnapshotStore<'a>,
    only_file: Option<&'a TreePath>,
    current: State,
}

/// The result that restoring a snapshot would have.
struct Restored {
    state: State,
    /// The files that are not restored, because their committed version changed after the snapshot.
    skipped: Vec<TreePath>,
}

impl<'a> RestorePlanner<'a> {
    fn new(
        project: &'a Project,
        selection: &'a Selection,
        only_file: Option<&'a TreePath>,
    ) -> Result<Self> {
        // The files come first, because loading them can add snapshots.
        let current = project.load_all_files(selection, &[])?;
        Ok(Self { project, selection, snapshots: project.store.snapshots()?, only_file, current })
    }

    fn into_plan(mut self, manifest: &Manifest, archive: &Archive) -> Result<Plan> {
        let project = self.project;
        let Restored { state: mut after, skipped } = self.restored_state(manifest, archive)?;
        for file in skipped {
            project.notes.note(HistoryNote::RestoreSkipsCommittedFile { file: file.to_string() });
        }
        let mut before = self.current;
        let restorer = SymlinkRestorer { project, worktree: &manifest.worktree, archive };
        let links = restorer.plan_links(&mut before, &mut after)?;
        Ok(Plan { links, ..Plan::new(Operation::Restore, before, after) })
    }

    /// Returns the snapshot from before the newest manual edit, if no change or named snapshot
    /// followed that edit. Otherwise returns the snapshot from before the last change, if there is
    /// one and restoring it deletes no file.
    fn default_snapshot(&mut self) -> Result<Manifest> {
        let mut recent = self.recent_snapshots();
        for manifest in &recent {
            let restored = self.state_after_restoring(manifest)?;
            let is_unusable = manifest.operation.is_recording() && self.breaks_a_file(&restored);
            if !restored.same_as(&self.current) && !is_unusable {
                return Ok(manifest.clone());
            }
        }
        let Some(newest) = recent.pop() else { return Err(self.no_snapshot_error()) };
        let Some(earlier) = self.snapshot_before_last_change() else { return Ok(newest) };
        let restored = self.state_after_restoring(&earlier)?;
        let deleted = self.current.files.keys().find(|path| restored.content(path).is_none());
        if let Some(file) = deleted {
            self.project.notes.hint(HistoryHint::UndoToDeleteNewFile { file: file.to_string() });
            return Ok(newest);
        }
        Ok(earlier)
    }

    /// Whether `restored` replaces an existing file with a version that cannot be read. Such a
    /// version was probably saved in the middle of an edit.
    fn breaks_a_file(&self, restored: &State) -> bool {
        self.current.differing_files(restored).iter().any(|path| {
            self.current.content(path).is_some()
                && restored.document(path).is_err_and(|error| error.kind != Kind::Usage)
        })
    }

    /// The snapshots that have the wanted file, newest first, back to the last one that a command
    /// made. A snapshot of what git wrote counts only as the state before a manual edit.
    fn recent_snapshots(&self) -> Vec<Manifest> {
        let mut recent = Vec::new();
        let mut before_manual_edit = None;
        for manifest in self.snapshots.in_this_worktree() {
            let is_after_git =
                manifest.operation == Operation::Git && manifest.kind == SnapshotKind::After;
            let is_wanted = !is_after_git || before_manual_edit == Some(&manifest.id);
            if manifest.operation == Operation::HandEdit {
                before_manual_edit = manifest.previous.as_ref();
            }
            if is_wanted && self.has_wanted_file(manifest) {
                recent.push(manifest.clone());
                if !manifest.operation.is_recording() {
                    break;
                }
            }
        }
        recent
    }

    /// The state that restoring `manifest` as the default snapshot would give.
    fn state_after_restoring(&mut self, manifest: &Manifest) -> Result<State> {
        let archive = self.snapshots.load(manifest)?;
        let whole_snapshot = Manifest { service_files: None, ..manifest.clone() };
        Ok(self.restored_state(&whole_snapshot, &archive)?.state)
    }

    fn has_wanted_file(&self, manifest: &Manifest) -> bool {
        self.only_file.is_none_or(|file| manifest.files.contains(file))
    }

    fn snapshot_before_last_change(&self) -> Option<Manifest> {
        let last_change = self.snapshots.in_this_worktree().find(|manifest| {
            manifest.kind == SnapshotKind::After && !manifest.operation.is_recording()
        })?;
        // Going back from a restore would make a repeated command alternate between two states.
        if last_change.operation == Operation::Restore {
            return None;
        }
        let id = last_change.previous.as_ref()?;
        let mut snapshots = self.snapshots.in_this_worktree();
        snapshots.find(|manifest| manifest.id == *id && self.has_wanted_file(manifest)).cloned()
    }

    fn no_snapshot_error(&self) -> Error {
        let message = match self.only_file {
            Some(file) => format!("this work tree has no snapshot of {file}"),
            None => "this work tree has no snapshot".to_owned(),
        };
        let error = Error::new(Kind::UnknownSnapshot, message);
        if self.snapshots.manifests.is_empty() {
            error.hint(self.project.store.backups_hint())
        } else {
            error.hint(HistoryHint::ListAllSnapshots)
        }
    }

    /// Works out the state after restoring a snapshot. It writes nothing.
    fn restored_state(&mut self, manifest: &Manifest, archive: &Archive) -> Result<Restored> {
        self.project.load_files(&mut self.current, archive.state.files.keys());
        let mut after = self.current.clone();
        let mut skipped = Vec::new();
        let paths = match self.only_file {
            Some(file) => BTreeSet::from([file.clone()]),
            None => {
                let mut paths = self.files_to_restore(archive, &mut skipped)?;
                paths.retain(|path| {
                    self.selection.covers(path)
                        && manifest.service_files.as_ref().is_none_or(|only| only.contains(path))
                });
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

    /// Returns the files that differ from the snapshot, including layers that were created later.
    /// A file whose committed version has changed since the snapshot goes to `skipped` instead.
    fn files_to_restore(
        &mut self,
        archive: &Archive,
        skipped: &mut Vec<TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let repo = self.project.repo();
        let stored_locations: BTreeSet<_> =
            archive.state.files.keys().map(|path| real_location(self.project, path)).collect();
        // A restore deletes new layers. A file is only known to be new if the snapshot would have
        // included the file, had it existed then.
        let is_new_layer = |path: &TreePath| {
            is_layer_name(path)
                && !archive.skipped.contains(path)
                && self.current.content(path).is_some()
                && !path.to_path(&repo.root).is_symlink()
                && !stored_locations.contains(&path.to_path(&repo.root))
        };
        let layers = repo.env_files()?.into_iter().filter(is_new_layer);
        let candidates: BTreeSet<_> = archive.state.files.keys().cloned().chain(layers).collect();

        let mut paths = BTreeSet::new();
        for path in candidates {
            if archive.state.content(&path) == self.current.content(&path) {
                continue;
            }
            let committed = self.snapshots.blob_id_in_head(&path)?;
            if committed.is_some() && committed.as_ref() != archive.committed.get(&path) {
                skipped.push(path);
            } else {
                paths.insert(path);
            }
        }
        Ok(paths)
    }
}

fn file_not_in_snapshot(manifest: &Manifest, file: &TreePath) -> Error {
    let files = manifest.files.iter().map(TreePath::to_string).collect();
    Error::new(Kind::UnknownSnapshot, format!("snapshot {} does not hold {file}", manifest.id))
        .hint(HistoryHint::FilesInSnapshot { files })
        .suggest(file.as_str(), manifest.files.iter().map(TreePath::as_str))
}
