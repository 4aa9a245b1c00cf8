//! Durable writes of the program's own files, and the steps that all writes share. Even after a
//! crash, a file has either its old or its new content.
//!
//! Callers hold a lock that covers the file. So the temporary file can have a fixed name, and
//! recovery can find the temporary file of a killed process.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::fault::{self, Step};
use crate::error::{Error, Result};

/// The mode of the program's own files: only the owner can read and write them.
pub const PRIVATE_MODE: u32 = 0o600;

/// Writes one of the program's own files. New directories are accessible only to the user.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    write_private_via(path, &temporary_path(path), bytes)
}

/// Like `write_private`, but the caller chooses the `temporary` file, so that it can clean up after
/// a crash. Both paths must be on the same file system.
pub fn write_private_via(path: &Path, temporary: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        create_directories(parent_directory(path), 0o700)?;
        write_temporary(temporary, bytes)?.sync_all()?;
        fault::step(Step::Change)?;
        fs::rename(temporary, path)?;
        sync_directory(parent_directory(path))
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(temporary))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Like `write_private`, but does not wait for the disk. Other processes see the new content at
/// once. Until `sync` is called, a power failure can leave the file empty.
pub fn write_private_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    let temporary = &temporary_path(path);
    let write = || {
        create_directories(parent_directory(path), 0o700)?;
        write_temporary(temporary, bytes)?;
        fault::step(Step::Change)?;
        fs::rename(temporary, path)
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(temporary))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Creates a file that only the user can read. Fails if anything is at `path`, even a symlink.
pub fn create_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let create = || {
        create_directories(parent_directory(path), 0o700)?;
        let mut file =
            OpenOptions::new().write(true).create_new(true).mode(PRIVATE_MODE).open(path)?;
        file.write_all(bytes)
            .and_then(|()| file.sync_all())
            .inspect_err(|_| _ = fs::remove_file(path))?;
        sync_directory(parent_directory(path))
    };
    create().map_err(|cause| Error::io("create", path, cause))
}

/// Waits until a file and its name are on disk.
pub fn sync(path: &Path) -> Result<()> {
    File::open(path)
        .and_then(|file| file.sync_all())
        .and_then(|()| sync_directory(parent_directory(path)))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Removes a file, or a symlink but not its target. A missing file is not an error.
pub fn remove(path: &Path) -> Result<()> {
    let sync = |existed| if existed { sync_directory(parent_directory(path)) } else { Ok(()) };
    unlink(path).and_then(sync).map_err(|cause| Error::io("remove", path, cause))
}

/// Like `remove`, but does not wait for the disk. Use it only if the file would do no harm if it
/// reappeared after a power failure.
pub fn discard(path: &Path) -> Result<()> {
    unlink(path).map(drop).map_err(|cause| Error::io("remove", path, cause))
}

/// Removes a file, and returns whether it existed.
fn unlink(path: &Path) -> io::Result<bool> {
    match fault::step(Step::Change).and_then(|()| fs::remove_file(path)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}

/// Creates a symlink. Fails if `path` already exists.
pub fn create_symlink(path: &Path, target: &Path) -> Result<()> {
    create_directories(parent_directory(path), 0o777)
        .and_then(|()| fault::step(Step::Write))
        .and_then(|()| std::os::unix::fs::symlink(target, path))
        .and_then(|()| sync_directory(parent_directory(path)))
        .map_err(|cause| Error::io("create the symlink", path, cause))
}

/// Removes a directory and everything in it, without waiting for the disk.
pub fn remove_directory(path: &Path) -> Result<()> {
    fs::remove_dir_all(path).map_err(|cause| Error::io("remove", path, cause))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to)
        .and_then(|()| sync_directory(parent_directory(to)))
        .map_err(|cause| Error::io("rename", from, cause))
}

/// Opens a private file for appending, and creates it if it is missing.
pub fn open_for_append(path: &Path) -> Result<File> {
    create_directories(parent_directory(path), 0o700)
        .and_then(|()| OpenOptions::new().append(true).create(true).mode(PRIVATE_MODE).open(path))
        .map_err(|cause| Error::io("open", path, cause))
}

/// Appends all of `bytes` or none.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = open_for_append(path)?;
    let append_error = |cause| Error::io("append to", path, cause);
    let length = file.metadata().map_err(append_error)?.len();
    fault::step(Step::Write)
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_data())
        .and_then(|()| if length == 0 { sync_directory(parent_directory(path)) } else { Ok(()) })
        .inspect_err(|_| _ = file.set_len(length))
        .map_err(append_error)
}

pub fn truncate(path: &Path, length: u64) -> Result<()> {
    let file = open_for_append(path)?;
    file.set_len(length)
        .and_then(|()| file.sync_data())
        .map_err(|cause| Error::io("truncate", path, cause))
}

/// Creates a private file with these bytes. Replaces any file that a killed process left there.
pub(super) fn write_temporary(path: &Path, bytes: &[u8]) -> io::Result<File> {
    _ = fs::remove_file(path);
    let mut file = OpenOptions::new().write(true).create_new(true).mode(PRIVATE_MODE).open(path)?;
    fault::step(Step::Write)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub(super) fn temporary_path(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(".git-env.tmp");
    name.into()
}

pub(super) fn parent_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates a directory and its missing parents, durably.
pub(super) fn create_directories(directory: &Path, mode: u32) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    create_directories(parent_directory(directory), mode)?;
    match DirBuilder::new().mode(mode).create(directory) {
        Err(_) if directory.is_dir() => Ok(()),
        made => made.and_then(|()| sync_directory(parent_directory(directory))),
    }
}

/// Waits until the entries of a directory are on disk.
pub(super) fn sync_directory(directory: &Path) -> io::Result<()> {
    match File::open(directory)?.sync_all() {
        // Some shared and network file systems cannot sync a directory at all.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}
