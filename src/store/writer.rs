//! `StoreWriter`: the store together with the lock of its work tree.

use std::ops::Deref;
use std::rc::Rc;

use super::Store;
use crate::fs::Lock;

/// The methods that change config files, the stage, backups or snapshots are on this type, so they
/// cannot be called without the lock. Dropping the writer releases the lock.
pub struct StoreWriter<'a> {
    store: &'a Store,
    lock: Rc<Lock>,
}

/// Keeps the lock of a work tree after its `StoreWriter` is dropped.
#[derive(Clone)]
pub struct HeldLock(Rc<Lock>);

impl<'a> StoreWriter<'a> {
    pub(super) fn new(store: &'a Store, lock: Lock) -> Self {
        Self::with_lock(store, &HeldLock(Rc::new(lock)))
    }

    /// A writer that shares `lock`, which must be the lock of the same work tree.
    pub fn with_lock(store: &'a Store, lock: &HeldLock) -> Self {
        let lock = Rc::clone(&lock.0);
        store.held_lock.replace(Rc::downgrade(&lock));
        // Another process may have recorded the files before this one got the lock.
        store.cached_recorded_files.take();
        Self { store, lock }
    }

    /// A second writer that shares the lock, if a writer of `store` holds it now.
    pub(super) fn with_held_lock(store: &'a Store) -> Option<Self> {
        Some(Self { store, lock: store.held_lock.borrow().upgrade()? })
    }

    /// The lock, for a guard process that must share it.
    pub fn worktree_lock(&self) -> &Lock {
        &self.lock
    }

    pub fn held_lock(&self) -> HeldLock {
        HeldLock(Rc::clone(&self.lock))
    }
}

impl Deref for StoreWriter<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}
