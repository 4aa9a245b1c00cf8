//! A temporary directory that only the user can enter, for files that hold a secret in clear.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::metadata::is_owned_by_current_user;
use super::write::{PRIVATE_MODE, write_temporary};

const PREFIX: &str = "git-env-files-";

/// The directory is removed when this value is dropped. Until then it is locked, which tells it from
/// a directory that a killed process has left.
pub struct PrivateDirectory {
    path: PathBuf,
    _lock: File,
}

impl PrivateDirectory {
    /// Creates the directory in `parent`, and removes those that killed processes have left there.
    pub fn create(parent: &Path, random_id: &str) -> io::Result<Self> {
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            // A directory without files may be one that another process is about to lock.
            Self::remove_if(&entry.path(), |path| {
                path.read_dir().is_ok_and(|mut files| files.next().is_some())
                    && File::open(path).is_ok_and(|directory| directory.try_lock().is_ok())
            });
        }
        let path = parent.join(format!("{PREFIX}{random_id}"));
        DirBuilder::new().mode(0o700).create(&path)?;
        let lock = || {
            // The umask may have removed the owner's own permissions.
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            let directory = File::open(&path)?;
            directory.lock().map(|()| directory)
        };
        let lock = lock().inspect_err(|_| _ = fs::remove_dir(&path))?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates a file that only the user can read, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        write_temporary(&path, bytes)?.set_permissions(Permissions::from_mode(PRIVATE_MODE))?;
        Ok(path)
    }

    /// Removes `path` with its content, if it is such a directory of this user.
    pub fn remove(path: &Path) {
        Self::remove_if(path, |_| true);
    }

    fn remove_if(path: &Path, is_unused: impl Fn(&Path) -> bool) {
        if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
            && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            && is_owned_by_current_user(path)
            && is_unused(path)
        {
            // The command may have made the directory read-only.
            _ = fs::set_permissions(path, Permissions::from_mode(0o700));
            _ = fs::remove_dir_all(path);
        }
    }
}

impl Drop for PrivateDirectory {
    fn drop(&mut self) {
        Self::remove(&self.path);
    }
}
