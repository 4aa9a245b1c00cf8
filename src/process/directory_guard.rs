//! Removes a private directory even if this process is killed. A second git env process waits on a
//! pipe, which closes when this process ends, however it ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use super::own_program::own_program;
use super::session::use_own_session;
use crate::fs::PrivateDirectory;

/// The first argument of the second process. It is not a command, and opens no project.
pub const DIRECTORY_GUARD_ARGUMENT: &str = "--guard-directory";

/// The directory is gone when this value has been dropped.
pub struct GuardedDirectory {
    pub directory: PrivateDirectory,
    guard: Child,
}

impl GuardedDirectory {
    pub fn new(directory: PrivateDirectory) -> io::Result<Self> {
        let mut command = own_program();
        command.arg0("git-env").arg(DIRECTORY_GUARD_ARGUMENT).arg(directory.path());
        command.env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        use_own_session(&mut command);
        Ok(Self { guard: command.spawn()?, directory })
    }
}

impl Drop for GuardedDirectory {
    fn drop(&mut self) {
        // The guard stays until the directory is gone.
        PrivateDirectory::remove(self.directory.path());
        _ = self.guard.kill();
        _ = self.guard.wait();
    }
}

/// In the second process: waits until the first has ended, and removes the directory.
pub fn guard_directory(path: &Path) {
    _ = io::copy(&mut io::stdin(), &mut io::sink());
    PrivateDirectory::remove(path);
}
