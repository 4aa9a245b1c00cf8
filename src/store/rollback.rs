//! Rolls a change back from its journal: after it has failed, or after its process was killed.

use std::path::Path;

use super::journal::Side;
use super::rollback_notes::MergedEdit;
use super::{
    AuditEntry, Backup, BeforeAndAfter, FileWrite, Journal, JournalFile, JournalLink, Status,
    StoreWriter, record,
};
use crate::diagnostic::{StoreHint, StoreNote};
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::{self, TreePath};
use crate::value::Content;

/// A file's content before and after a change.
type Versions = BeforeAndAfter<Content>;

impl StoreWriter<'_> {
    /// Restores every file in the journal, and removes the snapshot of the change.
    pub fn roll_back(&self, journal: &Journal) -> Result<()> {
        self.roll_back_files(journal)?;
        // An error is ignored: if the change failed because of git, no snapshot was taken either.
        _ = self.remove_snapshot_of_change(&journal.entry.id);
        Ok(())
    }

    /// If one file fails, the other files are still restored, and the first error is returned.
    pub(super) fn roll_back_files(&self, journal: &Journal) -> Result<()> {
        let mut result = Ok(());
        for file in &journal.files {
            let put_back = self.put_back_hidden_file(journal, file);
            result = result.and(put_back.and_then(|()| self.roll_back_file(journal, file)));
        }
        for directory in journal.bisect.iter().flat_map(|bisect| &bisect.new_directories).rev() {
            if let Ok(location) = self.symlink_location(directory) {
                fs::remove_directory_if_empty(&location);
            }
        }
        for saved in &journal.store_files {
            let bytes = saved.content.as_ref().map(Content::expose);
            result = result.and(self.write_store_file(saved.file, bytes));
        }
        result
    }

    /// Restores one file. A manual edit that was made during the change is backed up and kept.
    fn roll_back_file(&self, journal: &Journal, file: &JournalFile) -> Result<()> {
        let path = &file.path;
        if let Some(link) = &file.link {
            return self.roll_back_link(path, link);
        }
        let Some(Versions { before, after }) = self.read_versions(journal, file)? else {
            let during = self.activity();
            self.notes.note(StoreNote::RollbackWithoutBackups { file: path.to_string(), during });
            return Ok(());
        };
        self.remove_temporary_file(path, &[before.as_ref(), after.as_ref()])?;
        let current = self.read_file(path)?;
        let write = |content: Option<&Content>| {
            let expected = current.as_ref();
            self.write_files(&[FileWrite { path, expected, new_content: content, mode: file.mode }])
        };
        if current == before {
            return Ok(());
        }
        if current == after {
            return write(before.as_ref());
        }
        let Some(edited) = &current else {
            self.note_deleted(journal, file);
            return Ok(());
        };
        let backup = self.back_up(path, edited)?.id;
        // A half-written file is not an edit by the user.
        if !journal.is_written
            && let (Some(old), Some(new)) = (&before, &after)
            && fs::is_partial_overwrite(edited.expose(), old.expose(), new.expose())
        {
            return write(Some(old));
        }
        let Ok(merged) = revert_change_in(path, edited, Versions { before, after }) else {
            self.note_not_merged(journal, file);
            return Ok(());
        };
        self.note_merged(journal, path, MergedEdit { saved: edited, backup, merged: &merged });
        write(Some(&merged))
    }

    /// A file that the user has saved in place of a removed symlink is kept.
    fn roll_back_link(&self, path: &TreePath, link: &JournalLink) -> Result<()> {
        let location = self.symlink_location(path)?;
        if !link.is_new && location.is_file() && !location.is_symlink() {
            self.note_edit_kept(path);
            return Ok(());
        }
        self.set_link(path, &link.target, !link.is_new)
    }

    /// Reads both versions of `file` from its backups. Returns `None` if a backup is missing.
    fn read_versions(&self, journal: &Journal, file: &JournalFile) -> Result<Option<Versions>> {
        let before = self.read_journal_backup(journal, &file.path, file.before.as_deref())?;
        let after = self.read_journal_backup(journal, &file.path, file.after.as_deref())?;
        let is_backup_missing = (file.before.is_some() && before.is_none())
            || (file.after.is_some() && after.is_none());
        if is_backup_missing {
            return Ok(None);
        }
        Ok(Some(Versions { before, after }))
    }

    /// Looks for the backup `id` in the current backups directory, and then in the directory that
    /// the journal names. Returns `None` if there is no `id`, or no such backup.
    fn read_journal_backup(
        &self,
        journal: &Journal,
        path: &TreePath,
        id: Option<&str>,
    ) -> Result<Option<Content>> {
        let Some(id) = id else { return Ok(None) };
        for backups_dir in [&self.backups_dir(), Path::new(&journal.backups_dir)] {
            if let Some(bytes) = fs::read(&path.to_path(backups_dir).join(id.replace('/', "")))? {
                return Ok(Some(Content::new(bytes)));
            }
        }
        Ok(None)
    }

    /// Ends a change that was rolled back. Deletes the backups in `discard`, and makes the current
    /// content of each file its newest backup.
    pub fn finish_rollback(&self, journal: &Journal, discard: &[Backup]) -> Result<()> {
        fs::remove(&self.journal_path())?;
        discard.iter().try_for_each(|backup| fs::remove(&backup.path))?;
        for JournalFile { path, .. } in &journal.files {
            if let Some(content) = self.read_file(path)? {
                // This may fail on a full disk. An older backup already has the same content.
                _ = self.back_up(path, &content);
            }
        }
        // This may fail on a full disk. The record then still names backups with the same content.
        _ = self.record_versions(journal, Side::Before);
        self.remove_journal(journal)
    }

    /// Finishes or rolls back an interrupted change, if there is one. Starts no service.
    ///
    /// If the backups cannot be found, for example in a container, a read-only command leaves the
    /// journal for later. A command that writes (`is_writer`) logs the change as failed.
    pub fn recover(&self, is_writer: bool) -> Result<()> {
        self.unfinished_backups().iter().try_for_each(|path| fs::remove(path))?;
        let Some(journal) = self.read_journal()? else { return Ok(()) };
        if self.audit_has_entry(&journal.entry.id)? {
            return self.finish_journal(&journal);
        }
        let mut has_all_backups = true;
        for file in &journal.files {
            has_all_backups &= self.read_versions(&journal, file)?.is_some();
        }
        let files = journal.files.iter().map(|file| file.path.to_string()).collect();
        let during = self.activity();
        if has_all_backups {
            self.notes.note(StoreNote::InterruptedChangeRolledBack { files, during });
        } else {
            let backups_dir = journal.backups_dir.clone();
            self.notes.note(StoreNote::InterruptedChangeWithoutBackups {
                files,
                backups_dir,
                during,
            });
            if !is_writer {
                return Ok(());
            }
        }
        // Such a command would go on to give a service the values that are rolled back here.
        for service in &journal.entry.services {
            if let Err(error) = self.stop_leftover_command(service) {
                self.notes.note(error);
            }
        }
        self.roll_back(&journal)?;
        let status = if has_all_backups { Status::Recovered } else { Status::Failed };
        self.append_audit_entry(&AuditEntry {
            status,
            undoes: Vec::new(),
            ..journal.entry.clone()
        })?;
        if !journal.entry.services.is_empty() {
            let services = journal.entry.services.clone();
            self.notes.note(StoreNote::ServicesNotRestarted { services, during });
            self.notes.hint(StoreHint::RestartServices);
        }
        self.finish_rollback(&journal, &[])
    }

    fn read_journal(&self) -> Result<Option<Journal>> {
        let path = self.journal_path();
        match record::read(&path) {
            Err(error) if error.kind == Kind::Damaged => {
                let message = format!("{error}, so an interrupted change cannot be rolled back");
                Err(Error::new(Kind::Damaged, message).hint(StoreHint::DeleteDamagedJournal {
                    journal: path.display().to_string(),
                    backups_dir: self.backups_dir().display().to_string(),
                }))
            }
            result => result,
        }
    }
}

/// Removes `change` from `edited`, and keeps the user's own edits. Fails if that is not possible.
fn revert_change_in(path: &TreePath, edited: &Content, change: Versions) -> Result<Content> {
    let edited = Document::parse(path, edited)?;
    let before = Document::parse(path, &change.before.unwrap_or_default())?;
    let after = Document::parse(path, &change.after.unwrap_or_default())?;
    edited.without_change(&before, &after)?.0.content()
}
