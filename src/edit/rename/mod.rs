//! `mv`: renames a key in the layers, the templates, the settings and the references, as one change.
//!
//! `plan` computes the renamed files. They are staged as whole files that carry the request, and
//! are applied or discarded only together.

mod area;
mod loan;
mod mentions;
mod operation;
mod other_trees;
mod plan;
mod secrecy;
mod settings;
mod shared_rule;
mod staged;
mod verify;

pub use mentions::Mention;
pub use operation::{RenameOutcome, rename};
pub use staged::{check_no_rename_staged, check_renames_current};
