//! Chooses the snapshot that `restore` uses if the user names none.

use super::restore_plan::{RestorePlanner, Restored};
use crate::diagnostic::HistoryHint;
use crate::error::{Error, Kind, Result};
use crate::store::{Manifest, Operation, SnapshotKind, State};

impl RestorePlanner<'_> {
    /// Returns the snapshot from before the newest manual edit, if no change or named snapshot
    /// followed that edit. Otherwise returns the snapshot from before the last change, if there is
    /// one and restoring it deletes no file.
    pub fn default_snapshot(&mut self) -> Result<Manifest> {
        let mut recent = self.recent_snapshots();
        let mut edit_to_revert: Option<&Manifest> = None;
        for manifest in &recent {
            let Restored { state, skipped } = self.after_restoring(manifest)?;
            if !state.same_as(&self.current) {
                if !manifest.operation.is_recording() || !self.breaks_a_file(&state) {
                    return Ok(manifest.clone());
                }
            } else if let Some(edit) = edit_to_revert
                && edit.previous.as_ref() == Some(&manifest.id)
                && self.only_file.is_none()
                && self.selection.service.is_none()
                && !self.differ_only_in_guessed_files(manifest, edit)?
            {
                // Going further back would revert something that the user did not mean.
                skipped.into_iter().for_each(|note| self.project.notes.note(note));
                let entry = edit.change.clone().unwrap_or_default();
                let message = "a restore cannot revert the newest manual edit; nothing was changed";
                return Err(
                    Error::new(Kind::Refused, message).hint(HistoryHint::UndoEntry { entry })
                );
            }
            let is_edit =
                manifest.operation == Operation::HandEdit && manifest.kind == SnapshotKind::After;
            edit_to_revert = is_edit.then_some(manifest);
        }
        let Some(newest) = recent.pop() else { return Err(self.no_snapshot_error()) };
        let Some(earlier) = self.snapshot_before_last_change() else { return Ok(newest) };
        let restored = self.after_restoring(&earlier)?.state;
        let deleted = self.current.files.keys().find(|path| restored.content(path).is_none());
        if let Some(file) = deleted {
            self.project.notes.hint(HistoryHint::UndoToDeleteNewFile { file: file.to_string() });
            return Ok(newest);
        }
        Ok(earlier)
    }

    /// Whether the edit between two snapshots may be only an app that has saved its data.
    fn differ_only_in_guessed_files(
        &mut self,
        before: &Manifest,
        after: &Manifest,
    ) -> Result<bool> {
        let before = self.snapshots.load(before)?.state;
        let edited = before.differing_files(&self.snapshots.load(after)?.state);
        let mut others = &edited - &self.project.guessed_files(&self.current, &edited)?;
        // Such a file may have been deleted again.
        for path in &edited {
            if self.current.content(path).is_none() && self.project.was_found_as_config(path)? {
                others.remove(path);
            }
        }
        Ok(!edited.is_empty() && others.is_empty())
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

    /// The result of restoring `manifest` as the default snapshot.
    fn after_restoring(&mut self, manifest: &Manifest) -> Result<Restored> {
        let archive = self.snapshots.load(manifest)?;
        let whole_snapshot = Manifest { service_files: None, ..manifest.clone() };
        self.restored_state(&whole_snapshot, &archive)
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
}
