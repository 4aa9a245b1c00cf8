//! Compares and copies config between the members of the hub. The members are this repository's
//! work trees, and the other repositories that the user added with `hub add`.

mod borrowed_settings;
mod compare;
mod ignored_files;
mod local;
mod members;
mod sync;
mod sync_files;
mod sync_request;
mod sync_source;

pub use compare::{
    ComparedVariable, ComparisonStatus, Differences, compare_environments, compare_members,
};
pub use ignored_files::files_missing_from_worktree;
pub use local::ReplayPorts;
pub use members::{Members, Registration, add, list, open_member, remove};
pub use sync::{SyncOutcome, TargetOutcome, sync};
pub use sync_request::SyncRequest;
