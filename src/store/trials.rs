//! The journal of a bisect, and the versions of the files that its current trial uses.
//!
//! A trial is a change that is always rolled back. Its versions are kept in a directory of their
//! own, so that they do not push the user's versions out of the backups. Between two trials the
//! journal lists no file, but it still exists, so that nothing is recorded.

use std::path::PathBuf;

use super::{
    AuditEntry, FileWrite, Journal, JournalFile, JournalLink, LinkChanges, State, Store, StoreFile,
    StoreWriter, record,
};
use crate::diagnostic::StoreHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, PRIVATE_MODE, TreePath};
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

    /// Fails if a bisect holds the lock and has started this process. Waiting for the lock would
    /// never end, because the bisect waits for this process.
    pub fn check_not_in_trial(&self) -> Result<()> {
        if let Ok(Some(journal)) = record::read::<Journal>(&self.journal_path())
            && journal.bisect_pid.is_some_and(is_ancestor)
        {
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
            bisect_pid: Some(std::process::id() as i32),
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
        record::write(&self.journal_path(), journal)?;

        self.write_trial_files(&journal.files, config)?;
        if changes_overrides {
            self.write_overrides(&trial.overrides)?;
        }
        if changes_environment {
            self.write_environment(trial.environment.as_deref())?;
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

    fn write_trial_files(&self, files: &[JournalFile], config: &TrialConfig) -> Result<()> {
        let mut writes = Vec::new();
        for JournalFile { path, mode, link, .. } in files {
            match link {
                Some(link) => self.set_link(path, &link.target, false)?,
                None => writes.push(FileWrite {
                    path,
                    expected: config.current.content(path),
                    new_content: config.trial.content(path),
                    mode: *mode,
                }),
            }
        }
        self.write_files(&writes)
    }

    /// Restores what the trial changed. A manual edit that was made during the trial is kept.
    pub fn end_trial(&self, journal: &mut Journal) -> Result<()> {
        self.roll_back_files(journal)?;
        journal.files.clear();
        journal.store_files.clear();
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
