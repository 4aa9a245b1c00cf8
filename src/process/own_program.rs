//! Finds this program's own file, in order to start a second git env process.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::fs;

/// A command that runs this program. An upgrade can replace or delete the file while an MCP server
/// or the terminal UI runs. Linux can still start the old file, and other systems use the new one.
pub(super) fn own_program() -> Command {
    let path = env::current_exe().ok().filter(|path| fs::is_executable(path));
    let running = Path::new("/proc/self/exe");
    if let Some(running_id) = fs::file_id(running)
        && path.as_deref().and_then(fs::file_id) != Some(running_id)
    {
        return Command::new(running);
    }
    Command::new(path.unwrap_or_else(|| "git-env".into()))
}
