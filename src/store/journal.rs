//! The journal of a change in progress, and the way back from it.
//!
//! It points at backups and holds only ciphertext, so rolling back needs no key. A change is
//! complete once its entry is in the audit log; a journal without that entry is rolled back.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{AuditEntry, Backup, FileWrite, Slot, Status, Store, record};
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::{self, TreePath};
use crate::notes::listed;
use crate::value::{Content, sealed};

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// What the audit log will say of the change.
    pub entry: AuditEntry,
    pub files: Vec<JournalFile>,
    slots: Vec<SavedSlot>,
    /// The next command may run with another HOME, as under sudo or from a graphical client.
    backups: String,
}

/// One file, by the ids of its backups. `None` is a file that does not exist.
#[derive(Serialize, Deserialize)]
pub struct JournalFile {
    pub path: TreePath,
    pub before: Option<String>,
    pub after: Option<String>,
    pub mode: u32,
    /// Set if the change makes or removes a symlink here, and writes no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<JournalLink>,
}

#[derive(Serialize, Deserialize)]
pub struct JournalLink {
    pub target: String,
    /// Whether the change makes the link, as opposed to removing it.
    pub is_new: bool,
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

    /// Whether a writer is at work, or was cut off.
    pub fn is_unsettled(&self) -> bool {
        self.journal_path().exists() || !self.unfinished_backups().is_empty()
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
        let journal = Journal {
            entry,
            files,
            slots: slots.iter().map(save).collect::<Result<_>>()?,
            backups: self.backups_folder().to_string_lossy().into_owned(),
        };
        record::write(&self.journal_path(), &journal)?;
        Ok(journal)
    }

    pub fn finish(&self, journal: &Journal) -> Result<()> {
        fs::remove(&self.journal_path())?;
        journal.files.iter().try_for_each(|file| self.trim_backups(&file.path))
    }

    /// Where the symlink that is named `path` lies, as opposed to where it leads.
    pub fn link_place(&self, path: &TreePath) -> Result<PathBuf> {
        Ok(self.locate(&path.folder())?.join(path.name()))
    }

    /// Makes the symlink to `target` exist or not. Anything else that is in its place stays.
    pub fn set_link(&self, path: &TreePath, target: &str, exists: bool) -> Result<()> {
        let place = self.link_place(path)?;
        let is_there = place.read_link().is_ok_and(|found| found == *target);
        match (is_there, exists) {
            (false, true) => fs::link(&place, target.as_ref()),
            (true, false) => fs::remove(&place),
            _ => Ok(()),
        }
    }

    /// Returns everything to what it was. One file's failure does not hold up the others.
    pub fn roll_back(&self, journal: &Journal) -> Result<()> {
        let files = journal.files.iter().map(|file| self.roll_back_file(journal, file));
        let slots = journal
            .slots
            .iter()
            .map(|saved| self.write_slot(saved.slot, saved.stored.as_ref().map(Content::expose)));
        files.chain(slots).collect::<Vec<_>>().into_iter().collect::<Result<()>>()?;
        // If git is what failed, no snapshot was taken either.
        _ = self.drop_snapshot_after(&journal.entry.id);
        Ok(())
    }

    /// The file before and after the change, or `None` if its backups cannot be found.
    fn versions(
        &self,
        journal: &Journal,
        file: &JournalFile,
    ) -> Result<Option<[Option<Content>; 2]>> {
        let read = |id: &String| -> Result<Option<Content>> {
            let at = |folder: &Path| fs::read(&file.path.under(folder).join(id.replace('/', "")));
            let found = at(&self.backups_folder())?
                .map_or_else(|| at(journal.backups.as_ref()), |bytes| Ok(Some(bytes)));
            Ok(found?.map(Content::new))
        };
        let [before, after] =
            [&file.before, &file.after].map(|id| id.as_ref().map(read).transpose());
        Ok(match [before?, after?] {
            [Some(None), _] | [_, Some(None)] => None,
            found => Some(found.map(Option::flatten)),
        })
    }

    fn roll_back_file(&self, journal: &Journal, file: &JournalFile) -> Result<()> {
        if let Some(link) = &file.link {
            return self.set_link(&file.path, &link.target, !link.is_new);
        }
        let path = &file.path;
        let Some([before, after]) = self.versions(journal, file)? else {
            self.notes
                .note(format!("the backups of {path} are gone, so it may still hold the change"));
            return Ok(());
        };
        self.clear_leftover(path, [before.as_ref(), after.as_ref()])?;
        let found = self.read_file(path)?;
        let write = |wanted: Option<&Content>| {
            self.write_files(&[FileWrite {
                path,
                expected: found.as_ref(),
                wanted,
                mode: file.mode,
            }])
        };
        if found == before {
            return Ok(());
        }
        if found == after {
            return write(before.as_ref());
        }
        let Some(edited) = found.clone() else {
            self.notes.note(format!("{path} was deleted meanwhile, and is left so"));
            return Ok(());
        };
        self.back_up(path, &edited)?;
        if let (Some(old), Some(new)) = (&before, &after)
            && fs::is_torn(edited.expose(), old.expose(), new.expose())
        {
            return write(Some(old));
        }
        let parse = |content: Option<Content>| Document::parse(path, &content.unwrap_or_default());
        let merged =
            || parse(Some(edited))?.without_change(&parse(before)?, &parse(after)?)?.0.content();
        let Ok(merged) = merged() else {
            self.notes
                .note(format!("{path} was edited by hand meanwhile, and STILL HOLDS the change"));
            self.notes.hint(self.backups_hint());
            return Ok(());
        };
        self.notes.note(format!("{path} was edited by hand meanwhile, and that edit is kept"));
        write(Some(&merged))
    }

    /// Ends a change that was rolled back, with what each file holds as its newest backup.
    pub fn finish_rollback(&self, journal: &Journal, discard: &[Backup]) -> Result<()> {
        fs::remove(&self.journal_path())?;
        discard.iter().try_for_each(|backup| fs::remove(&backup.path))?;
        for JournalFile { path, .. } in &journal.files {
            // On a full disk this can wait: the version is among the backups already.
            _ = self.read_file(path)?.map(|content| self.back_up(path, &content));
        }
        self.finish(journal)
    }

    /// Settles a change that was cut off. The caller holds the lock. Starts no service.
    ///
    /// Where the backups cannot be found, as in a container, only a writer gives the change up.
    pub fn recover(&self, is_writer: bool) -> Result<()> {
        self.unfinished_backups().iter().try_for_each(|path| fs::remove(path))?;
        let journal =
            record::read::<Journal>(&self.journal_path()).map_err(|error| match error.kind {
                Kind::Damaged => {
                    Error::new(error.kind, format!("{error}; check your files, then delete it"))
                        .hint(self.backups_hint())
                }
                _ => error,
            });
        let Some(journal) = journal? else { return Ok(()) };
        if self.audit_has(&journal.entry.id)? {
            return self.finish(&journal);
        }
        let files = listed(journal.files.iter().map(|file| &file.path));
        let found = journal.files.iter().map(|file| self.versions(&journal, file));
        let is_possible = found.collect::<Result<Vec<_>>>()?.iter().all(Option::is_some);
        self.notes.note(match (is_possible, files.as_str()) {
            (true, "") => "a change was cut off, and is rolled back".to_owned(),
            (true, _) => format!("a change was cut off; rolled back {files}"),
            (false, _) => format!(
                "a change to {files} was cut off, and its backups in {} are out of reach",
                journal.backups
            ),
        });
        if !is_possible && !is_writer {
            return Ok(());
        }
        self.roll_back(&journal)?;
        let status = if is_possible { Status::Recovered } else { Status::Failed };
        self.audit(&AuditEntry { status, undoes: Vec::new(), ..journal.entry.clone() })?;
        if !journal.entry.services.is_empty() {
            let services = listed(&journal.entry.services);
            self.notes.note(format!("{services} may be stale or down, and was not restarted"));
            self.notes.hint("bring it in line with `git env service restart`");
        }
        self.finish_rollback(&journal, &[])
    }
}
