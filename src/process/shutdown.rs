//! Remembers which signal has asked the program to exit.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

use super::interrupt::{DUPLICATE_SIGNAL_WINDOW, InterruptGuard};

/// While this guard exists, a signal is recorded as a request to exit. The program can then clean
/// up first: the terminal UI restores the terminal, and a bisect restores files and services.
pub struct ShutdownSignals {
    signal: Arc<AtomicUsize>,
    /// Until this time, Ctrl-C and Ctrl-\ were meant for another program.
    ignores_keys_until: Cell<Instant>,
    interrupt: InterruptGuard,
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
            interrupt: InterruptGuard::catch(),
        }
    }

    /// The number of the signal that was received, if any.
    pub fn signal(&self) -> Option<u8> {
        if Instant::now() < self.ignores_keys_until.get() {
            self.clear_keyboard_signals();
        }
        u8::try_from(self.signal.load(Ordering::SeqCst)).ok().filter(|number| *number > 0)
    }

    /// Call this after another program had the terminal. A Ctrl-C that the user typed there is not
    /// a request to exit, and neither is the copy that git may still forward.
    pub fn ignore_recent_keys(&self) {
        self.clear_keyboard_signals();
        self.ignores_keys_until.set(Instant::now() + DUPLICATE_SIGNAL_WINDOW);
    }

    fn clear_keyboard_signals(&self) {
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
        self.interrupt.set(is_requested);
    }
}
