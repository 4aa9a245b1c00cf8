//! The hub: this repository's work trees, and the other repositories that were registered with it.

mod compare;
mod delivery;
mod files;
mod members;
mod ports;
mod sync;

pub use compare::{Differences, Likeness, Row, compare_environments, compare_members};
pub use files::lacking;
pub use members::{Members, Registration, add, list, named, remove};
pub use sync::{SyncRequest, Synced, SyncedTarget, sync};
