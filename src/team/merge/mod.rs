//! Merges two versions of an encrypted file by the names of its values and readers.
//!
//! Under one data key, equal values have equal ciphertexts, so the merge needs no key. If a side
//! has changed the key, the result gets the newest key, and the other side's values are encrypted
//! again. `docs/teams.md` has the rules.

mod again;
mod driver;
mod keys;
mod readers;
mod values;
mod version;
mod whole_file;

pub use again::merge_again;
pub use driver::{DriverFiles, DriverResult, run_merge_driver};
