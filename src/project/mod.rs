//! The three types that every operation starts from.
//!
//! - A `Project` is an opened work tree with its settings. It reads the config files.
//! - A `Selection` says which environment, directory and service a command is about.
//! - A `WriteSession` holds the lock, and is the only way to make a new change to them.
//!
//! Reading a config file also records it, if it has changed. That starts in `recording.rs`.

mod app_files;
mod caller;
mod change;
mod changed_settings;
mod config_names;
mod conflicts;
mod directory_kind;
mod directory_role;
mod encrypted;
mod environments;
mod fetch;
mod fetch_files;
mod file_loaders;
mod file_versions;
mod formats;
mod found_config;
mod inherited;
mod ini_readers;
mod key_trust;
mod load;
mod lock_wait;
mod merge_driver;
mod missing_files;
mod notes;
mod open;
mod other_files;
mod other_trees;
mod packages;
mod pipes;
mod progress;
mod published;
mod read_only;
mod recorder;
mod recording;
mod reference_consent;
mod reference_origins;
mod repeated_reveals;
mod requests;
mod scopes;
mod secret_cache;
mod secrets;
mod selection;
mod session;
mod stashed_edits;
mod subdirectories;
mod without_git;

pub use app_files::AppRun;
pub use caller::{Caller, parse_correlation_id};
pub use change::{Change, changed_names, list_changes, override_changes, without_values};
pub use directory_kind::DirectoryKind;
pub use lock_wait::LockWait;
pub use open::{Project, ProjectSeed};
pub use other_trees::{OtherTree, member_name};
pub use packages::{Package, PackageSearch, is_layer_or_template};
pub use progress::{Progress, Questions, Unattended};
pub use reference_consent::ConsentReason;
pub use requests::{unanswered_requests, value_in_directory};
pub use selection::{Selection, check_environment_name, environment_of};
pub use session::WriteSession;
