//! Appends to a log of limited size. A full log is renamed to `NAME.old`, and a new one begins.
//!
//! Several processes can append to one log. Nothing here waits for the disk or for a lock, because
//! a service that cannot hand over its output stops working.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::metadata::{FileId, file_id};
use super::write::{PRIVATE_MODE, parent_directory};

/// The limit for each of the two files of a log.
pub const MAX_LOG_SIZE: u64 = 4 << 20;
/// From this size on, the log is rotated at the next line break.
const NEARLY_FULL: u64 = MAX_LOG_SIZE - (128 << 10);
const MAX_WRITE_SIZE: usize = 32 << 10;

/// The path of the older of a log's two files.
pub(super) fn rotated_path(path: &Path) -> PathBuf {
    path.with_added_extension("old")
}

/// Appends `bytes` to the log. The log is opened each time, because it may have been deleted, or
/// rotated by another process.
pub fn append_to_log(path: &Path, bytes: &[u8]) -> io::Result<()> {
    for mut piece in bytes.chunks(MAX_WRITE_SIZE) {
        let mut file = open(path)?;
        let size = file.metadata()?.len();
        if size + piece.len() as u64 > NEARLY_FULL {
            let line_end = memchr::memchr(b'\n', piece).map(|at| at + 1);
            let (line, rest) = piece.split_at(line_end.unwrap_or(piece.len()));
            let fits = size + line.len() as u64 <= MAX_LOG_SIZE;
            if fits {
                file.write_all(line)?;
                piece = rest;
            }
            if !fits || line_end.is_some() {
                rotate(path, &file)?;
                file = open(path)?;
            }
        }
        file.write_all(piece)?;
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    let open =
        || File::options().read(true).append(true).create(true).mode(PRIVATE_MODE).open(path);
    open().or_else(|_| {
        // Only the last directory is created, so that a deleted state directory stays deleted.
        DirBuilder::new().mode(0o700).create(parent_directory(path))?;
        open()
    })
}

/// Does nothing if another process is rotating `file`, or has already done so.
fn rotate(path: &Path, file: &File) -> io::Result<()> {
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(());
    }
    let metadata = file.metadata()?;
    if file_id(path) != Some(FileId::of(&metadata)) {
        return Ok(());
    }
    let rotated = rotated_path(path);
    if fs::rename(path, &rotated).is_err() {
        return file.set_len(0);
    }
    // A log can be larger than the limit if a service without a supervisor wrote it.
    if metadata.len() > MAX_LOG_SIZE {
        let mut end = vec![0; MAX_LOG_SIZE as usize];
        file.read_exact_at(&mut end, metadata.len() - MAX_LOG_SIZE)?;
        let first_whole_line = memchr::memchr(b'\n', &end).map_or(end.len(), |at| at + 1);
        file.set_len(0)?;
        (&*file).write_all(&end[first_whole_line..])?;
    }
    Ok(())
}
