//! Replaces or removes the user's files, which other programs may be writing at the same moment.
//!
//! The new version is written in a temporary directory beside the file, and is then swapped with
//! the old version. The caller can read this displaced version afterwards, and save it if another
//! program changed the file after the caller last read it.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::attributes;
use super::concurrent::write_concurrently;
use super::fault::{self, Step};
use super::path::real_path;
use super::write::{
    create_directories, parent_directory, sync_directory, temporary_path, write_temporary,
};
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};

/// Writes one of the user's files. An existing file keeps its mode, owner, attributes and links.
pub fn replace(path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
    let mut batch = ReplaceBatch::default();
    let written = batch.replace(path, bytes, mode_if_new).and_then(|()| batch.finish());
    written.and(discard_temporary(path))
}

/// Like `replace`, but also sets the mode of an existing file. The mode is set first, so the new
/// content never has wider permissions than `mode`.
pub fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    match fs::set_permissions(path, Permissions::from_mode(mode)) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("write", path, cause)),
        _ => replace(path, bytes, mode),
    }
}

/// Several replacements whose directories are synced together. Until `finish` returns, a power
/// failure may leave any of the files unchanged. Afterwards, the caller must check the displaced
/// version of each file and call `discard_temporary`.
#[derive(Default)]
pub struct ReplaceBatch {
    directories: BTreeSet<PathBuf>,
}

impl ReplaceBatch {
    /// Writes a file as the function `replace` does, but does not sync its directory yet.
    pub fn replace(&mut self, path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
        let (target, temporary) = self.prepare(path)?;
        let written = match fs::metadata(&target) {
            Ok(old) => replace_existing(&target, &temporary, bytes, old.nlink() > 1),
            Err(_) => create(&target, &temporary, bytes, mode_if_new),
        };
        written.map_err(|cause| Error::io("write", path, cause))
    }

    /// Removes the file that `path` resolves to. A missing file is not an error.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let (target, temporary) = self.prepare(path)?;
        match fault::step(Step::Change).and_then(|()| fs::rename(target, temporary)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::io("remove", path, cause))
            }
            _ => Ok(()),
        }
    }

    /// Creates the temporary directory. Returns the resolved path and the temporary file path.
    fn prepare(&mut self, path: &Path) -> Result<(PathBuf, PathBuf)> {
        discard_temporary(path)?;
        let target = real_path(path);
        self.directories.insert(parent_directory(&target).to_owned());
        create_directories(parent_directory(&target), 0o777)
            .and_then(|()| create_temporary_directory(&temporary_path(&target)))
            .map_err(|cause| Error::io("write", path, cause))?;
        let temporary = temporary_file(&target);
        Ok((target, temporary))
    }

    /// Waits until the changes to all directories are on disk.
    pub fn finish(self) -> Result<()> {
        let sync = |_, directory: &PathBuf| {
            sync_directory(directory).map_err(|cause| Error::io("write in", directory, cause))
        };
        write_concurrently(&Vec::from_iter(self.directories), sync).into_iter().collect()
    }
}

/// The path of the temporary file for `target`. It is named `.git`, because git never adds such a
/// path, whatever the ignore rules say. So a file that a killed process leaves behind cannot be
/// committed to any repository.
fn temporary_file(target: &Path) -> PathBuf {
    temporary_path(target).join(".git")
}

fn create_temporary_directory(directory: &Path) -> io::Result<()> {
    match rustix::fs::mkdir(directory, rustix::fs::Mode::RWXU) {
        Err(Errno::EXIST) if !directory.is_symlink() => Ok(()),
        made => Ok(made?),
    }
}

/// The content that the last write to `path` replaced. If that write was killed, this may instead
/// be all or part of the new content.
pub fn read_displaced(path: &Path) -> Result<Option<Vec<u8>>> {
    let target = real_path(path);
    if temporary_path(&target).is_symlink() {
        return Ok(None);
    }
    super::read(&temporary_file(&target))
}

/// Removes the temporary file and directory of a write to `path`.
pub fn discard_temporary(path: &Path) -> Result<()> {
    let target = real_path(path);
    let directory = temporary_path(&target);
    match directory.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            super::discard(&temporary_file(&target))?;
            // This fails if the directory contains other files, which must be kept.
            _ = fs::remove_dir(&directory);
            Ok(())
        }
        Ok(_) => super::discard(&directory),
        Err(_) => Ok(()),
    }
}

/// Creates `target`. If another program has just created it, that version becomes the displaced
/// version.
fn create(target: &Path, temporary: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let file = write_temporary(temporary, bytes)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()?;
    fault::step(Step::Change)?;
    match renameat_with(CWD, temporary, CWD, target, RenameFlags::NOREPLACE) {
        Err(Errno::EXIST) => exchange(target, temporary),
        Err(cause) if is_unsupported(cause) => fs::rename(temporary, target),
        renamed => Ok(renamed?),
    }
}

fn replace_existing(
    target: &Path,
    temporary: &Path,
    bytes: &[u8],
    has_hard_links: bool,
) -> io::Result<()> {
    // A rename would separate this path from the other hard links to the file.
    if has_hard_links {
        return overwrite(target, temporary, bytes);
    }
    let file = write_temporary(temporary, bytes)?;
    // Only root may change a file's owner, and some attributes can be set only by the system.
    if attributes::copy(target, temporary).is_err() {
        return overwrite(target, temporary, bytes);
    }
    file.sync_all()?;
    fault::step(Step::Change)?;
    match exchange(target, temporary) {
        // A file that is mounted into a container cannot be renamed.
        Err(cause) if cause.kind() == ErrorKind::ResourceBusy => {
            overwrite(target, temporary, bytes)
        }
        exchanged => exchanged,
    }
}

/// Swaps the two files, atomically if the file system supports that.
fn exchange(target: &Path, temporary: &Path) -> io::Result<()> {
    match renameat_with(CWD, temporary, CWD, target, RenameFlags::EXCHANGE) {
        Err(cause) if is_unsupported(cause) => {
            // An open file can still be read after a rename has replaced it.
            let mut old = File::open(target)?;
            let mut bytes = Vec::new();
            fs::rename(temporary, target)?;
            old.read_to_end(&mut bytes)?;
            write_temporary(temporary, &bytes).map(drop)
        }
        exchanged => Ok(exchanged?),
    }
}

/// Whether the file system rejects rename flags, as network and shared file systems often do.
pub(super) fn is_unsupported(cause: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&cause)
}

/// Overwrites the file in place. The old content is copied to `temporary` as late as possible, so
/// that the displaced version includes what another program has just written.
fn overwrite(target: &Path, temporary: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut displaced = write_temporary(temporary, b"")?;
    let mut file = OpenOptions::new().read(true).write(true).open(target)?;
    let mut old = Vec::new();
    file.read_to_end(&mut old)?;
    displaced.write_all(&old)?;
    file.write_all_at(bytes, 0)?;
    if bytes.len() < old.len() {
        io::copy(&mut file, &mut displaced)?;
        file.set_len(bytes.len() as u64)?;
    }
    file.sync_all()
}

/// Whether `found` could be the result of an interrupted in-place overwrite of `old` by `new`.
pub fn is_partial_overwrite(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = found.iter().zip(new).take_while(|(a, b)| a == b).count();
    // There are two cases: everything was written but the file was not truncated yet, or the file
    // could not grow to its new size.
    let is_not_truncated = written == new.len() && old.get(written..) == Some(&found[written..]);
    let is_incomplete = written == found.len() && found.len() >= old.len();
    is_not_truncated || is_incomplete
}

/// Fails if the file or its directory is read-only. A file without write permission is refused even
/// for root, who could write it. `name` is the file name for the message.
pub fn check_writable(path: &Path, name: &str) -> Result<()> {
    let target = real_path(path);
    if let Ok(metadata) = fs::metadata(&target)
        && (metadata.mode() & 0o222 == 0 || access(&target, AccessFlags::W_OK).is_err())
    {
        let message = format!("{name} is read-only; nothing was changed");
        let hint = PlatformHint::MakeWritable { path: target.display().to_string() };
        return Err(Error::new(Kind::ReadOnly, message).hint(hint));
    }
    let directory = target.ancestors().skip(1).find(|directory| directory.exists());
    if directory.is_some_and(|directory| access(directory, AccessFlags::W_OK).is_err()) {
        let message = format!("the directory of {name} is read-only; nothing was changed");
        return Err(Error::new(Kind::ReadOnly, message));
    }
    Ok(())
}
