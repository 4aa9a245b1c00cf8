//! Encrypted files that a team shares through git: which values they hold, and who can read them.

mod access_requests;
mod conflict_stages;
mod conflicts;
mod decrypt;
mod encrypt;
mod encrypted_files;
mod join;
mod keys;
mod merge;
mod move_request;
mod offered_key;
mod readers;
mod resolve_conflicts;

pub use access_requests::{AccessRequest, access_requests, key_in_request, name_in_request_path};
pub use conflicts::{ConflictDiff, FileConflict, SideValue, diff_conflicts, list_conflicts};
pub use decrypt::decrypt;
pub use encrypt::{check_listed_in_layers, encrypt};
pub use join::{GeneratedIdentity, generate_identity, request_access};
pub use keys::{rotate_keys, trust_keys};
pub use merge::{DriverFiles, DriverResult, merge_again, run_merge_driver};
pub use move_request::MoveRequest;
pub use offered_key::NewReader;
pub use readers::{ReaderList, ReaderRemoval, add_reader, list_readers, remove_reader};
pub use resolve_conflicts::{SideChoice, resolve_with_side};
