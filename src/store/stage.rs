//! The stage: the edits of one work tree that are waiting to be applied. It is stored encrypted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, StoreWriter};
use crate::error::Result;
use crate::format::{EditOp, FileFormat};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::shell::shell_word;
use crate::value::{Value, sealed};

/// One staged change to one key, or to a whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedEdit {
    pub file: TreePath,
    /// The key to change. For an edit of a whole file, this is the file's path.
    pub key: String,
    /// The operation to perform on the key.
    pub setting: EditOp,
    /// The raw text of the value when the edit was staged, to detect a later hand edit.
    #[serde(with = "sealed")]
    pub base: Option<Value>,
    /// If the key points into a list: that list when the edit was staged, to detect that its items
    /// have moved.
    #[serde(default, with = "sealed")]
    pub around: Option<Value>,
    pub author: String,
    pub correlation_id: Option<String>,
}

impl StagedEdit {
    pub fn is_whole_file(&self) -> bool {
        matches!(self.setting, EditOp::Whole(_))
    }

    /// The key in a form that is safe to print. In a nested file, a segment of the key's path can
    /// be a secret, and is then masked.
    pub fn display_key(&self) -> String {
        let is_key_path = FileFormat::of(&self.file).has_key_paths() && !self.is_whole_file();
        if is_key_path { Redactor::by_shape().key(&self.key) } else { self.key.clone() }
    }

    /// The quoted argument that selects this edit in `apply` or `reset`: the key, or the file if
    /// the key cannot be printed.
    pub fn shell_argument(&self) -> String {
        shell_word(if self.display_key() == self.key { &self.key } else { self.file.as_str() })
    }
}

/// The stage as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct StoredStage {
    edits: Vec<StagedEdit>,
    /// Pairs of indexes into `edits`. The first edit of a pair is stored without `around`, and has
    /// the same list as the second. Otherwise, editing 1,000 items would store the list 1,000
    /// times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    same_around: Vec<(usize, usize)>,
}

impl StoredStage {
    fn from_edits(edits: &[StagedEdit]) -> Self {
        let mut stage = Self::default();
        let mut first_index_by_list = BTreeMap::new();
        for (index, edit) in edits.iter().enumerate() {
            let mut stored = edit.clone();
            if let Some(list) = &edit.around {
                // Edits that were staged together share one allocation, so its address is enough.
                let first = *first_index_by_list.entry(list.expose().as_ptr()).or_insert(index);
                if first != index {
                    stage.same_around.push((index, first));
                    stored.around = None;
                }
            }
            stage.edits.push(stored);
        }
        stage
    }

    fn into_edits(mut self) -> Vec<StagedEdit> {
        for (index, first) in self.same_around {
            let list = self.edits.get(first).and_then(|edit| edit.around.clone());
            if let Some(edit) = self.edits.get_mut(index) {
                edit.around = list;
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
