//! Runs the user's editor and pager in the foreground, as git does.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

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

/// Says whether `pager`, a piece of shell, could be run.
pub fn run_pager(pager: &str, text: &[u8]) -> bool {
    let (_interrupt, mut command) = (Interrupt::catch(), Command::new("/bin/sh"));
    let usual = [("LESS", "FRX"), ("LV", "-c")]
        .into_iter()
        .filter(|(name, _)| std::env::var_os(name).is_none());
    let Ok(mut child) = command.args(["-c", pager]).envs(usual).stdin(Stdio::piped()).spawn()
    else {
        return false;
    };
    // The user may quit before the end.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(text));
    child.wait().is_ok_and(|status| status.code() != Some(127))
}
