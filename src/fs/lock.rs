//! Exclusive `flock`s. The kernel frees one when its holder dies, and no child inherits it.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::write::open_log;
use crate::error::{Error, Result};

/// Held until dropped.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open_log(path)?;
        file.lock().map_err(|cause| Error::io("lock", path, cause))?;
        Ok(Self { _file: file })
    }

    /// Takes the lock only if it is free.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open_log(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", path, cause)),
        }
    }
}
