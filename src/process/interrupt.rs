//! Turns Ctrl-C into a flag, so that a change in progress is rolled back instead of left half done.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// The terminal sends Ctrl-C to both git and git env, and git forwards it. So one Ctrl-C can arrive
/// twice, and a second signal within this time is ignored.
pub(super) const DUPLICATE_SIGNAL_WINDOW: Duration = Duration::from_secs(1);

struct Flags {
    received: Arc<AtomicBool>,
    /// Signal handlers cannot be removed. While this is set, they perform the signal's default
    /// action.
    uses_default_action: Arc<AtomicBool>,
    /// When `take` last returned true.
    last_taken: Mutex<Option<Instant>>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags {
        received: Arc::default(),
        uses_default_action: Arc::new(AtomicBool::new(true)),
        last_taken: Mutex::default(),
    };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // If this fails, a signal ends the program, and the journal allows recovery.
        _ = flag::register_conditional_default(signal, Arc::clone(&flags.uses_default_action));
        _ = flag::register(signal, Arc::clone(&flags.received));
    }
    flags
});

/// While this guard exists, SIGINT, SIGTERM and SIGHUP set a flag instead of ending the program.
/// Guards can be nested.
pub struct InterruptGuard {
    is_outermost: bool,
}

impl InterruptGuard {
    pub fn catch() -> Self {
        let is_outermost = FLAGS.uses_default_action.swap(false, Ordering::SeqCst);
        if is_outermost {
            FLAGS.received.store(false, Ordering::SeqCst);
        }
        Self { is_outermost }
    }

    /// Forgets a signal that came earlier.
    pub fn clear(&self) {
        self.set(false);
    }

    pub(super) fn set(&self, is_interrupted: bool) {
        FLAGS.received.store(is_interrupted, Ordering::SeqCst);
    }

    /// Whether a signal came since the last call.
    pub fn take(&self) -> bool {
        let Ok(mut last_taken) = FLAGS.last_taken.lock() else { return false };
        let is_new = FLAGS.received.swap(false, Ordering::SeqCst)
            && last_taken.is_none_or(|last_taken| last_taken.elapsed() > DUPLICATE_SIGNAL_WINDOW);
        if is_new {
            *last_taken = Some(Instant::now());
        }
        is_new
    }
}

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        FLAGS.uses_default_action.store(self.is_outermost, Ordering::SeqCst);
    }
}
