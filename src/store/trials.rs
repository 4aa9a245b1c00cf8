//! The journal of a bisect, and the versions of the files that its current trial uses.
//!
//! A trial is a change that is always rolled back. Its versions are kept in a directory of their
//! own, so that they do not push the user's versions out of the backups. Between two trials the
//! journal lists no file, but it still exists, so that nothing is recorded.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::journal::JournalBisect;
use super::{
    AuditEntry, FileWrite, Journal, JournalFile, JournalLink, LinkChanges, State, Store, StoreFile,
    StoreWriter, record,
};
use crate::diagnostic::{StoreHint, StoreNote};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock, PRIVATE_MODE, TreePath};
use crate::process::is_ancestor;

/// The name of a file's trial version, in place of the id of a backup.
const TRIAL_VERSION: &str = "trial";

/// The config that one trial runs with.
pub struct TrialConfig<'a> {
    pub current: &'a State,
    pub trial: &'a State,
    /// The symlinks that the trial removes.
    pub links: &'a LinkChanges,
}

impl Store {
    fn trials_dir(&self) -> PathBuf {
        self.worktree_state_dir.join("bisect")
    }

    fn bisect_lock_path(&self) -> PathBuf {
        self.worktree_env_dir.join("bisect.lock")
    }

    /// Whether the journal is that of a bisect whose process has ended.
    pub(super) fn has_killed_bisect(&self) -> Result<bool> {
        Ok(self.journal_bisect().is_some()
            && Lock::try_acquire(&self.bisect_lock_path())?.is_some())
    }

    /// The files that the trials of a running bisect have changed so far. `None` if no bisect is
    /// running, or if this process is a part of it.
    pub fn files_of_other_bisect(&self) -> Option<BTreeSet<TreePath>> {
        let bisect = self.journal_bisect().filter(|bisect| !is_ancestor(bisect.pid))?;
        Some(bisect.changed_files)
    }

    /// Tells a reader that it may see the config of a trial.
    pub fn note_other_bisect(&self) {
        if self.files_of_other_bisect().is_some() {
            self.notes.note(StoreNote::BisectRunning);
        }
    }

    /// Fails if a bisect holds the lock and has started this process. Waiting for the lock would
    /// never end, because the bisect waits for this process.
    pub fn check_not_in_trial(&self) -> Result<()> {
        if self.journal_bisect().is_some_and(|bisect| is_ancestor(bisect.pid)) {
            let message = "a command that a bisect runs cannot change the config or the services";
            return Err(Error::new(Kind::Usage, message).hint(StoreHint::OnlyReadInTrial));
        }
        Ok(())
    }
}

impl StoreWriter<'_> {
    /// Writes the journal of a bisect that has not changed any file yet.
    pub fn begin_bisect(&self, entry: AuditEntry) -> Result<Journal> {
        let journal = Journal {
            entry,
            files: Vec::new(),
            store_files: Vec::new(),
            backups_dir: self.trials_dir().to_string_lossy().into_owned(),
            is_written: false,
            bisect: Some(JournalBisect {
                pid: std::process::id() as i32,
                changed_files: BTreeSet::new(),
                new_directories: BTreeSet::new(),
                _alive: Some(Lock::acquire(&self.bisect_lock_path())?),
            }),
        };
        record::write(&self.journal_path(), &journal)?;
        Ok(journal)
    }

    /// Writes the config of a trial. Call `end_trial` afterwards, also if this fails.
    pub fn begin_trial(&self, journal: &mut Journal, config: &TrialConfig) -> Result<()> {
        let TrialConfig { current, trial, .. } = config;
        for path in current.differing_files(trial) {
            journal.files.push(self.save_versions(config, path)?);
        }
        let changes_overrides = current.overrides != trial.overrides;
        let changes_environment = current.environment != trial.environment;
        if changes_overrides {
            journal.store_files.push(self.save_store_file(StoreFile::Overrides)?);
        }
        if changes_environment {
            journal.store_files.push(self.save_store_file(StoreFile::Environment)?);
        }
        self.add_trial_paths(journal)?;
        record::write(&self.journal_path(), journal)?;

        self.write_trial_files(journal, config)?;
        if changes_overrides {
            self.write_overrides(&trial.overrides)?;
        }
        if changes_environment {
            self.write_environment(trial.environment.as_deref())?;
        }
        journal.is_written = true;
        record::write(&self.journal_path(), journal)
    }

    /// Adds the files that the trial changes, and the directories that it creates, to the journal.
    fn add_trial_paths(&self, journal: &mut Journal) -> Result<()> {
        let Some(bisect) = &mut journal.bisect else { return Ok(()) };
        let root = &self.repo.root;
        for JournalFile { path, .. } in &journal.files {
            bisect.changed_files.insert(path.clone());
            let real_path = self.checked_real_path(path)?;
            let Some(real_path) = real_path.strip_prefix(root).ok().and_then(TreePath::new) else {
                continue;
            };
            let directories = real_path.parent().ancestors().into_iter();
            bisect.new_directories.extend(directories.filter(|path| !path.to_path(root).exists()));
            bisect.changed_files.insert(real_path);
        }
        Ok(())
    }

    /// Saves both versions of the file at `path`, and describes the file for the journal.
    fn save_versions(&self, config: &TrialConfig, path: TreePath) -> Result<JournalFile> {
        let TrialConfig { current, trial, links } = config;
        let existing = current.files.get(&path).or(trial.files.get(&path));
        let mode = existing.map_or(PRIVATE_MODE, |file| file.mode);
        let directory = path.to_path(&self.trials_dir());
        let mut file = JournalFile { path, before: None, after: None, mode, link: None };
        if let Some(content) = current.content(&file.path) {
            // The content has been recorded, so this normally finds a backup and adds none.
            let backup = self.back_up(&file.path, content)?;
            // The copy is for a command that runs with another HOME.
            fs::write_private(&directory.join(&backup.id), content.expose())?;
            file.before = Some(backup.id);
        }
        if let Some(content) = trial.content(&file.path) {
            fs::write_private(&directory.join(TRIAL_VERSION), content.expose())?;
            file.after = Some(TRIAL_VERSION.into());
        }
        file.link = links
            .get(&file.path)
            .map(|target| JournalLink { target: target.clone(), is_new: false });
        Ok(file)
    }

    fn write_trial_files(&self, journal: &Journal, config: &TrialConfig) -> Result<()> {
        let mut writes = Vec::new();
        for JournalFile { path, mode, link, .. } in &journal.files {
            let expected = config.current.content(path);
            match (link, config.trial.content(path)) {
                (Some(link), _) => self.set_link(path, &link.target, false)?,
                (None, None) => self.hide_file(journal, path, expected)?,
                (None, new_content) => {
                    writes.push(FileWrite { path, expected, new_content, mode: *mode });
                }
            }
        }
        self.write_files(&writes)
    }

    /// Restores what the trial changed. A manual edit that was made during the trial is kept.
    pub fn end_trial(&self, journal: &mut Journal) -> Result<()> {
        self.roll_back_files(journal)?;
        journal.files.clear();
        journal.store_files.clear();
        journal.is_written = false;
        if let Some(bisect) = &mut journal.bisect {
            bisect.new_directories.clear();
        }
        record::write(&self.journal_path(), journal)?;
        self.remove_trial_versions()
    }

    pub(super) fn remove_trial_versions(&self) -> Result<()> {
        let directory = self.trials_dir();
        if directory.exists() { fs::remove_directory(&directory) } else { Ok(()) }
    }

    /// Deletes the journal of a bisect whose last trial has ended.
    pub fn end_bisect(&self, journal: &Journal) -> Result<()> {
        self.remove_journal(journal)
    }
}
