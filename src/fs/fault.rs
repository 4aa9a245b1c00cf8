//! Fault injection for the tests. It does nothing in a release build.
//!
//! `GIT_ENV_FAULT=KIND:N` injects a fault at step number N. The kinds are:
//! - `kill`: the program exits.
//! - `panic`: the program panics with the text of `.env`, as a bad string slice does.
//! - `full`: this write and all later writes fail, as on a full disk.
//! - `refuse`: only this write fails.
//! - `git`: only this start of git fails.
//! - `append`, `save`: a line is added to `.env`, as a shell or an editor would add it.

use std::io;

/// An operation at which a fault can be injected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// A write that needs disk space.
    Write,
    /// Renaming or removing a file.
    Change,
    /// Starting git.
    Git,
}

#[cfg(not(debug_assertions))]
#[inline]
pub fn step(_: Step) -> io::Result<()> {
    Ok(())
}

/// Counts a step, and injects the fault if `GIT_ENV_FAULT` selects this step.
#[cfg(debug_assertions)]
pub fn step(step: Step) -> io::Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let fault = std::env::var("GIT_ENV_FAULT").unwrap_or_default();
    let Some((kind, number)) = fault.split_once(':') else { return Ok(()) };
    let Ok(failing_step) = number.parse::<usize>() else { return Ok(()) };
    let is_counted = match kind {
        "kill" => true,
        "git" => step == Step::Git,
        "full" => step == Step::Write,
        _ => step != Step::Git,
    };
    if !is_counted {
        return Ok(());
    }
    let count = COUNT.fetch_add(1, Ordering::SeqCst) + 1;
    if count == failing_step {
        // A test increases N until this file no longer appears, which means that N is past the last
        // step.
        _ = std::fs::write(std::env::home_dir().unwrap_or_default().join("struck"), "");
    }
    match kind {
        // `exit` runs no destructors, like a real kill.
        "kill" if count == failing_step => std::process::exit(137),
        "panic" if count == failing_step => panic!("{}", std::fs::read_to_string(".env")?),
        "append" if count == failing_step => {
            let mut file = std::fs::File::options().append(true).create(true).open(".env")?;
            io::Write::write_all(&mut file, b"BY_HAND=1\n")
        }
        "save" if count == failing_step => {
            let old = std::fs::read(".env").unwrap_or_default();
            std::fs::write("saved", [&old[..], b"BY_HAND=1\n"].concat())?;
            std::fs::rename("saved", ".env")
        }
        "full" if count >= failing_step => Err(io::ErrorKind::StorageFull.into()),
        _ if count == failing_step => Err(io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    }
}
