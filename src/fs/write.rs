//! Durable writes of the program's own files, and the steps that all writes share. A file is either
//! the old one or the new one, also after a crash.
//!
//! Callers hold a lock that covers the file, so its temporary file can have a fixed name, and
//! recovery knows what a killed writer left behind.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::fault::{self, Step};
use crate::error::{Error, Result};

/// The mode of every file that the program creates.
pub const PRIVATE: u32 = 0o600;

/// Writes one of the program's own files, in folders that only the user can enter.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    write_private_by(path, &temporary_name(path), bytes)
}

/// Like `write_private`, through a `temporary` file on the same file system that the caller can find again.
pub fn write_private_by(path: &Path, temporary: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        make_folder(folder_of(path), 0o700)?;
        write_temporary(temporary, bytes)?.sync_all()?;
        fault::step(Step::Change)?;
        fs::rename(temporary, path)?;
        sync_folder(folder_of(path))
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(temporary))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Removes a file, or a symlink but not its target. A missing one is already removed.
pub fn remove(path: &Path) -> Result<()> {
    let sync = |was_there| if was_there { sync_folder(folder_of(path)) } else { Ok(()) };
    unlink(path).and_then(sync).map_err(|cause| Error::io("remove", path, cause))
}

/// Removes a file that would do no harm if a power cut brought it back, and so does not wait for the disk.
pub fn discard(path: &Path) -> Result<()> {
    unlink(path).map(drop).map_err(|cause| Error::io("remove", path, cause))
}

/// Says whether it was there.
fn unlink(path: &Path) -> io::Result<bool> {
    match fault::step(Step::Change).and_then(|()| fs::remove_file(path)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}

/// Makes a symlink where nothing is.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    make_folder(folder_of(path), 0o777)
        .and_then(|()| fault::step(Step::Write))
        .and_then(|()| std::os::unix::fs::symlink(target, path))
        .and_then(|()| sync_folder(folder_of(path)))
        .map_err(|cause| Error::io("make the link", path, cause))
}

pub fn remove_folder(path: &Path) -> Result<()> {
    fs::remove_dir_all(path).map_err(|cause| Error::io("remove", path, cause))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to)
        .and_then(|()| sync_folder(folder_of(to)))
        .map_err(|cause| Error::io("rename", from, cause))
}

/// Opens a private file for appending, and creates it if need be.
pub fn open_log(path: &Path) -> Result<File> {
    make_folder(folder_of(path), 0o700)
        .and_then(|()| OpenOptions::new().append(true).create(true).mode(PRIVATE).open(path))
        .map_err(|cause| Error::io("open", path, cause))
}

/// Appends all of `bytes` or none.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = open_log(path)?;
    let failed = |cause| Error::io("append to", path, cause);
    let length = file.metadata().map_err(failed)?.len();
    fault::step(Step::Write)
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_data())
        .and_then(|()| if length == 0 { sync_folder(folder_of(path)) } else { Ok(()) })
        .inspect_err(|_| _ = file.set_len(length))
        .map_err(failed)
}

pub fn truncate(path: &Path, length: u64) -> Result<()> {
    let file = open_log(path)?;
    file.set_len(length)
        .and_then(|()| file.sync_data())
        .map_err(|cause| Error::io("truncate", path, cause))
}

/// Creates a private file with these bytes, in place of any that a killed writer left.
pub(super) fn write_temporary(path: &Path, bytes: &[u8]) -> io::Result<File> {
    _ = fs::remove_file(path);
    let mut file = OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(path)?;
    fault::step(Step::Write)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub(super) fn temporary_name(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(".git-env.tmp");
    name.into()
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn make_folder(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    make_folder(folder_of(folder), mode)?;
    match DirBuilder::new().mode(mode).create(folder) {
        Err(_) if folder.is_dir() => Ok(()),
        made => made.and_then(|()| sync_folder(folder_of(folder))),
    }
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // Some shared and network file systems cannot sync a folder at all.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}
