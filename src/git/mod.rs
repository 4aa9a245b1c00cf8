//! Everything that talks to git.
//!
//! This module runs the user's own `git`, because only git itself supports all of reftable,
//! SHA-256, and split or sparse indexes. Starting a process takes milliseconds, so requests are
//! batched.

mod attribution;
mod blame;
mod changes;
mod cleanup;
mod command;
mod commit;
mod config_entries;
mod conflict_sides;
mod directory_index;
mod discover;
mod fast_import;
mod file_log;
mod files;
mod filters;
mod head;
mod lfs;
mod links;
mod merge_driver;
mod messages;
mod objects;
mod partial_clone;
mod prune;
mod pulls;
mod reflog;
mod repo;
mod revisions;
mod search;
mod superseded;
mod tracked_text;
mod unfinished;
mod user_config;
mod version_steps;
mod walk_without_git;
mod without_git;
mod worktrees;

pub use attribution::{Attribution, Checkout, GitAction};
pub use changes::{Commit, FileChange};
pub use command::REPOSITORY_VARIABLES;
pub use commit::RefTarget;
pub use config_entries::{ConfigEntry, ConfigHooks};
pub use conflict_sides::ConflictOrigin;
pub use directory_index::{DirectoryIndex, IndexUpdate};
pub use fast_import::TreeEdit;
pub use file_log::{CommitInfo, FileCommit};
pub use files::{GitExposure, append_ignore_rules, ignore_rule, is_env_file};
pub use lfs::{LfsPointer, LfsStore};
pub use objects::ObjectReader;
pub use pulls::{Pull, PullKind};
pub use repo::{NoGit, Repo};
pub use revisions::{BlobReader, TreeFile};
pub use search::EnvFileSearch;
pub use user_config::UserConfig;
pub use version_steps::VersionStep;
