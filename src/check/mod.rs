//! Checks whether the config is valid.
//!
//! Errors come from the `[vars]` rules and from references that cannot be resolved. They stop `run`
//! and `apply`. Warnings are reported only by `git env check`.
//!
//! No message contains a value, whether it is a secret or not.

mod app_key;
mod blocking;
mod code;
mod deployed;
mod directories;
mod exposure;
mod fetching;
mod groups;
mod lines;
mod problem;
mod project_values;
mod real_secrets;
mod report;
mod rules;
mod secret_references;
mod templates;
mod typo;
mod value_rules;
mod values;

pub use app_key::{is_generated_by_artisan, lacks_app_key};
pub use blocking::{errors_before_running, introduced_errors, is_same_error};
pub use deployed::is_deployed_alone;
pub use directories::config_directories;
pub use groups::{ProblemGroup, group_problems};
pub use problem::{Problem, Severity};
pub use project_values::ProjectValues;
pub use real_secrets::{RealSecrets, browser_prefix, is_for_one_machine};
pub use report::{CheckOptions, CheckReport, check};
pub use rules::find_errors;
pub use secret_references::{note_near_references, note_new_near_references};
pub use value_rules::violations;
