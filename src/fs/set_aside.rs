//! Hides one of the user's files for a while by renaming it. Unlike a copy, the renamed file keeps
//! its owner, its attributes and its hard links.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::fault::{self, Step};
use super::replace::is_unsupported;
use super::write::{create_directories, discard, parent_directory, sync_directory};
use crate::error::{Error, Result};

/// A file, and the places where it can be while it is set aside.
pub struct SetAside {
    file: PathBuf,
    preferred: PathBuf,
    /// For a file that is on another file system than `preferred`. It is named `.git`, because git
    /// never adds such a path.
    nearby: PathBuf,
}

impl SetAside {
    /// `file` must be a real path.
    pub fn new(file: PathBuf, preferred: PathBuf) -> Self {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let nearby = parent_directory(&file).join(format!(".git-env.{name}.aside/.git"));
        Self { file, preferred, nearby }
    }

    pub fn hide(&self) -> Result<()> {
        let move_to = |place: &Path| {
            create_directories(parent_directory(place), 0o700)?;
            rename_to_free_path(&self.file, place)
        };
        match move_to(&self.preferred) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices && self.is_nearby_usable() => {
                move_to(&self.nearby)
            }
            moved => moved,
        }
        .map_err(|cause| Error::io("move", &self.file, cause))
    }

    /// Where the hidden file is. `None` if it is not hidden.
    pub fn location(&self) -> Option<&Path> {
        let places = [Some(&self.preferred), self.is_nearby_usable().then_some(&self.nearby)];
        let is_file = |place: &&PathBuf| place.symlink_metadata().is_ok_and(|file| file.is_file());
        places.into_iter().flatten().find(is_file).map(PathBuf::as_path)
    }

    /// Moves the hidden file back, unless another file has taken its place.
    pub fn put_back(&self) -> Result<()> {
        let Some(place) = self.location() else { return Ok(()) };
        create_directories(parent_directory(&self.file), 0o777)
            .and_then(|()| match rename_to_free_path(place, &self.file) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
                moved => moved,
            })
            .map_err(|cause| Error::io("restore", &self.file, cause))
    }

    /// Deletes the file if it is still hidden, and the directory that was made beside it.
    pub fn discard(&self) -> Result<()> {
        self.location().map_or(Ok(()), discard)?;
        remove_directory_if_empty(parent_directory(&self.nearby));
        Ok(())
    }

    /// A clone can bring a symlink with the name of the directory.
    fn is_nearby_usable(&self) -> bool {
        !parent_directory(&self.nearby).is_symlink()
    }
}

pub fn remove_directory_if_empty(path: &Path) {
    _ = fs::remove_dir(path);
}

fn rename_to_free_path(from: &Path, to: &Path) -> io::Result<()> {
    fault::step(Step::Change)?;
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(cause) if !is_unsupported(cause) => return Err(cause.into()),
        Err(_) if to.symlink_metadata().is_ok() => return Err(ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to)?,
        Ok(()) => {}
    }
    sync_directory(parent_directory(to))?;
    sync_directory(parent_directory(from))
}
