//! Runs the user's editor in the foreground, as git does.

use std::path::Path;
use std::process::Command;

use super::Interrupt;
use crate::error::{Error, Kind, Result};

/// `editor` is a piece of shell, and may have arguments of its own.
pub fn run_editor(editor: &str, file: &Path) -> Result<()> {
    // Ctrl-C is the editor's to act on.
    let (_interrupt, script) = (Interrupt::catch(), format!("trap : INT; {editor} \"$@\""));
    match Command::new("/bin/sh").args(["-c", &script, editor]).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            Err(Error::new(Kind::Io, format!("the editor failed ({status}); nothing was changed")))
        }
        Err(cause) => Err(Error::new(Kind::Io, format!("cannot start the editor: {cause}"))),
    }
}
