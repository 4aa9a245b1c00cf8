//! Separates a new process from the terminal, and from the open files of this process.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::libc;

use crate::fs;

/// Makes `command` start in a session of its own, where no signal from the terminal reaches it.
pub(super) fn use_own_session(command: &mut Command) {
    // The command must not inherit a lock or pipe that the parent of git env left open.
    let descriptors = fs::list_directory(Path::new("/dev/fd")).unwrap_or_default();
    let inherited: Vec<i32> =
        descriptors.iter().filter_map(|fd| fd.parse().ok()).filter(|fd| *fd > 2).collect();
    #[expect(unsafe_code, reason = "the standard library has no stable way to start a session")]
    // SAFETY: fcntl and setsid are async-signal-safe, and the closure neither allocates nor locks.
    // A descriptor that has been closed since it was listed only makes fcntl fail.
    unsafe {
        command.pre_exec(move || {
            for fd in &inherited {
                libc::fcntl(*fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            nix::unistd::setsid().map(drop).map_err(Into::into)
        });
    }
}
