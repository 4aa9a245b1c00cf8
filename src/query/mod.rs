//! The read-only operations that the front ends share, such as `list`, `status` and `log`. They
//! never change a config file, and never wait for the lock of the work tree.

mod blame;
mod commit_matches;
mod completion;
mod diff;
mod diff_arguments;
mod expected_keys;
mod files;
mod history;
mod key_commits;
mod key_owner;
mod listing;
mod local_overrides;
mod log;
mod log_entry;
mod lookup;
mod overview;
mod package_choice;
mod packages;
mod pulled;
mod revision_changes;
mod revision_diff;
mod revision_files;
mod revision_requests;
mod status;
mod structured_file;
mod variable;

pub use blame::{Blame, BlamedVariable, blame};
pub use completion::{CompletionKind, completions};
pub use diff::{DiffRange, PendingChanges, diff, pending_changes};
pub use diff_arguments::{DiffEnd, diff_ends};
pub use files::{FileContents, other_files, show};
pub use history::{Backups, SnapshotContents, Snapshots, backups, show_snapshot, snapshots};
pub use key_owner::{Reach, packages_to_change};
pub use listing::{Listing, list};
pub use log::{Log, LogFilter, Verification, log, verify_log};
pub use log_entry::LogEntry;
pub use lookup::{Explanation, explain, get, staged_keys};
pub use overview::{Overview, VariableDetails, overview};
pub use package_choice::{PackageChooser, select_package};
pub use packages::PackageInfo;
pub use pulled::{Occasion, PullNotice, RemainingAccess, pull_notice, pulls_in_status};
pub use revision_changes::RevisionDiff;
pub use revision_diff::diff_revisions;
pub use status::{Status, status};
pub use variable::Variable;
