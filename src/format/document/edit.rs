//! Changes the keys of a document. Each result is parsed again, and is refused unless the changed
//! keys have the requested values and all other keys have the same values as before.

use crate::error::Result;
use crate::format::edit_op::KeyEdit;
use crate::format::{Document, EditOp, dotenv, flat, nested};

impl Document {
    /// This document with one key changed, or `None` if the edit would change nothing.
    pub fn edit_if_different(&self, key: &str, op: &EditOp) -> Result<Option<Self>> {
        if self.already_satisfies(key, op) {
            return Ok(None);
        }
        match (&self.tree, &self.flat) {
            (Some(tree), _) => tree.edit_key(self, key, op).map(Some),
            (_, Some(flat)) => flat::edit(self, flat, key, op).map(Some),
            _ => dotenv::edit(self, key, op).map(Some),
        }
    }

    /// Applies one edit, and returns the document even if nothing changes.
    pub fn edit(self, key: &str, op: &EditOp) -> Result<Self> {
        Ok(self.edit_if_different(key, op)?.unwrap_or(self))
    }

    /// This document with `edits` made in order, or `None` if none of them changes anything.
    ///
    /// The values are the same as after calling `edit` for each key. This is faster, because the
    /// text is parsed only a few times.
    pub fn edit_all_if_different(&self, edits: &[KeyEdit]) -> Result<Option<Self>> {
        match edits {
            [] => return Ok(None),
            [(key, op)] => return self.edit_if_different(key, op),
            _ => {}
        }
        if edits.iter().all(|(key, op)| self.already_satisfies(key, op)) {
            return Ok(None);
        }
        let edited = match (&self.tree, &self.flat) {
            (Some(_), _) => nested::edit_batch(self, edits),
            (_, Some(flat)) => flat::edit_batch(self, flat, edits),
            _ => dotenv::edit_batch(self, edits),
        };
        if edited.is_some() {
            return Ok(edited);
        }
        // Some edit depends on an earlier one, or cannot be made. Halving the batch isolates that
        // edit, so that it is made, or refused with its own error, as a single edit.
        let (first, second) = edits.split_at(edits.len() / 2);
        let halfway = self.edit_all_if_different(first)?;
        Ok(halfway.as_ref().unwrap_or(self).edit_all_if_different(second)?.or(halfway))
    }

    /// Applies the edits in order, and returns the document even if nothing changes.
    pub fn edit_all(self, ops: &[(String, EditOp)]) -> Result<Self> {
        let edits: Vec<_> = ops.iter().map(|(key, op)| (key.as_str(), op)).collect();
        Ok(self.edit_all_if_different(&edits)?.unwrap_or(self))
    }
}
