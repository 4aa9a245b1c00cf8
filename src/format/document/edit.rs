//! Changes the keys of a document. Each result is parsed again, and is refused unless the changed
//! keys read as asked and all other keys read as before.

use crate::error::Result;
use crate::format::edit_op::KeyEdit;
use crate::format::{Document, EditOp, dotenv, nested};

impl Document {
    /// This document with one key changed, or `None` if the edit would change nothing.
    pub fn changed(&self, key: &str, op: &EditOp) -> Result<Option<Self>> {
        if self.already_satisfies(key, op) {
            return Ok(None);
        }
        match &self.tree {
            Some(tree) => tree.edited(self, key, op).map(Some),
            None => dotenv::edit(self, key, op).map(Some),
        }
    }

    /// Applies one edit. Unlike `changed`, this returns the document even if nothing changes.
    pub fn edited(self, key: &str, op: &EditOp) -> Result<Self> {
        Ok(self.changed(key, op)?.unwrap_or(self))
    }

    /// This document with `edits` made in order, or `None` if none of them changes anything.
    ///
    /// The values are those that `changed` gives for one edit after another, but the text is parsed
    /// only a few times and not once for each key.
    pub fn changed_all(&self, edits: &[KeyEdit]) -> Result<Option<Self>> {
        match edits {
            [] => return Ok(None),
            [(key, op)] => return self.changed(key, op),
            _ => {}
        }
        if edits.iter().all(|(key, op)| self.already_satisfies(key, op)) {
            return Ok(None);
        }
        let edited = match self.tree {
            Some(_) => nested::edit_batch(self, edits),
            None => dotenv::edit_batch(self, edits),
        };
        if edited.is_some() {
            return Ok(edited);
        }
        // Some edit depends on an earlier one, or cannot be made. Halving the batch isolates that
        // edit, so that it is made, or refused with its own error, as a single edit.
        let (first, second) = edits.split_at(edits.len() / 2);
        let halfway = self.changed_all(first)?;
        Ok(halfway.as_ref().unwrap_or(self).changed_all(second)?.or(halfway))
    }

    /// Applies the edits in order, and returns the document even if nothing changes.
    pub fn edited_all(self, ops: &[(String, EditOp)]) -> Result<Self> {
        let edits: Vec<_> = ops.iter().map(|(key, op)| (key.as_str(), op)).collect();
        Ok(self.changed_all(&edits)?.unwrap_or(self))
    }
}
