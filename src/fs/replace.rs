//! Replaces or removes the user's files, which other programs may be writing at the same moment.
//!
//! The new version is prepared in a temporary folder beside the file, and then changes places with
//! the old one. So the caller can still read exactly what was displaced, and keep it if it is not what
//! the caller had compared.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::attributes;
use super::fault::{self, Step};
use super::path::real_path;
use super::write::{folder_of, make_folder, sync_folder, temporary_name, write_temporary};
use crate::error::{Error, Kind, Result};
use crate::shell::shell_word;
use crate::threads::overlapped;

/// Writes one of the user's files. One that exists keeps its mode, owner, attributes and links.
pub fn replace(path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
    let mut batch = Batch::default();
    let written = batch.replace(path, bytes, mode_if_new).and_then(|()| batch.finish());
    written.and(discard_temporary(path))
}

/// Like `replace`, but the file ends up with `mode` whatever it had, and at no time has a wider one.
pub fn replace_as(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    match fs::set_permissions(path, Permissions::from_mode(mode)) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("write", path, cause)),
        _ => replace(path, bytes, mode),
    }
}

/// Several replacements, which wait for their folders together. Until `finish`, a power cut may leave
/// any of the files as it was. Afterwards the caller looks at each file's `displaced` version, and
/// calls `discard_temporary`.
#[derive(Default)]
pub struct Batch {
    folders: BTreeSet<PathBuf>,
}

impl Batch {
    pub fn replace(&mut self, path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
        let (real, temporary) = self.prepare(path)?;
        let written = match fs::metadata(&real) {
            Ok(old) => replace_existing(&real, &temporary, bytes, old.nlink() > 1),
            Err(_) => create(&real, &temporary, bytes, mode_if_new),
        };
        written.map_err(|cause| Error::io("write", path, cause))
    }

    /// Removes the file that `path` leads to. A missing one is already removed.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let (real, temporary) = self.prepare(path)?;
        match fault::step(Step::Change).and_then(|()| fs::rename(real, temporary)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::io("remove", path, cause))
            }
            _ => Ok(()),
        }
    }

    /// Makes the temporary folder. Returns the file's real path, and its temporary file.
    fn prepare(&mut self, path: &Path) -> Result<(PathBuf, PathBuf)> {
        discard_temporary(path)?;
        let real = real_path(path);
        self.folders.insert(folder_of(&real).to_owned());
        make_folder(folder_of(&real), 0o777)
            .and_then(|()| make_temporary_folder(&temporary_name(&real)))
            .map_err(|cause| Error::io("write", path, cause))?;
        let temporary = temporary_file(&real);
        Ok((real, temporary))
    }

    pub fn finish(self) -> Result<()> {
        let sync = |_, folder: &PathBuf| {
            sync_folder(folder).map_err(|it| Error::io("write in", folder, it))
        };
        overlapped(&Vec::from_iter(self.folders), sync).into_iter().collect()
    }
}

/// Git never adds a path that is named `.git`, whatever the ignore rules say. So a file that a kill
/// leaves here cannot reach a commit, in this repository or in another.
fn temporary_file(real: &Path) -> PathBuf {
    temporary_name(real).join(".git")
}

fn make_temporary_folder(folder: &Path) -> io::Result<()> {
    match rustix::fs::mkdir(folder, rustix::fs::Mode::RWXU) {
        Err(Errno::EXIST) if !folder.is_symlink() => Ok(()),
        made => Ok(made?),
    }
}

/// What the last write to `path` took out of its place. After a kill it may be the new version
/// instead, or the start of it.
pub fn displaced(path: &Path) -> Result<Option<Vec<u8>>> {
    let real = real_path(path);
    if temporary_name(&real).is_symlink() {
        return Ok(None);
    }
    super::read(&temporary_file(&real))
}

/// Removes what a write to `path` left beside it.
pub fn discard_temporary(path: &Path) -> Result<()> {
    let real = real_path(path);
    let folder = temporary_name(&real);
    match folder.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            super::discard(&temporary_file(&real))?;
            // If the folder holds anything else, that is not ours to remove.
            _ = fs::remove_dir(&folder);
            Ok(())
        }
        Ok(_) => super::discard(&folder),
        Err(_) => Ok(()),
    }
}

fn create(real: &Path, temporary: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let file = write_temporary(temporary, bytes)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()?;
    fault::step(Step::Change)?;
    match renameat_with(CWD, temporary, CWD, real, RenameFlags::NOREPLACE) {
        Err(Errno::EXIST) => exchange(real, temporary),
        Err(cause) if is_unsupported(cause) => fs::rename(temporary, real),
        renamed => Ok(renamed?),
    }
}

fn replace_existing(
    real: &Path,
    temporary: &Path,
    bytes: &[u8],
    has_hard_links: bool,
) -> io::Result<()> {
    // A rename would cut this name loose from its hard links.
    if has_hard_links {
        return overwrite(real, temporary, bytes);
    }
    let file = write_temporary(temporary, bytes)?;
    // Only root may give a file away, and some attributes can be set only by the system.
    if attributes::copy(real, temporary).is_err() {
        return overwrite(real, temporary, bytes);
    }
    file.sync_all()?;
    fault::step(Step::Change)?;
    match exchange(real, temporary) {
        // A file that is mounted into a container cannot be renamed.
        Err(cause) if cause.kind() == ErrorKind::ResourceBusy => overwrite(real, temporary, bytes),
        exchanged => exchanged,
    }
}

fn exchange(real: &Path, temporary: &Path) -> io::Result<()> {
    match renameat_with(CWD, temporary, CWD, real, RenameFlags::EXCHANGE) {
        Err(cause) if is_unsupported(cause) => {
            // A file that is open can still be read after it has lost its name.
            let (mut old, mut bytes) = (File::open(real)?, Vec::new());
            fs::rename(temporary, real)?;
            old.read_to_end(&mut bytes)?;
            write_temporary(temporary, &bytes).map(drop)
        }
        exchanged => Ok(exchanged?),
    }
}

/// Network and shared file systems often have only the plain rename.
fn is_unsupported(cause: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&cause)
}

/// Writes in place, and reads the old bytes at the last moment so that they count as displaced.
fn overwrite(real: &Path, temporary: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut displaced = write_temporary(temporary, b"")?;
    let (mut file, mut old) = (OpenOptions::new().read(true).write(true).open(real)?, Vec::new());
    file.read_to_end(&mut old)?;
    displaced.write_all(&old)?;
    file.write_all_at(bytes, 0)?;
    if bytes.len() < old.len() {
        io::copy(&mut file, &mut displaced)?;
        file.set_len(bytes.len() as u64)?;
    }
    file.sync_all()
}

/// Whether `found` is what an overwrite in place leaves when it stops between `old` and `new`.
pub fn is_torn(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = found.iter().zip(new).take_while(|(a, b)| a == b).count();
    // Only these two can happen: all was written but not yet cut, or the file could not grow.
    let uncut = written == new.len() && old.get(written..) == Some(&found[written..]);
    let short = written == found.len() && found.len() >= old.len();
    uncut || short
}

/// Refuses a file that its owner has protected, even where root could write it anyway.
pub fn check_writable(path: &Path, name: &str) -> Result<()> {
    let real = real_path(path);
    if let Ok(metadata) = fs::metadata(&real)
        && (metadata.mode() & 0o222 == 0 || access(&real, AccessFlags::W_OK).is_err())
    {
        let message = format!("{name} is read-only; nothing was changed");
        let hint = format!("make it writable with `chmod u+w {}`", shell_word(real.display()));
        return Err(Error::new(Kind::ReadOnly, message).hint(hint));
    }
    let folder = real.ancestors().skip(1).find(|folder| folder.exists());
    if folder.is_some_and(|folder| access(folder, AccessFlags::W_OK).is_err()) {
        let message = format!("the folder of {name} is read-only; nothing was changed");
        return Err(Error::new(Kind::ReadOnly, message));
    }
    Ok(())
}
