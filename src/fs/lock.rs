//! Exclusive file locks (`flock`). The kernel releases a lock when its process ends, and child
//! processes do not inherit it, unless it is given to one with `share`.

use std::fs::{File, TryLockError};
use std::io::{self, Stdout};
use std::os::fd::AsFd;
use std::path::Path;

use super::metadata::is_same_stream;
use super::write::open_for_append;
use crate::error::{Error, Kind, Result};

/// A lock on a file, which is released when this value is dropped.
pub struct Lock {
    file: File,
}

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open_for_append(path)?;
        file.lock().map_err(|cause| Error::io("lock", path, cause))?;
        Ok(Self { file })
    }

    /// Waits for a lock that several processes can hold at once. It excludes only the other kind.
    pub fn acquire_shared(path: &Path) -> Result<Self> {
        let file = open_for_append(path)?;
        file.lock_shared().map_err(|cause| Error::io("lock", path, cause))?;
        Ok(Self { file })
    }

    /// Takes the lock without waiting. `None` if it is already held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open_for_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", path, cause)),
        }
    }

    /// The locked file, to be used as the stdout of a child process. The lock is then released only
    /// when both processes have released it.
    pub fn share(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// In that child process: takes the lock on `path` from `stdout`. Afterwards stdout is
    /// `/dev/null`, so no further process inherits the lock.
    pub fn inherit(path: &Path, stdout: Stdout) -> Result<Self> {
        if !is_same_stream(&stdout, open_for_append(path)?) {
            return Err(Error::new(Kind::Usage, "only git env itself can start this command"));
        }
        let take = || -> io::Result<Self> {
            let file = File::from(stdout.as_fd().try_clone_to_owned()?);
            nix::unistd::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
            Ok(Self { file })
        };
        take().map_err(|cause| Error::io("lock", path, cause))
    }
}
