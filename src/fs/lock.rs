//! Exclusive file locks (`flock`). The kernel releases a lock when its process ends, and child
//! processes do not inherit it.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::write::open_for_append;
use crate::error::{Error, Result};

/// A lock on a file, which is released when this value is dropped.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open_for_append(path)?;
        file.lock().map_err(|cause| Error::io("lock", path, cause))?;
        Ok(Self { _file: file })
    }

    /// Takes the lock without waiting. `None` if it is already held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open_for_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", path, cause)),
        }
    }
}
