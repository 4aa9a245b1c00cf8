//! Changes the keys of a document. Each result is parsed again, and is refused unless the changed
//! keys read as asked and all other keys read as before.

use crate::error::Result;
use crate::format::{Document, Setting, dotenv, nested};

/// A key, and what it is to become.
pub type KeyEdit<'a> = (&'a str, &'a Setting);

impl Document {
    /// This document with one key changed, or `None` if the key already is as `setting` asks.
    pub fn changed(&self, key: &str, setting: &Setting) -> Result<Option<Self>> {
        if self.holds(key, setting) {
            return Ok(None);
        }
        match &self.tree {
            Some(tree) => tree.edited(self, key, setting).map(Some),
            None => dotenv::edit(self, key, setting).map(Some),
        }
    }

    pub fn edited(self, key: &str, setting: &Setting) -> Result<Self> {
        Ok(self.changed(key, setting)?.unwrap_or(self))
    }

    /// This document with `edits` made in order, or `None` if none of them changes anything.
    ///
    /// The values are those that `changed` gives for one edit after another, but the text is parsed
    /// only a few times and not once for each key.
    pub fn changed_all(&self, edits: &[KeyEdit]) -> Result<Option<Self>> {
        match edits {
            [] => return Ok(None),
            [(key, setting)] => return self.changed(key, setting),
            _ => {}
        }
        if edits.iter().all(|(key, setting)| self.holds(key, setting)) {
            return Ok(None);
        }
        let edited = match self.is_nested() {
            true => nested::edit_batch(self, edits),
            false => dotenv::edit_batch(self, edits),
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

    pub fn edited_all(self, settings: &[(String, Setting)]) -> Result<Self> {
        let edits: Vec<_> = settings.iter().map(|(key, setting)| (key.as_str(), setting)).collect();
        Ok(self.changed_all(&edits)?.unwrap_or(self))
    }
}
