//! The data of a parsed file. The other files of this module parse, search and edit it.

use std::ops::Range;
use std::sync::Arc;

use super::name_index::NameIndex;
use crate::error::Error;
use crate::format::encoding::Encoding;
use crate::format::flat::FlatFile;
use crate::format::key_conflicts::KeyConflicts;
use crate::format::nested::Tree;
use crate::format::{Entry, FileFormat};
use crate::fs::TreePath;
use crate::value::Value;

/// A parsed config file.
#[derive(Clone, Debug)]
pub struct Document {
    pub path: TreePath,
    pub text: Value,
    /// The entries in file order. In a dotenv or flat file, this includes every assignment of a
    /// repeated key.
    pub entries: Vec<Entry>,
    /// The entries of a nested file that a duplicate key overrides.
    pub shadowed: Vec<Entry>,
    /// Comments on lines of their own, and after values, in order.
    pub comments: Vec<Range<usize>>,
    /// The number and position of each line that is neither an assignment nor a comment. Edits
    /// leave these lines unchanged.
    pub unparsed_lines: Vec<(usize, Range<usize>)>,
    /// Why the user cannot decrypt the file. `read_error_for` says which values are affected.
    pub decryption_error: Option<Error>,
    /// Set if this is an encrypted file with git's conflict markers.
    pub conflicts: Option<Arc<KeyConflicts>>,
    pub(in crate::format) format: FileFormat,
    pub(in crate::format) encoding: Encoding,
    /// Only a JSON, YAML or TOML file has a tree.
    pub(in crate::format) tree: Option<Tree>,
    /// The sections and the style of a `.properties` or INI file.
    pub(in crate::format) flat: Option<FlatFile>,
    /// Finds `entries` by key.
    pub(in crate::format) index: Arc<NameIndex>,
}

impl Document {
    /// The syntax and the encryption of the file, including encryption by another tool.
    pub fn format(&self) -> FileFormat {
        self.format
    }
}
