//! The three types that every operation starts from.
//!
//! - A `Project` is an opened work tree with its settings. It reads the config files.
//! - A `Selection` says which environment, directory and service a command is about.
//! - A `WriteSession` holds the lock, and is the only way to make a new change to them.

mod caller;
mod encrypted;
mod environments;
mod formats;
mod key_trust;
mod load;
mod notes;
mod open;
mod progress;
mod read_only;
mod requests;
mod scopes;
mod secret_cache;
mod secrets;
mod selection;
mod session;
mod subdirectories;

pub use caller::{Caller, parse_correlation_id};
pub use open::Project;
pub use progress::{Progress, Questions};
pub use requests::{unanswered_requests, value_in_directory};
pub use selection::{Selection, check_environment_name, environment_of};
pub use session::WriteSession;
