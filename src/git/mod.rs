//! Everything that talks to git.
//!
//! It runs the user's own `git`, whose plumbing is the only thing that handles reftable, SHA-256
//! and split or sparse indexes alike. A process costs milliseconds, so requests are batched.

mod changes;
mod command;
mod commit;
mod discover;
mod files;
mod filters;
mod head;
mod links;
mod objects;
mod pack;
mod prune;
mod search;
mod worktrees;

use std::path::PathBuf;

pub use changes::FileChange;
pub use command::REPOSITORY_VARIABLES;
pub use commit::{Head, TreeEdit, Writer};
pub use files::{Exposure, ignore_rule, is_env_file, with_rules};
pub use objects::Objects;
pub use search::{Folders, Search};

use crate::fs::TreePath;

/// A work tree and its git directories, by their real paths.
#[derive(Clone, Debug)]
pub struct Repo {
    pub root: PathBuf,
    /// This work tree's own git directory.
    pub git_dir: PathBuf,
    /// The one that all work trees share.
    pub common_dir: PathBuf,
    /// The folder that the user is in.
    pub folder: TreePath,
    /// It is not the one that the command was started in, and which git's variables speak of.
    is_foreign: bool,
}
