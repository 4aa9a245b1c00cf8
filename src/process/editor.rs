//! Runs the user's editor in the foreground, as git does.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::Interrupt;
use crate::error::{Error, Kind, Result};

/// `editor` is a piece of shell, and may have arguments of its own.
pub fn run_editor(editor: &str, file: &Path) -> Result<()> {
    let run = || {
        let mut child = Command::new("/bin/sh")
            .args(["-c", &format!("trap : INT; {editor} \"$@\""), editor])
            .arg(file)
            .spawn()?;
        loop {
            // Ctrl-C is the editor's to act on, however often it is pressed.
            let _interrupt = Interrupt::catch();
            if let Some(status) = child.try_wait()? {
                return std::io::Result::Ok(status);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    match run() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            Err(Error::new(Kind::Io, format!("the editor failed ({status}); nothing was changed")))
        }
        Err(cause) => Err(Error::new(Kind::Io, format!("cannot start the editor: {cause}"))),
    }
}
