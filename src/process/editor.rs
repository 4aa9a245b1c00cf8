//! Runs the user's editor and pager in the foreground, as git does.

use std::io::{Write, stdin};
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};

use super::InterruptGuard;
use crate::error::{Error, Kind, Result};

/// Opens `file` in the editor and waits. `editor` is a shell command, and may have arguments.
pub fn run_editor(editor: &str, file: &Path) -> Result<()> {
    // Only the editor should react to Ctrl-C.
    let _interrupt = InterruptGuard::catch();
    let script = format!("trap : INT; {editor} \"$@\"");
    let terminal_settings = tcgetattr(stdin()).ok();
    match Command::new("/bin/sh").args(["-c", &script, editor]).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            // An editor that crashes leaves the terminal in raw mode.
            if let Some(settings) = terminal_settings
                && tcgetattr(stdin()).is_ok_and(|now| now.local_flags != settings.local_flags)
            {
                _ = tcsetattr(stdin(), SetArg::TCSANOW, &settings);
            }
            Err(Error::new(Kind::Io, format!("the editor failed ({status}); nothing was changed")))
        }
        Err(cause) => Err(Error::new(Kind::Io, format!("cannot start the editor: {cause}"))),
    }
}

/// Shows `text` with the shell command `pager`. Returns false if the pager could not be started.
pub fn run_pager(pager: &str, text: &[u8]) -> bool {
    let _interrupt = InterruptGuard::catch();
    let mut command = Command::new("/bin/sh");
    // Git sets the same defaults.
    let defaults = [("LESS", "FRX"), ("LV", "-c")]
        .into_iter()
        .filter(|(name, _)| std::env::var_os(name).is_none());
    let Ok(mut child) = command.args(["-c", pager]).envs(defaults).stdin(Stdio::piped()).spawn()
    else {
        return false;
    };
    if let Some(mut stdin) = child.stdin.take() {
        // The write fails if the user quits the pager early.
        _ = stdin.write_all(text);
    }
    // A shell exits with 127 if it cannot find the command.
    child.wait().is_ok_and(|status| status.code() != Some(127))
}
