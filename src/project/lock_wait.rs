//! A wait for the work tree's lock that the user can cancel. The terminal UI needs it, because Ctrl-C
//! does not end the program there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::sleep;
use std::time::Duration;

use crate::error::{Error, Kind, Result};
use crate::process::InterruptGuard;
use crate::store::{Store, StoreWriter};

const RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// The wait is reported after this many tries, so that a quick command causes no message.
const TRIES_BEFORE_REPORT: u32 = 25;

/// All clones refer to the same wait, so another thread can cancel it.
#[derive(Clone, Default)]
pub struct LockWait {
    /// This is 0 again once the lock is taken.
    failed_tries: Arc<AtomicU32>,
    is_cancelled: Arc<AtomicBool>,
    ends_on_signal: bool,
}

impl LockWait {
    /// A wait that Ctrl-C cancels, for a terminal that sends it as a signal.
    pub fn until_signal() -> Self {
        Self { ends_on_signal: true, ..Self::default() }
    }

    /// This has no effect on an operation that has the lock, or that gets it at its first try.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
    }

    /// Whether the lock was tried, and has not been taken.
    pub fn is_waiting(&self) -> bool {
        self.failed_tries.load(Ordering::SeqCst) > 0
    }

    /// Whether the user has been told about the wait.
    pub fn is_reported(&self) -> bool {
        self.failed_tries.load(Ordering::SeqCst) >= TRIES_BEFORE_REPORT
    }

    /// Like `Store::lock`, but fails if the wait is cancelled.
    pub(super) fn lock<'a>(
        &self,
        store: &'a Store,
        mut on_wait: impl FnMut(),
    ) -> Result<StoreWriter<'a>> {
        let interrupt = self.ends_on_signal.then(InterruptGuard::catch);
        if let Some(interrupt) = &interrupt {
            interrupt.clear();
        }
        loop {
            if let Some(writer) = store.lock_if_free()? {
                self.failed_tries.store(0, Ordering::SeqCst);
                return Ok(writer);
            }
            match self.failed_tries.fetch_add(1, Ordering::SeqCst) + 1 {
                1 => store.check_not_in_trial()?,
                TRIES_BEFORE_REPORT => on_wait(),
                _ => {}
            }
            sleep(RETRY_INTERVAL);
            if self.is_cancelled.load(Ordering::SeqCst)
                || interrupt.as_ref().is_some_and(InterruptGuard::take)
            {
                let message = "stopped waiting for another git env; nothing was changed";
                return Err(Error::new(Kind::Refused, message));
            }
        }
    }
}
