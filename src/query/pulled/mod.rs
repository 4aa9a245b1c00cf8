//! Says what a pull changed in the shared config, and which of its changes needed no key.
//!
//! A hook, or else the next command, compares the commits that HEAD's reflog names, and stores a
//! report for `status`.

mod changes;
mod events;
mod net_changes;
mod newest;
mod notice;
mod removed_readers;
mod reports;
mod reversals;
mod rows;
mod versions;

pub use notice::{Occasion, PullNotice, pull_notice, pulls_in_status};
pub use removed_readers::RemainingAccess;
