//! Says what a pull changed in the shared config, and which of its changes needed no key.
//!
//! The recorder only marks that a pull has changed a file. The hook, or else the next command, then
//! compares the commits that HEAD's reflog names, and stores a report for `status`.

mod changes;
mod notice;
mod reports;
mod reversals;
mod rows;
mod versions;

pub use notice::{Occasion, PullNotice, pull_notice, pulls_in_status};
