//! Finds secrets in what is staged, in files, and in history.
//!
//! Each of those sources streams bytes through the `Detector`, decides which of its sightings are
//! news, and hands them to the `Scanner`, which drops what is allowed and makes findings of the rest.

mod allow;
mod assignment;
mod blobs;
mod detector;
mod finding;
mod history;
mod introduced;
mod kind;
mod logins;
mod own;
mod plausible;
mod scanner;
mod staged;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

pub use allow::{Allowed, allow, allow_all};
pub use finding::{Finding, Scan};
pub use history::{history, outgoing};
pub use staged::staged;
pub use tree::{loose_files, tree};
