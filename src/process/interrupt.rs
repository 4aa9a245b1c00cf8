//! Turns Ctrl-C into a flag, so that a change in progress is rolled back instead of cut off.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

struct Flags {
    raised: Arc<AtomicBool>,
    /// Handlers cannot be taken out again, so while this is set they act as the default would.
    passing: Arc<AtomicBool>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { raised: Arc::default(), passing: Arc::new(AtomicBool::new(true)) };
    for signal in [SIGINT, SIGTERM] {
        // Without the handlers a signal ends the program, and the journal covers that.
        _ = flag::register_conditional_default(signal, Arc::clone(&flags.passing));
        _ = flag::register(signal, Arc::clone(&flags.raised));
        _ = flag::register(signal, Arc::clone(&flags.passing));
    }
    flags
});

/// While this lives, the first INT or TERM is only noted. A second one ends the program.
pub struct Interrupt(());

impl Interrupt {
    pub fn catch() -> Self {
        FLAGS.raised.store(false, Ordering::SeqCst);
        FLAGS.passing.store(false, Ordering::SeqCst);
        Self(())
    }

    /// From here on a closed terminal is noted as well, and never ends the program.
    pub fn catch_hangup_too() -> Self {
        _ = flag::register(SIGHUP, Arc::clone(&FLAGS.raised));
        Self::catch()
    }

    /// Whether a signal came since the last call.
    pub fn take(&self) -> bool {
        FLAGS.raised.swap(false, Ordering::SeqCst)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        FLAGS.passing.store(true, Ordering::SeqCst);
    }
}
