//! What the document of an encrypted file knows about a merge conflict in that file.

use std::collections::BTreeSet;

use super::Entry;
use crate::error::Error;

/// The conflict of a document. Each of its keys has an entry with a placeholder as its value, so
/// that it still overrides the lower layers, and so that an edit can replace or remove it.
#[derive(Debug)]
pub struct KeyConflicts {
    /// It is empty if only readers or comments are between the markers.
    pub keys: BTreeSet<String>,
    /// The entries that the two sides have for `keys`. Their positions are not in this document.
    pub side_entries: Vec<Entry>,
    pub error: Error,
}
