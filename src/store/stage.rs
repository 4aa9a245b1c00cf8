//! The stage: the edits of one work tree that are waiting to be applied. It is stored encrypted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rename::Rename;
use super::{Store, StoreFile, StoreWriter};
use crate::error::Result;
use crate::format::{EditOp, FileFormat};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::shell::shell_word;
use crate::value::{Value, sealed};

/// One staged change to one key, or to a whole file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StagedEdit {
    pub file: TreePath,
    /// The key to change. For an edit of a whole file, this is the file's path.
    pub key: String,
    /// The operation to perform on the key.
    #[serde(rename = "setting")]
    pub op: EditOp,
    /// The raw text of the value when the edit was staged, to detect a later manual edit.
    #[serde(with = "sealed")]
    pub base: Option<Value>,
    /// If the key points into a list: that list when the edit was staged, to detect that its items
    /// have moved.
    #[serde(default, rename = "around", with = "sealed")]
    pub enclosing_list: Option<Value>,
    pub author: String,
    pub correlation_id: Option<String>,
    /// For a whole file that `mv` has staged: all staged renames, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renames: Vec<Rename>,
}

impl StagedEdit {
    pub fn is_rename(&self) -> bool {
        !self.renames.is_empty()
    }

    /// The key, and both names of each rename that the edit belongs to.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let renamed = self.renames.iter().flat_map(|rename| [&rename.old, &rename.new]);
        [&self.key].into_iter().chain(renamed)
    }

    pub fn is_whole_file(&self) -> bool {
        matches!(self.op, EditOp::Whole(_))
    }

    /// The key in a form that is safe to print. In a nested file, a segment of the key's path can
    /// be a secret, and is then redacted.
    pub fn display_key(&self) -> String {
        let is_key_path =
            FileFormat::of(&self.file).is_standalone_config() && !self.is_whole_file();
        if is_key_path { Redactor::by_shape().key(&self.key) } else { self.key.clone() }
    }

    /// The quoted argument that selects this edit in `apply` or `reset`: the key, or the file if
    /// the key cannot be printed.
    pub fn shell_argument(&self) -> String {
        shell_word(if self.display_key() == self.key { &self.key } else { self.file.as_str() })
    }
}

/// The renames that `edits` carry out.
pub fn renames_in(edits: &[StagedEdit]) -> Vec<Rename> {
    edits.iter().find(|edit| edit.is_rename()).map(|edit| edit.renames.clone()).unwrap_or_default()
}

/// The stage as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct StoredStage {
    edits: Vec<StagedEdit>,
    /// Each list is stored only once. Otherwise, editing 1,000 items of a list would store that
    /// list 1,000 times.
    #[serde(default, rename = "same_around", skip_serializing_if = "Vec::is_empty")]
    shared_lists: Vec<SharedList>,
}

/// Two indexes into `StoredStage::edits`: an edit that is stored without its `enclosing_list`, and
/// the earlier edit that has the same list. The stored format is a JSON array.
type SharedList = (usize, usize);

impl StoredStage {
    fn from_edits(edits: &[StagedEdit]) -> Self {
        let mut stage = Self::default();
        let mut first_index_by_list = BTreeMap::new();
        for (index, edit) in edits.iter().enumerate() {
            let mut stored = edit.clone();
            if let Some(list) = &edit.enclosing_list {
                // Edits that were staged together share one allocation, so its address is enough.
                let first = *first_index_by_list.entry(list.expose().as_ptr()).or_insert(index);
                if first != index {
                    stage.shared_lists.push((index, first));
                    stored.enclosing_list = None;
                }
            }
            stage.edits.push(stored);
        }
        stage
    }

    fn into_edits(mut self) -> Vec<StagedEdit> {
        for (index, first) in self.shared_lists {
            let list = self.edits.get(first).and_then(|edit| edit.enclosing_list.clone());
            if let Some(edit) = self.edits.get_mut(index) {
                edit.enclosing_list = list;
            }
        }
        self.edits
    }
}

impl Store {
    /// Reads the staged edits.
    pub fn staged_edits(&self) -> Result<Vec<StagedEdit>> {
        let path = self.store_file_path(StoreFile::Stage);
        let stage: StoredStage = self.read_encrypted_or_default(&path, "the staged changes")?;
        Ok(stage.into_edits())
    }
}

impl StoreWriter<'_> {
    /// Replaces all staged edits.
    pub fn write_stage(&self, edits: &[StagedEdit]) -> Result<()> {
        let stage = if edits.is_empty() { None } else { Some(StoredStage::from_edits(edits)) };
        self.write_encrypted_store_file(StoreFile::Stage, stage.as_ref())
    }
}
