//! Values that only another program can supply. Commands that only look never fetch them.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::format::FileVariable;
use crate::fs::TreePath;
use crate::store::ReferenceId;
use crate::value::Value;

/// A reference to a secret manager, such as `op://dev/db/password`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretReference {
    pub text: Value,
    /// The directory from which a relative path in the reference starts.
    pub directory: TreePath,
}

/// A reference, and the place where it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WrittenReference {
    pub reference: SecretReference,
    pub variable: String,
    /// `None` for a value from the command line, a temporary override or the shell.
    pub file: Option<TreePath>,
}

impl WrittenReference {
    pub fn id(&self) -> ReferenceId {
        let SecretReference { text, directory } = self.reference.clone();
        ReferenceId::new(&self.variable, text, directory)
    }
}

/// Something that must be fetched before a variable has its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remote {
    Reference(WrittenReference),
    /// A file that dotenvx or sops must decrypt, or a named pipe.
    File(TreePath),
}

/// The result for each thing that was fetched.
#[derive(Clone, Default)]
pub struct Fetched {
    pub references: BTreeMap<SecretReference, Result<Value>>,
    /// The references that were not fetched, because the user has not allowed them.
    pub refused: BTreeMap<WrittenReference, Error>,
    pub files: BTreeMap<TreePath, Result<Vec<FileVariable>>>,
}
