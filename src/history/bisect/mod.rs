//! `bisect`: finds the keys that make a test fail, among the differences between a good config and
//! the current config. Start reading in `operation.rs`.

mod cleanup;
mod culprits;
mod good_config;
mod operation;
mod outcome;
mod request;
mod search;
mod trials;

pub use cleanup::guard_bisect;
pub use operation::bisect;
pub use outcome::{BisectOutcome, BisectStatus, Culprit, GoodConfig, GoodOrigin, Revert};
pub use request::{BisectObserver, BisectRequest, TrialSubject};
pub use search::Verdict;
