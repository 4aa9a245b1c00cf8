//! Questions about files that only Unix metadata can answer: owner, identity and mode.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::stat::fstat;
use nix::unistd::geteuid;

/// Identifies a file, whichever path leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub(super) fn of(metadata: &std::fs::Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// The identity of the file at `path`, after following symlinks. `None` if it cannot be read.
pub fn file_id(path: &Path) -> Option<FileId> {
    Some(FileId::of(&path.metadata().ok()?))
}

/// Whether two open streams write to the same file, pipe or terminal.
pub fn is_same_stream(first: impl AsFd, second: impl AsFd) -> bool {
    match (fstat(first), fstat(second)) {
        (Ok(first), Ok(second)) => first.st_dev == second.st_dev && first.st_ino == second.st_ino,
        _ => false,
    }
}

/// Whether `path` exists and belongs to the effective user of this process.
pub fn is_owned_by_current_user(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.uid() == geteuid().as_raw())
}

/// Whether `path` is a regular file that its owner may execute.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o100 != 0)
}

/// Whether `open_regular` failed with this error because the path is a symlink.
pub fn is_symlink_error(error: &io::Error) -> bool {
    error.raw_os_error() == Some(nix::libc::ELOOP)
}
