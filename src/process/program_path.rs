//! The path of the running git-env program. Hooks and the merge driver store this path, because
//! git-env may not be on their PATH.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::shell::shell_word;

pub fn program_path() -> Result<PathBuf> {
    std::env::current_exe().map_err(|cause| Error::io("find", Path::new("git-env"), cause))
}

/// The program's path, quoted for the shell.
pub fn quoted_program_path() -> Result<String> {
    Ok(shell_word(program_path()?.display()))
}
