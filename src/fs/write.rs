//! Durable writes: a file is either the old one or the new one, also after a crash.
//!
//! Callers hold a lock that covers the file, so its temporary twin can have a fixed name, and
//! recovery knows what a killed writer left behind.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::fault::{self, Step};
use super::path::real_path;
use crate::error::{Error, Kind, Result};
use crate::shell::shell_word;
use crate::threads::overlapped;

/// The mode of every file that the program creates.
pub const PRIVATE: u32 = 0o600;

/// Writes one of the program's own files, in folders that only the user can enter.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    write_private_by(path, &temporary_twin(path), bytes)
}

/// The same, by way of a `twin` on the same file system that the caller can find again.
pub fn write_private_by(path: &Path, twin: &Path, bytes: &[u8]) -> Result<()> {
    make_folder(folder_of(path), 0o700)
        .and_then(|()| swap_in([path, twin], bytes, PRIVATE, None))
        .and_then(|()| sync_folder(folder_of(path)))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Writes one of the user's files. One that exists keeps its mode, owner and links.
pub fn replace(path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
    let mut batch = Batch::default();
    batch.replace(path, bytes, mode_if_new)?;
    batch.finish()
}

/// Several replacements, which wait for their folders together. Until `finish`, a power cut may leave
/// any of the files as it was.
#[derive(Default)]
pub struct Batch {
    folders: BTreeSet<PathBuf>,
}

impl Batch {
    pub fn replace(&mut self, path: &Path, bytes: &[u8], mode_if_new: u32) -> Result<()> {
        let real = real_path(path);
        self.folders.insert(folder_of(&real).to_owned());
        let names = [&*real, &temporary_twin(&real)];
        match fs::metadata(&real) {
            // A rename would cut this name loose from its hard links.
            Ok(old) if old.nlink() > 1 => overwrite(&real, bytes),
            Ok(old) => match swap_in(names, bytes, old.mode() & 0o7777, Some(&old)) {
                // A file that is mounted into a container cannot be renamed over.
                Err(cause) if cause.kind() == ErrorKind::ResourceBusy => overwrite(&real, bytes),
                done => done,
            },
            Err(_) => make_folder(folder_of(&real), 0o777)
                .and_then(|()| swap_in(names, bytes, mode_if_new, None)),
        }
        .map_err(|cause| Error::io("write", path, cause))
    }

    pub fn finish(self) -> Result<()> {
        let sync = |_, folder: &PathBuf| {
            sync_folder(folder).map_err(|it| Error::io("write in", folder, it))
        };
        overlapped(&Vec::from_iter(self.folders), sync).into_iter().collect()
    }
}

/// Like `replace`, but the file ends up with `mode` whatever it had, and at no time has a wider one.
pub fn replace_as(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    match fs::set_permissions(path, Permissions::from_mode(mode)) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("write", path, cause)),
        _ => replace(path, bytes, mode),
    }
}

/// Whether `found` is what an overwrite in place leaves when it stops between `old` and `new`.
pub fn is_torn(path: &Path, found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = found.iter().zip(new).take_while(|(a, b)| a == b).count();
    // Only these two can happen: all was written but not yet cut, or the file could not grow.
    let uncut = written == new.len() && old.get(written..) == Some(&found[written..]);
    let short = written == found.len() && found.len() >= old.len();
    (uncut || short) && fs::metadata(path).is_ok_and(|metadata| metadata.nlink() > 1)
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
    let linked =
        std::os::unix::fs::symlink(target, path).and_then(|()| sync_folder(folder_of(path)));
    linked.map_err(|cause| Error::io("make the link", path, cause))
}

pub fn remove_folder(path: &Path) -> Result<()> {
    fs::remove_dir_all(path).map_err(|cause| Error::io("remove", path, cause))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to)
        .and_then(|()| sync_folder(folder_of(to)))
        .map_err(|cause| Error::io("rename", from, cause))
}

/// Removes what a write to `path` left if it was killed.
pub fn discard_temporary(path: &Path) -> Result<()> {
    remove(&temporary_twin(&real_path(path)))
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

/// The new name is on disk once its folder has been synced.
fn swap_in(
    [path, twin]: [&Path; 2],
    bytes: &[u8],
    mode: u32,
    old: Option<&Metadata>,
) -> io::Result<()> {
    let write = || {
        _ = fs::remove_file(twin);
        let mut file = OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(twin)?;
        fault::step(Step::Write)?;
        file.write_all(bytes)?;
        if let Some(old) = old {
            // Only root may give a file away; anyone else can at most keep its group.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        file.set_permissions(Permissions::from_mode(mode))?;
        file.sync_all()?;
        fault::step(Step::Change)?;
        fs::rename(twin, path)
    };
    write().inspect_err(|_| _ = fs::remove_file(twin))
}

fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

fn temporary_twin(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(".git-env.tmp");
    name.into()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn make_folder(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    make_folder(folder_of(folder), mode)?;
    match DirBuilder::new().mode(mode).create(folder) {
        Err(_) if folder.is_dir() => Ok(()),
        made => made.and_then(|()| sync_folder(folder_of(folder))),
    }
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // Some shared and network file systems cannot sync a folder at all.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}
