//! Tells the user what a rollback did with a file that was edited manually in the meantime.

use super::{Journal, JournalFile, StoreWriter};
use crate::diagnostic::{StoreHint, StoreNote};
use crate::format::Document;
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::value::Content;

/// A file as the user saved it, and as the rollback leaves it.
pub(super) struct MergedEdit<'a> {
    pub saved: &'a Content,
    /// The id of the backup with the `saved` content.
    pub backup: String,
    pub merged: &'a Content,
}

impl StoreWriter<'_> {
    pub(super) fn note_edit_kept(&self, path: &TreePath) {
        let during = self.activity();
        self.notes.note(StoreNote::ManualEditKept { file: path.to_string(), during });
    }

    pub(super) fn note_deleted(&self, journal: &Journal, file: &JournalFile) {
        let during = self.activity();
        self.notes.note(StoreNote::DeletedDuringChange { file: file.path.to_string(), during });
        if journal.bisect.is_some() {
            self.hint_file_before_bisect(file);
        }
    }

    pub(super) fn note_not_merged(&self, journal: &Journal, file: &JournalFile) {
        let name = file.path.to_string();
        if journal.bisect.is_some() {
            self.notes.note(StoreNote::FileKeepsTrialValues { file: name });
            self.hint_file_before_bisect(file);
        } else {
            self.notes.note(StoreNote::ManualEditBlocksRollback { file: name });
            self.notes.hint(self.backups_hint());
        }
    }

    /// The user may have typed the very values that a trial has, so those keys are named.
    pub(super) fn note_merged(&self, journal: &Journal, path: &TreePath, edit: MergedEdit) {
        let MergedEdit { saved, backup, merged } = edit;
        if journal.bisect.is_none() || saved == merged {
            return self.note_edit_kept(path);
        }
        let mut keys = Vec::new();
        if let [Ok(saved), Ok(merged)] = [saved, merged].map(|text| Document::parse(path, text)) {
            let redactor = Redactor::by_shape();
            let differing = saved.differing_entries(&merged).into_iter();
            keys.extend(differing.map(|(key, _)| redactor.stored_key(&saved, key)));
        }
        let file = path.relative_to(&self.repo.current_directory);
        self.notes.hint(StoreHint::RestoreSavedFile { file, backup: backup.clone() });
        self.notes.note(StoreNote::TrialRemovedFromEdit { file: path.to_string(), keys, backup });
    }

    fn hint_file_before_bisect(&self, file: &JournalFile) {
        self.notes.hint(StoreHint::RestoreFileFromBeforeBisect {
            file: file.path.relative_to(&self.repo.current_directory),
            backup: file.before.clone(),
        });
    }
}
