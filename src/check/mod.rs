//! Checks whether the config is valid.
//!
//! Errors come from the `[vars]` rules and from references that cannot be resolved. They stop `run`
//! and `apply`. Warnings are reported only by `git env check`.
//!
//! No message contains a value, whether it is a secret or not.

mod blocking;
mod code;
mod directories;
mod exposure;
mod lines;
mod problem;
mod report;
mod rules;
mod templates;
mod typo;
mod value_rules;
mod values;

pub use blocking::{errors_before_running, introduced_errors, is_same_error};
pub use directories::config_directories;
pub use problem::{Problem, Severity};
pub use report::{CheckReport, check};
pub use rules::find_errors;
pub use values::browser_prefix;
