//! A request to rename a key, as the stage and the audit log store it.

use serde::{Deserialize, Serialize};

use crate::fs::TreePath;

/// What `git env mv` was asked to do. The same request can be carried out on other files later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rename {
    pub old: String,
    pub new: String,
    /// The current directory, or that of the service.
    pub directory: TreePath,
    /// Whether `-s` chose the directory. The packages below it are then left out.
    pub for_service: bool,
    /// The one file that `-f` named.
    pub file: Option<TreePath>,
}

impl Rename {
    /// Whether `key` is the old name or the new name.
    pub fn has_name(&self, key: &str) -> bool {
        self.old == key || self.new == key
    }
}
