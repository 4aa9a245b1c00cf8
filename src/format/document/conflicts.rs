//! Answers questions about the merge conflict of an encrypted file.

use super::Document;
use crate::error::{Error, Result};
use crate::format::Entry;

impl Document {
    /// The error for reading `key`, if that key is in conflict.
    pub fn conflict_error_for(&self, key: &str) -> Option<&Error> {
        let conflicts = self.conflicts.as_ref()?;
        conflicts.keys.contains(key).then_some(&conflicts.error)
    }

    /// Fails if the file has conflict markers.
    pub fn check_no_conflict(&self) -> Result<()> {
        self.conflicts.as_ref().map_or(Ok(()), |conflicts| Err(conflicts.error.clone()))
    }

    /// The entries of both sides of the conflict, whose secrets must be masked too.
    pub fn entries_in_conflict(&self) -> impl Iterator<Item = &Entry> {
        self.conflicts.iter().flat_map(|conflicts| &conflicts.side_entries)
    }
}
