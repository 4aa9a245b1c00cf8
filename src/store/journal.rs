//! The journal of a change in progress, and the way back from it.
//!
//! It points at backups and holds only ciphertext, so rolling back needs no key. A change is
//! complete once its entry is in the audit log; a journal without that entry is rolled back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{AuditEntry, Slot, Status, Store, record};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath, real_path};
use crate::notes::listed;
use crate::value::{Content, sealed};

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// What the audit log will say of the change.
    pub entry: AuditEntry,
    pub files: Vec<JournalFile>,
    slots: Vec<SavedSlot>,
}

/// One file, by the ids of its backups. `None` is a file that does not exist.
#[derive(Serialize, Deserialize)]
pub struct JournalFile {
    pub path: TreePath,
    pub before: Option<String>,
    pub after: Option<String>,
    pub mode: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedSlot {
    slot: Slot,
    #[serde(with = "sealed")]
    stored: Option<Content>,
}

impl Store {
    fn journal_path(&self) -> PathBuf {
        self.own.join("journal.json")
    }

    pub fn has_journal(&self) -> bool {
        self.journal_path().exists()
    }

    pub fn begin(
        &self,
        entry: AuditEntry,
        files: Vec<JournalFile>,
        slots: &[Slot],
    ) -> Result<Journal> {
        let save = |&slot: &Slot| {
            Ok(SavedSlot { slot, stored: fs::read(&self.slot_path(slot))?.map(Content::new) })
        };
        let journal =
            Journal { entry, files, slots: slots.iter().map(save).collect::<Result<_>>()? };
        record::write(&self.journal_path(), &journal)?;
        Ok(journal)
    }

    pub fn finish(&self, journal: &Journal) -> Result<()> {
        fs::remove(&self.journal_path())?;
        journal.files.iter().try_for_each(|file| self.trim_backups(&file.path))
    }

    /// Writes a file of the user's, or with no `content` removes it.
    pub fn write_file(&self, path: &TreePath, content: Option<&Content>, mode: u32) -> Result<()> {
        let path = path.under(&self.repo.root);
        match content {
            Some(content) => fs::replace(&path, content.expose(), mode),
            None => fs::remove(&real_path(&path)),
        }
    }

    pub fn read_file(&self, path: &TreePath) -> Result<Option<Content>> {
        Ok(fs::read_config(&path.under(&self.repo.root))?.into_file().map(|file| file.content))
    }

    /// Returns everything to what it was. One file's failure does not hold up the others.
    pub fn roll_back(&self, journal: &Journal) -> Result<()> {
        let files = journal.files.iter().map(|file| self.roll_back_file(file));
        let slots = journal
            .slots
            .iter()
            .map(|saved| self.write_slot(saved.slot, saved.stored.as_ref().map(Content::expose)));
        files.chain(slots).collect::<Vec<_>>().into_iter().collect()
    }

    fn roll_back_file(&self, file: &JournalFile) -> Result<()> {
        let (path, place) = (&file.path, file.path.under(&self.repo.root));
        fs::discard_temporary(&place)?;
        let backups = self.backups_of(path)?;
        let version = |id: &Option<String>| match id {
            Some(id) => backups.iter().find(|backup| backup.id == *id).map(|b| b.read().map(Some)),
            None => Some(Ok(None)),
        };
        let (Some(before), Some(after)) = (version(&file.before), version(&file.after)) else {
            self.notes.note(format!("the backups of {path} are gone, so it is left as it is"));
            return Ok(());
        };
        let (before, after, found) = (before?, after?, self.read_file(path)?);
        let torn = match (&found, &before, &after) {
            (Some(found), Some(old), Some(new)) => {
                fs::is_torn(&place, found.expose(), old.expose(), new.expose())
            }
            _ => false,
        };
        if found == before {
            return Ok(());
        }
        if found == after || torn {
            self.write_file(path, before.as_ref(), file.mode)?;
            // The newest backup should be what the file holds. On a full disk that can wait.
            _ = before.map(|content| self.back_up(path, &content));
            return Ok(());
        }
        if let Some(content) = &found {
            self.back_up(path, content)?;
        }
        self.notes.note(format!("{path} was edited by hand meanwhile, and is kept as it is"));
        if let Some(id) = &file.before {
            self.notes
                .hint(format!("`git env backup restore {id}` brings back {path} as it was before"));
        }
        Ok(())
    }

    /// Settles a change that was cut off. The caller holds the lock. Starts no service.
    pub fn recover(&self) -> Result<()> {
        let journal =
            record::read::<Journal>(&self.journal_path()).map_err(|error| match error.kind {
                Kind::Damaged => {
                    Error::new(error.kind, format!("{error}; check your files, then delete it"))
                        .hint(self.backups_hint())
                }
                _ => error,
            });
        let Some(journal) = journal? else { return Ok(()) };
        if !self.audit_has(&journal.entry.id)? {
            self.roll_back(&journal)?;
            self.audit(&AuditEntry { status: Status::Recovered, ..journal.entry.clone() })?;
            let files = listed(journal.files.iter().map(|file| &file.path));
            let what = if files.is_empty() { "it".to_owned() } else { files };
            self.notes.note(format!("a change was cut off; rolled back {what}"));
            if !journal.entry.services.is_empty() {
                let services = listed(&journal.entry.services);
                self.notes.note(format!("{services} may be stale or down, and was not restarted"));
                self.notes.hint("bring it in line with `git env service restart`");
            }
        }
        self.finish(&journal)
    }
}
