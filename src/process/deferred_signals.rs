//! Delays SIGINT, SIGTERM and SIGHUP until the programs that git env has started are stopped.
//!
//! Unlike `InterruptGuard`, this leaves no handler behind. So a command that git env runs
//! afterwards still ignores a signal that `nohup` or the shell has told it to ignore.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

/// The number of the signal that has arrived, or 0.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
static STATE: Mutex<State> = Mutex::new(State { guards: 0, earlier_actions: Vec::new() });

struct State {
    guards: usize,
    earlier_actions: Vec<(Signal, SigAction)>,
}

/// While any thread holds this guard, a signal is only noted. When the last guard is dropped, the
/// signal has the effect that it would have had.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn begin() -> Self {
        let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        state.guards += 1;
        if state.guards == 1 {
            RECEIVED.store(0, Ordering::SeqCst);
            let handler = SigHandler::Handler(note_signal);
            let action = SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty());
            for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
                let Some(earlier) = set_action(signal, &action) else { continue };
                if matches!(earlier.handler(), SigHandler::SigIgn) {
                    set_action(signal, &earlier);
                } else {
                    state.earlier_actions.push((signal, earlier));
                }
            }
        }
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        RECEIVED.load(Ordering::SeqCst) != 0
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        state.guards -= 1;
        if state.guards > 0 {
            return;
        }
        for (signal, earlier) in state.earlier_actions.drain(..) {
            // A handler that another thread has installed in the meantime must stay.
            if let Some(replaced) = set_action(signal, &earlier)
                && matches!(replaced.handler(), SigHandler::SigAction(_))
            {
                set_action(signal, &replaced);
            }
        }
        if let Ok(signal) = Signal::try_from(RECEIVED.swap(0, Ordering::SeqCst)) {
            _ = raise(signal);
        }
    }
}

extern "C" fn note_signal(number: c_int) {
    RECEIVED.store(number, Ordering::SeqCst);
}

/// Returns the action that was replaced.
#[expect(unsafe_code, reason = "signal-hook cannot remove a handler")]
fn set_action(signal: Signal, action: &SigAction) -> Option<SigAction> {
    // SAFETY: the action is one that was installed before, or `note_signal`, which only stores to
    // an atomic.
    unsafe { sigaction(signal, action) }.ok()
}
