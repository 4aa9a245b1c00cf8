//! Checks a change and applies it, completely or not at all.
//!
//! A `Plan` holds the state before a change and the state after it. `WriteSession::execute`, in
//! `execute.rs`, is the one executor for all plans. Start reading there.

mod agent_rules;
mod apply;
mod checks;
mod compare;
mod diff;
mod encrypted_files;
mod execute;
mod impact;
mod leak_check;
mod merge_conflicts;
mod new_files;
mod plan;
mod recorder;
mod references;
mod symlinks;

pub use agent_rules::{check_agent_may_access, check_other_authors_edits_kept};
pub use checks::{check_plan, validation_errors};
pub use compare::{Comparison, comparison_redactor};
pub use diff::{Diff, LineKind};
pub use leak_check::reason_to_redirect_secret;
pub use plan::{Observer, Options, Outcome, Plan, Restart};
pub use references::admit_references;
pub use symlinks::{SymlinkAliases, real_location};
