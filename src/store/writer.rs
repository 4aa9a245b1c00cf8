//! `StoreWriter`: the store together with the lock of its work tree.

use std::ops::Deref;

use super::Store;
use crate::fs::Lock;

/// The methods that change config files, the stage, backups or snapshots are on this type, so they
/// cannot be called without the lock. Dropping the writer releases the lock.
pub struct StoreWriter<'a> {
    store: &'a Store,
    _lock: Lock,
}

impl<'a> StoreWriter<'a> {
    pub(super) fn new(store: &'a Store, lock: Lock) -> Self {
        Self { store, _lock: lock }
    }
}

impl Deref for StoreWriter<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}
