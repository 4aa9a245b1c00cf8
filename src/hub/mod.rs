//! Compares and copies config between the members of the hub. The members are this repository's
//! work trees, and the other repositories that the user added with `hub add`.

mod borrowed_settings;
mod compare;
mod ignored_files;
mod local;
mod members;
mod old_secrets;
mod overview;
mod sync;
mod sync_files;
mod sync_request;
mod sync_source;
mod third_trees;

pub use compare::{
    ComparedVariable, ComparisonStatus, Differences, compare_environments, compare_members,
};
pub use ignored_files::files_missing_from_worktree;
pub use local::{ReplayPorts, follow_ports, set};
pub use members::{Registration, add, list, open_member, remove};
pub use old_secrets::replace_old_secrets;
pub use overview::{MemberOverview, Overview, overview};
pub use sync::{SyncOutcome, TargetOutcome, sync};
pub use sync_request::SyncRequest;
