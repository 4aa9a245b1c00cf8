//! Turns Ctrl-C into a flag, so that a change in progress is rolled back instead of left half done.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::Signals;

use crate::error::{Error, Kind, Result};

/// The terminal sends Ctrl-C to both git and git env, and git forwards it. So one Ctrl-C can arrive
/// twice, and a second signal within this time is ignored.
const DUPLICATE_SIGNAL_WINDOW: Duration = Duration::from_secs(1);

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
        FLAGS.received.store(false, Ordering::SeqCst);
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

/// While this guard exists, a signal is recorded as a request to exit. The terminal UI uses this to
/// restore the terminal before it exits.
pub struct ShutdownSignals {
    signal: Arc<AtomicUsize>,
    /// Until this time, Ctrl-C and Ctrl-\ were meant for another program.
    ignores_keys_until: Cell<Instant>,
    _interrupt: InterruptGuard,
}

impl ShutdownSignals {
    pub fn catch() -> Self {
        let signal = Arc::<AtomicUsize>::default();
        for number in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            _ = flag::register_usize(number, Arc::clone(&signal), number as usize);
        }
        Self {
            signal,
            ignores_keys_until: Cell::new(Instant::now()),
            _interrupt: InterruptGuard::catch(),
        }
    }

    /// The number of the signal that was received, if any.
    pub fn signal(&self) -> Option<u8> {
        if Instant::now() < self.ignores_keys_until.get() {
            self.forget_signals_of_keys();
        }
        u8::try_from(self.signal.load(Ordering::SeqCst)).ok().filter(|number| *number > 0)
    }

    /// Call this after another program had the terminal. A Ctrl-C that the user typed there is not
    /// a request to exit, and neither is the copy that git may still forward.
    pub fn ignore_recent_keys(&self) {
        self.forget_signals_of_keys();
        self.ignores_keys_until.set(Instant::now() + DUPLICATE_SIGNAL_WINDOW);
    }

    fn forget_signals_of_keys(&self) {
        for number in [SIGINT, SIGQUIT] {
            _ = self.signal.compare_exchange(
                number as usize,
                0,
                Ordering::SeqCst,
                Ordering::SeqCst,
            );
        }
    }

    /// Sets or clears the flag that Ctrl-C sets, which cancels a wait for a service. In raw mode,
    /// the terminal sends Ctrl-C as a key and not as a signal.
    pub fn set_interrupted(&self, is_requested: bool) {
        FLAGS.received.store(is_requested, Ordering::SeqCst);
    }
}
