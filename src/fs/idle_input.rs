//! Makes a standard input that never has data and never ends, like a terminal where nobody types.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

/// Makes a named pipe at `path`, opens it, and removes its name. The handle is also a writer of
/// the pipe, so a read waits for as long as any process has it.
pub fn open_idle_input(path: &Path) -> io::Result<File> {
    mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
    let opened = OpenOptions::new().read(true).write(true).open(path);
    std::fs::remove_file(path)?;
    opened
}
