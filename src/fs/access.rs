//! Questions about what this user may do with a path, for a process that may run under any uid.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access, geteuid};

/// A directory in which every file is missing, and which not even root can create.
pub const NOWHERE: &str = "/dev/null/nowhere";

/// Whether `path` is inside a directory of another user that this user may not enter.
pub fn is_closed_to_user(path: &Path) -> bool {
    if !path.metadata().is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied) {
        return false;
    }
    let nearest = path.ancestors().find_map(|directory| directory.metadata().ok());
    nearest.is_some_and(|metadata| metadata.uid() != geteuid().as_raw())
}

/// Whether the modes keep this user from reading `path`.
pub fn is_read_denied(path: &Path) -> bool {
    access(path, AccessFlags::R_OK) == Err(Errno::EACCES)
}

/// Whether the modes and the mount let this user create files in `path`, which need not exist yet.
/// A full disk counts as writable.
pub fn is_writable_directory(path: &Path) -> bool {
    let nearest = path.ancestors().find(|directory| directory.exists());
    nearest.is_some_and(|it| it.is_dir() && access(it, AccessFlags::W_OK).is_ok())
}

/// Whether `path` itself belongs to this user, to root, or to the owner of `directory`.
pub fn has_familiar_owner(path: &Path, directory: &Path) -> bool {
    let Ok(owner) = path.symlink_metadata().map(|metadata| metadata.uid()) else { return false };
    owner == 0
        || owner == geteuid().as_raw()
        || directory.metadata().is_ok_and(|metadata| metadata.uid() == owner)
}

pub fn is_on_same_file_system(first: &Path, second: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
    device(first) == device(second)
}
