//! Wakes a program that is blocked when it is interrupted.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::error::{Error, Kind, Result};

/// Calls `callback` on another thread at the next SIGINT, SIGTERM or SIGHUP. With this, a program
/// that holds an `InterruptGuard` can block instead of checking the flag again and again.
pub fn on_interrupt(callback: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|cause| Error::new(Kind::Io, format!("cannot handle signals: {cause}")))?;
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            callback();
        }
    });
    Ok(())
}
