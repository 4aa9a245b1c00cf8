//! What the folders of a large work tree held when a writer last read them all.
//!
//! Only commands that look go by it. A writer reads every folder, so that nothing that it keeps
//! depends on a file system's time stamps.

use super::{Store, record};
use crate::git::Folders;

/// Fewer are read in a few milliseconds.
const WORTH_KEEPING: usize = 300;

impl Store {
    /// It only saves time, so whatever is wrong with it, it counts as missing.
    pub fn folders(&self) -> Option<Folders> {
        record::read(&self.own.join("folders.json")).ok().flatten()
    }

    /// The caller holds the lock.
    pub fn keep_folders(&self, folders: &Folders) {
        let path = self.own.join("folders.json");
        if folders.folders.len() >= WORTH_KEEPING || path.exists() {
            _ = record::write(&path, folders);
        }
    }
}
