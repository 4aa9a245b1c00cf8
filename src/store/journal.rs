//! The journal, which describes a change in progress so that the change can be rolled back.
//!
//! It refers to backups and holds values only in encrypted form, so a rollback needs no key. A
//! change is complete once its entry is in the audit log. Until then, recovery rolls it back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AuditEntry, RecordedFile, RecordedFiles, Store, StoreFile, StoreWriter, record};
use crate::diagnostic::Activity;
use crate::error::Result;
use crate::fs::{self, Lock, TreePath};
use crate::value::{Content, sealed};

/// `journal.json`: everything that is required to roll one change back.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// The entry that goes into the audit log when the change is complete.
    pub entry: AuditEntry,
    pub files: Vec<JournalFile>,
    #[serde(rename = "slots")]
    pub(super) store_files: Vec<SavedStoreFile>,
    /// The directory with the backups. It is recorded because the next command may run with another
    /// HOME, for example under sudo or from a graphical git client.
    #[serde(rename = "backups")]
    pub(super) backups_dir: String,
    /// Whether all files were written completely, so that none of them can be half written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_written: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) bisect: Option<JournalBisect>,
}

/// What only the journal of a bisect has.
#[derive(Serialize, Deserialize)]
pub(super) struct JournalBisect {
    pub pid: i32,
    /// Every file that a trial has changed so far, also under the paths that symlinks lead to.
    pub changed_files: BTreeSet<TreePath>,
    /// The directories that the current trial creates.
    pub new_directories: BTreeSet<TreePath>,
    /// While this lock is held, the bisect is alive. Unlike a pid, that also holds in a container.
    #[serde(skip)]
    pub _alive: Option<Lock>,
}

/// One config file that the change writes.
#[derive(Serialize, Deserialize)]
pub struct JournalFile {
    pub path: TreePath,
    /// The id of the backup with the old content, or `None` if the change creates the file.
    pub before: Option<String>,
    /// The id of the backup with the new content, or `None` if the change deletes the file.
    pub after: Option<String>,
    pub mode: u32,
    /// Set if the change creates or removes a symlink at `path` instead of writing a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<JournalLink>,
}

/// A symlink that the change creates or removes.
#[derive(Serialize, Deserialize)]
pub struct JournalLink {
    pub target: String,
    /// True if the change creates the link, and false if it removes the link.
    pub is_new: bool,
}

/// The bytes that one of the store's own files had before the change.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedStoreFile {
    #[serde(rename = "slot")]
    pub file: StoreFile,
    /// `None` if the file did not exist.
    #[serde(rename = "stored", with = "sealed")]
    pub content: Option<Content>,
}

/// The files before a change, or after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    After,
}

impl Store {
    pub(super) fn journal_path(&self) -> PathBuf {
        self.worktree_env_dir.join("journal.json")
    }

    /// Whether a change is in progress, or was interrupted.
    pub fn has_unfinished_change(&self) -> bool {
        self.journal_path().exists() || !self.unfinished_backups().is_empty()
    }

    /// Whether the files hold the values of a bisect's trial.
    pub fn has_trial_files(&self) -> bool {
        self.journal_bisect().is_some()
    }

    /// The bisect that the stored journal belongs to, if there is one.
    pub(super) fn journal_bisect(&self) -> Option<JournalBisect> {
        record::read::<Journal>(&self.journal_path()).ok()??.bisect
    }

    /// What the files are being written for, as a note calls it.
    pub(super) fn activity(&self) -> Activity {
        if self.journal_bisect().is_some() { Activity::Bisect } else { Activity::Change }
    }

    /// The real path of the symlink `path` itself, not of its target.
    pub fn symlink_location(&self, path: &TreePath) -> Result<PathBuf> {
        Ok(self.checked_real_path(&path.parent())?.join(path.file_name()))
    }
}

impl StoreWriter<'_> {
    /// Writes the journal for a change to `files`, with the current bytes of `store_files`.
    pub fn begin_journal(
        &self,
        entry: AuditEntry,
        files: Vec<JournalFile>,
        store_files: &[StoreFile],
    ) -> Result<Journal> {
        let mut saved = Vec::new();
        for &file in store_files {
            saved.push(self.save_store_file(file)?);
        }
        let backups_dir = self.backups_dir().to_string_lossy().into_owned();
        let journal = Journal {
            entry,
            files,
            store_files: saved,
            backups_dir,
            is_written: false,
            bisect: None,
        };
        record::write(&self.journal_path(), &journal)?;
        Ok(journal)
    }

    pub(super) fn save_store_file(&self, file: StoreFile) -> Result<SavedStoreFile> {
        let content = fs::read(&self.store_file_path(file))?.map(Content::new);
        Ok(SavedStoreFile { file, content })
    }

    /// Ends a change that is complete. Its new versions become the recorded versions.
    pub fn finish_journal(&self, journal: &Journal) -> Result<()> {
        self.record_versions(journal, Side::After)?;
        self.remove_journal(journal)
    }

    /// Deletes the journal, and then the oldest backups of its files.
    pub(super) fn remove_journal(&self, journal: &Journal) -> Result<()> {
        fs::remove(&self.journal_path())?;
        if journal.bisect.is_some() {
            self.remove_trial_versions()?;
        }
        journal.files.iter().try_for_each(|file| self.prune_backups(&file.path))
    }

    /// Writes the versions from before or after the change to `recorded.json`, so that they are not
    /// taken for a manual edit.
    pub(super) fn record_versions(&self, journal: &Journal, side: Side) -> Result<()> {
        let Some(recorded) = self.recorded_files()? else { return Ok(()) };
        let mut recorded = Rc::unwrap_or_clone(recorded);
        for JournalFile { path, before, after, mode, link } in &journal.files {
            let backup = if side == Side::After { after } else { before };
            let link_exists =
                link.as_ref().is_some_and(|link| link.is_new == (side == Side::After));
            let file = (backup.is_some() || link_exists).then(|| RecordedFile {
                backup: backup.clone(),
                mode: *mode,
                link: self.link_target(path),
            });
            recorded.files.insert(path.clone(), file);
            if side == Side::After
                && (before.is_none() || journal.entry.operation.restores_earlier_state())
            {
                recorded.overwritten.remove(path);
            }
        }
        // A file that git wrote and deleted earlier must not be confused with a file created now.
        if side == Side::After && journal.files.iter().any(|file| file.before.is_none()) {
            recorded.reflog_position = self.repo.reflog()?.position();
        }
        self.write_recorded_files(RecordedFiles { updated: Timestamp::now(), ..recorded })
    }

    /// Creates or removes the symlink from `path` to `target`. Any other file at `path` is kept.
    pub fn set_link(&self, path: &TreePath, target: &str, should_exist: bool) -> Result<()> {
        let location = self.symlink_location(path)?;
        let exists = location.read_link().is_ok_and(|current| current == *target);
        if exists == should_exist {
            Ok(())
        } else if should_exist {
            fs::create_symlink(&location, target.as_ref())
        } else {
            fs::remove(&location)
        }
    }
}
