//! Applies a plan that has passed its checks: back up, write the journal, write the files, restart
//! the services, take snapshots, audit.
//!
//! The entry in the audit log is the commit point. Any failure before it restores the files, and
//! starts the services again as they were last launched.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::plan::{Observer, Options, Outcome, Plan, Restart};
use super::recorder::Recorder;
use super::{encrypted_files, merge_conflicts, new_files};
use crate::diagnostic::{ConflictNote, TransactionHint, TransactionNote};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::is_local_config;
use crate::fs::{PRIVATE_MODE, TreePath};
use crate::git::GitExposure;
use crate::project::{Project, Selection, WriteSession, unanswered_requests, without_values};
use crate::service::{self, AffectedService, Report, ReportStatus, Runner};
use crate::store::{
    AuditEntry, Backup, BeforeAndAfter, FileWrite, Journal, JournalFile, JournalLink, Operation,
    Status, StoreFile, StoreWriter,
};

/// The mode of a new file that is meant to be committed.
const WORLD_READABLE: u32 = 0o644;

/// One change while it is being applied.
pub struct Transaction<'a> {
    pub session: &'a WriteSession<'a>,
    pub store: &'a StoreWriter<'a>,
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub observer: &'a mut dyn Observer,
    pub runner: Runner<'a>,
    pub to_restart: &'a [AffectedService],
    /// The backups that this transaction made of the new file versions. A rollback removes them,
    /// so that failed versions do not push good versions out of the limited number of backups.
    pub new_version_backups: Vec<Backup>,
    pub outcome: Outcome,
}

/// How an attempt to apply the change ended, if there was no error.
enum Attempt {
    Committed,
    /// A service that was healthy failed on the new values, or the user pressed Ctrl-C.
    RestartFailed,
}

impl<'a> Transaction<'a> {
    /// Applies the change, and rolls it back if a step before the commit point fails.
    pub fn run(mut self) -> Result<Outcome> {
        // Health is checked before the files change, because a service may watch the files.
        let healthy_before = self.healthy_services();
        let recorder = Recorder::new(self.project, self.store, self.plan)?;
        let mut journal = self.prepare()?;

        match self.write_and_commit(&mut journal, &recorder, &healthy_before) {
            Ok(Attempt::Committed) => self.finish(&journal),
            Ok(Attempt::RestartFailed) => self.roll_back(&journal, &recorder)?,
            Err(error) => return Err(self.roll_back_after_error(error, &journal, &recorder)),
        }
        self.note_services_taken_over();
        Ok(self.outcome)
    }

    /// Returns the names of the services in `to_restart` that are healthy at this moment.
    fn healthy_services(&self) -> BTreeSet<&'a str> {
        let healthy = self.to_restart.iter().filter(|service| service.is_healthy(self.project));
        healthy.map(AffectedService::name).collect()
    }

    /// Makes the backups and writes the journal. The user's config files are not changed yet.
    fn prepare(&mut self) -> Result<Journal> {
        let Plan { before, after, .. } = self.plan;
        let paths = before.differing_files(after);

        let files = self.back_up(&paths)?;
        let secrets = self.project.secrets(self.selection, &[before, after]);
        self.store.remember_secrets(&secrets).map_err(backup_error)?;
        self.store.remember_pending_secrets().map_err(backup_error)?;
        self.store.remember_secret_names(self.plan.renamed_secrets(self.project))?;
        // Putting a file back, or copying it to a new work tree, does not show that it is config.
        let only_copies = |path: &TreePath| match self.plan.operation {
            Operation::Restore | Operation::BackupRestore | Operation::Undo => true,
            Operation::Sync => before.content(path).is_none(),
            _ => false,
        };
        let mut managed = paths.clone();
        managed.retain(|path| !is_local_config(path) || !only_copies(path));
        self.store.add_managed_files(&managed)?;
        encrypted_files::trust_new_keys(self.project, self.plan, &paths)?;
        new_files::ignore_private(self.project, self.plan, &paths)?;

        let entry = self.audit_entry(&paths)?;
        self.outcome.correlation_id = Some(entry.correlation_id.clone());
        self.store.begin_journal(entry, files, &self.changed_store_files())
    }

    /// Backs up the old and the new version of each file, and returns the files for the journal.
    fn back_up(&mut self, paths: &BTreeSet<TreePath>) -> Result<Vec<JournalFile>> {
        let started = Timestamp::now();
        let versions: Vec<_> = paths.iter().map(|path| (path, self.plan.versions(path))).collect();
        let backups = self.store.back_up_all(&versions).map_err(backup_error)?;

        let mut files = Vec::new();
        for (path, BeforeAndAfter { before: old, after: new }) in paths.iter().zip(backups) {
            files.push(self.journal_file(path, old.as_ref(), new.as_ref()));
            self.outcome.backups.extend(old);
            // A backup that existed before this transaction must survive a rollback.
            self.new_version_backups.extend(new.filter(|backup| backup.timestamp >= started));
        }
        Ok(files)
    }

    /// Describes one file for the journal, given the backups of its `old` and `new` versions.
    fn journal_file(
        &self,
        path: &TreePath,
        old: Option<&Backup>,
        new: Option<&Backup>,
    ) -> JournalFile {
        let Plan { before, after, links, .. } = self.plan;
        let mode = if old.is_none() && new_files::is_for_committing(self.plan, path) {
            WORLD_READABLE
        } else {
            before.files.get(path).or(after.files.get(path)).map_or(PRIVATE_MODE, |file| file.mode)
        };
        let link = links.get(path).map(|target| JournalLink {
            target: target.clone(),
            is_new: before.content(path).is_none(),
        });
        JournalFile {
            path: path.clone(),
            before: old.map(|backup| backup.id.clone()),
            after: new.map(|backup| backup.id.clone()),
            mode,
            link,
        }
    }

    /// Builds the audit entry of the change. It waits in the journal until the change has ended.
    fn audit_entry(&self, paths: &BTreeSet<TreePath>) -> Result<AuditEntry> {
        let project = self.project;
        let mut entry = AuditEntry {
            changes: without_values(&self.outcome.changes),
            services: self.to_restart.iter().map(|service| service.name().to_owned()).collect(),
            undoes: self.plan.undoes.clone(),
            renames: self.plan.renames.clone(),
            read_only: project.read_only_environments_of(paths),
            ..project.new_audit_entry(self.plan.operation)?
        };
        let given_id = project.caller.correlation_id.as_ref().or(self.plan.correlation_id.as_ref());
        entry.correlation_id = given_id.unwrap_or(&entry.id).clone();
        Ok(entry)
    }

    /// Lists the parts of git env's own state that the plan changes.
    fn changed_store_files(&self) -> Vec<StoreFile> {
        let Plan { before, after, stage, .. } = self.plan;
        let mut store_files = Vec::new();
        if stage.is_some() {
            store_files.push(StoreFile::Stage);
        }
        if before.overrides != after.overrides {
            store_files.push(StoreFile::Overrides);
        }
        if before.environment != after.environment {
            store_files.push(StoreFile::Environment);
        }
        store_files
    }

    /// Runs all the steps that a rollback must reverse, up to and including the commit point.
    fn write_and_commit(
        &mut self,
        journal: &mut Journal,
        recorder: &Recorder,
        healthy_before: &BTreeSet<&str>,
    ) -> Result<Attempt> {
        self.write(journal)?;
        journal.is_written = true;
        self.adopt_services()?;
        if !self.restart_services(healthy_before) {
            return Ok(Attempt::RestartFailed);
        }
        let snapshots = recorder.record_applied(&journal.entry.id)?;
        self.store.append_audit_entry(&AuditEntry {
            status: self.outcome.status,
            snapshot: Some(snapshots.before.clone()),
            ..journal.entry.clone()
        })?;
        self.outcome.snapshot = Some(snapshots.before);
        self.outcome.snapshot_after = Some(snapshots.after);
        Ok(Attempt::Committed)
    }

    /// Writes the files, then the symlinks, then git env's own state.
    fn write(&self, journal: &Journal) -> Result<()> {
        let store = self.store;
        let Plan { after, stage, .. } = self.plan;

        let mut writes = Vec::new();
        for file in journal.files.iter().filter(|file| file.link.is_none()) {
            let versions = self.plan.versions(&file.path);
            writes.push(FileWrite {
                path: &file.path,
                expected: versions.before,
                new_content: versions.after,
                mode: file.mode,
            });
        }
        store.write_files(&writes)?;
        for file in &journal.files {
            if let Some(link) = &file.link {
                store.set_link(&file.path, &link.target, link.is_new)?;
            }
        }
        for store_file in self.changed_store_files() {
            match store_file {
                StoreFile::Stage => store.write_stage(stage.as_deref().unwrap_or_default())?,
                StoreFile::Overrides => store.write_overrides(&after.overrides)?,
                StoreFile::Environment => store.write_environment(after.environment.as_deref())?,
            }
        }
        Ok(())
    }

    /// Records the services that git env did not start, so that it can stop and restore them.
    fn adopt_services(&self) -> Result<()> {
        for service in self.to_restart {
            if let Some(processes) = &service.tree {
                self.store.adopt_service(&service.old, processes.clone())?;
            }
        }
        Ok(())
    }

    /// Restarts the services with the new values. Returns `false` if a rollback is required.
    fn restart_services(&mut self, healthy_before: &BTreeSet<&str>) -> bool {
        let launches: Vec<_> = self.to_restart.iter().map(|service| &service.new).collect();
        let was_healthy = |name: &str| healthy_before.contains(name);
        let reports = self.runner.relaunch(&launches, &was_healthy, self.observer);
        let failed: Vec<_> = reports
            .iter()
            .filter(|report| report.status == ReportStatus::Failed)
            .map(|report| report.service.clone())
            .collect();
        self.outcome.restarts.extend(reports);
        if self.runner.interrupted || failed.iter().any(|name| was_healthy(name)) {
            return false;
        }

        for service in failed {
            self.project.notes.note(TransactionNote::ServiceWasAlreadyFailing { service });
        }
        let is_missed_restart = |report: &Report| match report.status {
            ReportStatus::Failed => true,
            ReportStatus::NotRestarted => self.options.restart != Restart::Skip,
            _ => false,
        };
        if self.outcome.restarts.iter().any(is_missed_restart) {
            self.outcome.status = Status::AppliedNotRestarted;
        }
        true
    }

    /// Cleans up after the commit point. An error here becomes a note, and causes no rollback.
    fn finish(&mut self, journal: &Journal) {
        let notes = &self.project.notes;
        let note_error = |result: Result<()>| {
            if let Err(error) = result {
                notes.note(error);
            }
        };
        note_error(self.store.finish_journal(journal));
        note_error(self.store.expire_change_records());
        note_error(self.remove_answered_requests());
        for file in &journal.files {
            note_error(encrypted_files::trust_and_unignore(self.session, self.plan, &file.path));
            let adds = self.options.git_add;
            note_error(merge_conflicts::report_progress(self.project, self.plan, &file.path, adds));
        }
        if self.plan.operation.changes_access() {
            notes.hint(TransactionHint::CommitAccessChange);
        } else if self.plan.operation != Operation::Undo && !self.outcome.changes.is_empty() {
            notes.hint(TransactionHint::Undo);
        }
        if self.options.git_add {
            for file in &journal.files {
                note_error(self.git_add_if_tracked(&file.path));
            }
        }
    }

    /// Removes the agents' requests that are now answered, so that an undo does not reopen them.
    fn remove_answered_requests(&self) -> Result<()> {
        if self.store.requests()?.is_empty() {
            return Ok(());
        }
        let state = self.project.load_all_files(self.selection, &[])?;
        self.store.write_requests(&unanswered_requests(self.project, self.selection, &state)?)
    }

    fn git_add_if_tracked(&mut self, path: &TreePath) -> Result<()> {
        if self.store.repo.exposure(path)? != GitExposure::Tracked {
            let note = TransactionNote::UntrackedFileNotAdded { file: path.to_string() };
            self.project.notes.note(note);
            return Ok(());
        }
        if self.plan.after.conflicted_file(path).is_some() {
            self.project.notes.note(ConflictNote::NotAddedWithMarkers { file: path.to_string() });
            return Ok(());
        }
        self.store.repo.add(path)?;
        self.outcome.git_staged.push(path.clone());
        Ok(())
    }

    /// Rolls back, and returns `error` with the result of the rollback added to its message.
    fn roll_back_after_error(
        &mut self,
        error: Error,
        journal: &Journal,
        recorder: &Recorder,
    ) -> Error {
        match self.roll_back(journal, recorder) {
            Ok(()) => Error { message: format!("{error}; the change was rolled back"), ..error },
            Err(rollback_error) => {
                Error { message: format!("{error}; {rollback_error}"), ..rollback_error }
            }
        }
    }

    /// Restores the files and the services, and audits the change as rolled back.
    fn roll_back(&mut self, journal: &Journal, recorder: &Recorder) -> Result<()> {
        let store = self.store;
        self.observer.step("rolling back");
        let files_restored = store.roll_back(journal);
        // The services are restored even if the files could not be.
        self.restore_services();
        if let Err(error) = files_restored {
            // The journal stays on disk, so the next command tries the rollback again.
            let files = comma_list(journal.files.iter().map(|file| &file.path));
            let message = format!("the change failed, and {files} could not be restored: {error}");
            return Err(Error::new(error.kind, message).hint(store.backups_hint()));
        }

        // The cause of the failure, such as a full disk, may also break the snapshot and the audit
        // entry. Their errors must not replace the original error.
        let snapshot = recorder.record_rolled_back(&journal.entry.id).ok();
        self.outcome.status = Status::RolledBack;
        self.outcome.snapshot = snapshot.clone();
        // If recording failed, these backups may be the only copy of the values that were tried.
        let discard = if snapshot.is_some() { &self.new_version_backups[..] } else { &[] };
        let entry = AuditEntry {
            status: Status::RolledBack,
            snapshot,
            undoes: Vec::new(),
            ..journal.entry.clone()
        };
        if let Err(error) = store.append_audit_entry(&entry) {
            self.project.notes.note(error);
        }
        store.finish_rollback(journal, discard)
    }

    /// Starts each service that this transaction stopped or restarted again, with its old values.
    fn restore_services(&mut self) {
        let old_launches: Vec<_> = self
            .to_restart
            .iter()
            .filter(|service| self.runner.has_stopped_or_started(service.name()))
            .map(|service| &service.old)
            .collect();
        self.outcome.restarts.extend(self.runner.roll_back(&old_launches, self.observer));
        service::hint_failed_rollbacks(self.project, &self.outcome.restarts);
    }

    /// Tells the user where the output goes for each service that git env has taken over.
    fn note_services_taken_over(&self) {
        for service in self.to_restart {
            let was_started_manually = service.pid.is_some() && service.tree.is_some();
            let is_running = self.outcome.restarts.iter().any(|report| {
                report.service == service.name()
                    && matches!(report.status, ReportStatus::Ready | ReportStatus::Restored)
            });
            if was_started_manually && is_running {
                service::note_log_location(self.project, service.name());
            }
        }
    }
}

/// Rewords an I/O error from the backup step, so that it says that no file was changed.
fn backup_error(error: Error) -> Error {
    if error.kind != Kind::Io {
        return error;
    }
    Error::new(Kind::Io, format!("no backup could be made, so nothing was changed: {error}"))
        .hint(TransactionHint::MakeBackupPossible)
}
