//! What `set` or `unset` is asked to do.

use std::collections::BTreeMap;

use super::propose::Timing;
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::store::Operation;

/// The directory of the package in which each key is changed.
pub type KeyPackages = BTreeMap<String, TreePath>;

/// The arguments of `set` or `unset`.
#[derive(Debug, Default)]
pub struct SetRequest {
    /// Each key, with the operation that sets or removes it.
    pub assignments: Vec<(String, EditOp)>,
    /// The file to change. By default, a layer is chosen for each key.
    pub file: Option<TreePath>,
    /// The keys that belong to a package, and not to the selected directory.
    pub packages: KeyPackages,
    /// Also change the other files that hold the old value, or for `unset`, the key.
    pub everywhere: bool,
    pub timing: Timing,
    /// The name of the change in the audit log. The default is `set` or `unset`.
    pub operation: Option<Operation>,
}
