//! Answers to the questions that every front end asks. Nothing here changes config or waits.

mod diff;
mod files;
mod history;
mod log;
mod names;
mod overview;
mod status;
mod variables;

pub use diff::diff;
pub use files::{FileView, other_files, show};
pub use history::{Backups, SnapshotContents, Snapshots, backups, show_snapshot, snapshots};
pub use log::{Filter, Log, Verification, log, verify};
pub use names::{Names, names};
pub use overview::{Detail, Overview, overview};
pub use status::{Status, status};
pub use variables::{Explanation, Listing, Variable, explain, get, list, staged_keys};
