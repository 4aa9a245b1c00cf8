//! Makes one step of a command fail, for the tests. A release build has none of this.
//!
//! `GIT_ENV_FAULT=KIND:N` strikes at the Nth step: `kill` ends the program there, `full` fails every
//! write from there on, `refuse` that one write, and `git` that one start of git. `append` and `save`
//! add a line to `.env` at that moment, as a shell and an editor would.

use std::io;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// One that takes room on the disk.
    Write,
    Change,
    Git,
}

#[cfg(not(debug_assertions))]
#[inline]
pub fn step(_: Step) -> io::Result<()> {
    Ok(())
}

#[cfg(debug_assertions)]
pub fn step(step: Step) -> io::Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let wanted = std::env::var("GIT_ENV_FAULT").unwrap_or_default();
    let Some((kind, Ok(at))) = wanted.split_once(':').map(|(kind, at)| (kind, at.parse::<usize>()))
    else {
        return Ok(());
    };
    let counts = match kind {
        "kill" => true,
        "git" => step == Step::Git,
        "full" => step == Step::Write,
        _ => step != Step::Git,
    };
    if !counts {
        return Ok(());
    }
    let count = COUNT.fetch_add(1, Ordering::SeqCst) + 1;
    if count == at {
        // A test goes on until a step is past the last.
        _ = std::fs::write(std::env::home_dir().unwrap_or_default().join("struck"), "");
    }
    match kind {
        // No destructor runs, as none would after a kill.
        "kill" if count == at => std::process::exit(137),
        "append" if count == at => {
            let mut file = std::fs::File::options().append(true).create(true).open(".env")?;
            io::Write::write_all(&mut file, b"BY_HAND=1\n")
        }
        "save" if count == at => {
            let old = std::fs::read(".env").unwrap_or_default();
            std::fs::write("saved", [&old[..], b"BY_HAND=1\n"].concat())?;
            std::fs::rename("saved", ".env")
        }
        "full" if count >= at => Err(io::ErrorKind::StorageFull.into()),
        _ if count == at => Err(io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    }
}
