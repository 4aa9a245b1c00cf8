//! Installs the secret scan into git's hooks, next to any hook manager that the project uses.
//!
//! A hook manager overwrites its own files in the hooks directory, so the scan is added in the way
//! that each manager supports. `core.hooksPath` is never set. A "shim" is the small script that a
//! manager puts into the hooks directory to make git call the manager.

mod block;
mod committed;
mod git_dir;
mod install;
mod lefthook;
mod lfs;
mod lfs_scripts;
mod location;
mod names;
mod problems;
mod program;
mod scan_call;
mod script;
mod status;

pub use install::{install, uninstall};
pub use lfs::{before_commit, before_push};
pub use status::{Hook, HookStatus, status};
