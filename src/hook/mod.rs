//! Installs the secret scan and the recording of config files into git's hooks, next to any hook
//! manager that the project uses.
//!
//! A hook manager overwrites its own files in the hooks directory, so each call is added in the way
//! that each manager supports. `core.hooksPath` is never set. A "shim" is the small script that a
//! manager puts into the hooks directory to make git call the manager.

mod block;
mod calls;
mod commit;
mod committed;
mod configured;
mod git_dir;
mod install;
mod lefthook;
mod lfs;
mod lfs_scripts;
mod location;
mod names;
mod problems;
mod record;
mod script;
mod status;

pub use commit::before_commit;
pub use install::{install, uninstall};
pub use lfs::before_push;
pub use record::record;
pub use status::{Hook, HookStatus, status};
