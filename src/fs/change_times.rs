//! Reads the change times of many paths under one directory.

use std::fs::File;
use std::path::Path;

use nix::fcntl::AtFlags;
use nix::libc::{S_IFDIR, S_IFMT};
use nix::sys::stat::{FileStat, fstatat};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const SECOND: i64 = 1_000_000_000;

/// When a file or a directory last changed, in nanoseconds. No program can set this time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangeTime(i64);

impl ChangeTime {
    fn of(status: &FileStat) -> Self {
        Self(status.st_ctime.saturating_mul(SECOND).saturating_add(status.st_ctime_nsec))
    }

    /// Whether the next change will get another time. The clock of a file system moves in steps: a
    /// few milliseconds, or up to two seconds if it has no fractions.
    pub fn is_settled(self) -> bool {
        let step = if self.0 % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        (jiff::Timestamp::now().as_nanosecond() - i128::from(self.0)).abs() > i128::from(step)
    }
}

/// An open directory. Paths are looked up from there, which saves the system the way from `/`.
pub struct ChangeTimes(File);

impl ChangeTimes {
    pub fn under(directory: &Path) -> Result<Self> {
        File::open(directory).map(Self).map_err(|cause| Error::io("read", directory, cause))
    }

    /// `None` if nothing is at `path`.
    pub fn of(&self, path: &str) -> Option<ChangeTime> {
        Some(ChangeTime::of(&fstatat(&self.0, path, AtFlags::empty()).ok()?))
    }

    /// `None` unless `path` is a directory, and not a symlink to one. It may be empty.
    pub fn of_directory(&self, path: &str) -> Option<ChangeTime> {
        let path = if path.is_empty() { "." } else { path };
        let status = fstatat(&self.0, path, AtFlags::AT_SYMLINK_NOFOLLOW).ok()?;
        (status.st_mode & S_IFMT == S_IFDIR).then(|| ChangeTime::of(&status))
    }
}
