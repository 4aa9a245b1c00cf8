//! The store's locks: one for each work tree, and one for the data that all work trees share.

use std::io::Stdout;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use super::locations::Locations;
use super::open::Access;
use super::worktree_record::WorktreeRecord;
use super::{Store, StoreWriter, record, state_directory};
use crate::crypto::random_id;
use crate::error::Result;
use crate::fs::Lock;

impl Store {
    fn worktree_lock_path(&self) -> PathBuf {
        self.worktree_env_dir.join("lock")
    }

    /// Takes this work tree's write lock, and records where the work tree is. If another process
    /// holds the lock, `on_wait` is called before waiting for it.
    pub fn lock(&self, on_wait: impl FnOnce()) -> Result<StoreWriter<'_>> {
        let lock = match Lock::try_acquire(&self.worktree_lock_path())? {
            Some(lock) => lock,
            None => {
                self.check_not_in_trial()?;
                on_wait();
                Lock::acquire(&self.worktree_lock_path())?
            }
        };
        self.check_audit_format()?;
        self.register_worktree(Access::Write)?;
        Ok(StoreWriter::new(self, lock))
    }

    /// Like `lock`, but returns `None` instead of waiting.
    pub fn lock_if_free(&self) -> Result<Option<StoreWriter<'_>>> {
        let Some(writer) = self.try_lock()? else { return Ok(None) };
        self.check_audit_format()?;
        self.register_worktree(Access::Write)?;
        Ok(Some(writer))
    }

    /// Gives the work tree an id if it has none, and records its path. Requires the lock.
    fn register_worktree(&self, access: Access) -> Result<()> {
        let record_path = WorktreeRecord::path(&self.repo.git_dir);
        let recorded = record::read_unless_damaged::<WorktreeRecord>(&record_path)?;
        let directory_name = self.worktree_state_dir.file_name();
        let current = WorktreeRecord {
            id: match &recorded {
                Some(recorded) => recorded.id.clone(),
                None => random_id::<8>()?,
            },
            root: self.repo.root.to_string_lossy().into_owned(),
            common_dir: self.repo.common_dir.to_string_lossy().into_owned(),
            directory: directory_name.map(|name| name.to_string_lossy().into_owned()),
        };
        // This must happen before `worktree.json` is replaced, because the old file may be the only
        // way to find the state directory.
        self.update_locations(&Locations::read(&self.repo.common_dir)?, access)?;
        // Record the initial commit early. The reflog may expire before an encrypted file arrives.
        self.initial_commit()?;
        if recorded.as_ref() != Some(&current) {
            state_directory::add_alias(&self.worktree_state_dir, &self.repo.root);
            record::write(&record_path, &current)?;
        }
        self.worktree_id.get_or_init(|| current.id);
        Ok(())
    }

    /// Whether this process may record files. Under sudo, a reader would leave files that the
    /// repository's owner cannot read.
    pub fn may_record(&self) -> bool {
        self.holds_lock() || (self.user_owns_repo() && !self.is_state_read_only)
    }

    /// The lock for recording changed files: the one that this process holds, or else a new one.
    /// It never waits. Returns `None` if the files cannot be recorded now.
    pub fn lock_for_recording(&self) -> Result<Option<StoreWriter<'_>>> {
        let writer = match StoreWriter::with_held_lock(self) {
            Some(writer) => writer,
            None => {
                let Some(writer) = self.try_lock()? else { return Ok(None) };
                // A purge in another work tree holds the shared lock for seconds.
                if Lock::try_acquire(&self.shared_lock_path())?.is_none() {
                    return Ok(None);
                }
                self.check_audit_format()?;
                self.register_worktree(Access::Read)?;
                writer
            }
        };
        // While there is a journal, the files hold a change that may still be rolled back.
        Ok(if self.journal_path().exists() { None } else { Some(writer) })
    }

    /// Whether a writer of this store holds the work tree's lock.
    pub fn holds_lock(&self) -> bool {
        self.held_lock.borrow().strong_count() > 0
    }

    /// Whether files were recorded with a state directory that this process cannot see, as happens
    /// in a container. That is not the case if the directory has only been deleted.
    pub fn is_recorded_elsewhere(&self) -> Result<bool> {
        if self.repo_state_dir.is_dir() || self.recorded_files()?.is_none() {
            return Ok(false);
        }
        let known = Locations::read(&self.repo.common_dir)?.state_dirs;
        Ok(known.iter().all(|directory| self.repo_state_dir != **directory))
    }

    /// Takes this work tree's write lock if it is free. Unlike `lock`, this records nothing.
    pub fn try_lock(&self) -> Result<Option<StoreWriter<'_>>> {
        let lock = Lock::try_acquire(&self.worktree_lock_path())?;
        Ok(lock.map(|lock| StoreWriter::new(self, lock)))
    }

    /// In the guard process of a bisect: takes the work tree's lock from `stdout`.
    pub fn inherit_lock(&self, stdout: Stdout) -> Result<StoreWriter<'_>> {
        Ok(StoreWriter::new(self, Lock::inherit(&self.worktree_lock_path(), stdout)?))
    }

    /// Rolls back an interrupted change. Does nothing if another process holds the work tree's lock,
    /// because its change was not interrupted and is still running.
    ///
    /// A process that is only recovering is waited for, so that no half-restored file is read. That
    /// wait is short, because a recovery starts no service.
    pub fn try_recover(&self) -> Result<()> {
        let _recovering = Lock::acquire(&self.worktree_env_dir.join("recovery.lock"))?;
        loop {
            if let Some(writer) = self.try_lock()? {
                return writer.recover(false);
            }
            // The guard of a killed bisect keeps the lock, and restores the files first.
            if !self.has_killed_bisect()? {
                return Ok(());
            }
            sleep(Duration::from_millis(5));
        }
    }

    /// Locks the data that all work trees share. Hold this lock only briefly, and never while a
    /// service starts.
    pub(super) fn lock_shared(&self) -> Result<Lock> {
        Lock::acquire(&self.shared_lock_path())
    }

    fn shared_lock_path(&self) -> PathBuf {
        self.common_env_dir.join("shared.lock")
    }
}
