//! Finds secrets in staged changes, in files, and in history.
//!
//! Each of these three scans passes bytes to the `Detector`, and gets an `Occurrence` for each
//! secret. The scan decides which occurrences are new. The `Scanner` then drops the allowed ones,
//! and turns the rest into masked `Finding`s.

mod allow;
mod allow_file;
mod allow_lists;
mod archive;
mod assignment;
mod blobs;
mod changed_parts;
mod cursor;
mod detector;
mod env_search;
mod file_kind;
mod finding;
mod git_crypt;
mod harmless;
mod history;
mod import;
mod introduced;
#[cfg(test)]
mod key_tests;
mod kubernetes;
#[cfg(test)]
mod kubernetes_tests;
mod kubernetes_values;
mod letter_pairs;
mod logins;
mod mapping;
mod messages;
mod missing;
mod named_secrets;
mod nearby;
mod nested_values;
mod own;
mod parallel;
mod plausible;
mod position;
mod read;
mod read_options;
mod scanner;
mod secret_name;
mod shared_text;
mod short_passwords;
mod staged;
mod stream;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod token_tests;
mod url_password;
mod versions;
mod work_tree;

pub use allow::{AllowOutcome, allow, allow_all};
pub use finding::{Finding, Scan, Source};
pub use history::{history, outgoing_commits};
pub use import::{ImportOutcome, import};
pub use messages::commit_message;
pub use position::Extent;
pub use staged::staged;
pub use work_tree::{without_repository, work_tree};
