//! Finds secrets in staged changes, in files, and in history.
//!
//! Each of these three scans passes bytes to the `Detector`, and gets an `Occurrence` for each
//! secret. The scan decides which occurrences are new. The `Scanner` then drops the allowed ones,
//! and turns the rest into masked `Finding`s.

mod allow;
mod allow_file;
mod allow_lists;
mod allowances;
mod archive;
mod blobs;
mod changed_parts;
mod conflict_markers;
mod detect;
mod env_search;
mod finding;
mod first_seen;
mod git_crypt;
mod history;
mod import;
mod introduced;
mod messages;
mod missing;
mod nearby;
mod parallel;
mod read;
mod scanner;
mod shared_text;
mod staged;
mod versions;
mod work_tree;

pub use allow::{AllowOutcome, allow, allow_all};
pub use detect::Extent;
pub use finding::{Finding, Scan, Source};
pub use history::{history, outgoing_commits};
pub use import::{ImportOutcome, import};
pub use messages::commit_message;
pub use staged::staged;
pub use work_tree::{without_repository, work_tree};
