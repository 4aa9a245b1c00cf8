//! The store's locks: one for each work tree, and one for the data that all work trees share.

use std::path::PathBuf;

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
                on_wait();
                Lock::acquire(&self.worktree_lock_path())?
            }
        };
        self.check_audit_format()?;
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
        self.update_locations(&Locations::read(&self.repo.common_dir)?, Access::Write)?;
        // Record the initial commit early. The reflog may expire before an encrypted file arrives.
        self.initial_commit()?;
        if recorded.as_ref() != Some(&current) {
            state_directory::add_alias(&self.worktree_state_dir, &self.repo.root);
            record::write(&record_path, &current)?;
        }
        self.worktree_id.get_or_init(|| current.id);
        Ok(StoreWriter::new(self, lock))
    }

    /// Takes this work tree's write lock if it is free. Unlike `lock`, this records nothing.
    pub fn try_lock(&self) -> Result<Option<StoreWriter<'_>>> {
        let lock = Lock::try_acquire(&self.worktree_lock_path())?;
        Ok(lock.map(|lock| StoreWriter::new(self, lock)))
    }

    /// Locks the data that all work trees share. Hold this lock only briefly, and never while a
    /// service starts.
    pub(super) fn lock_shared(&self) -> Result<Lock> {
        Lock::acquire(&self.common_env_dir.join("shared.lock"))
    }
}
