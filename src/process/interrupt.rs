//! Turns Ctrl-C into a flag, so that a change in progress is rolled back instead of cut off.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

/// Git passes a signal on that the terminal has sent to both, so one Ctrl-C can arrive twice.
const ECHO: Duration = Duration::from_secs(1);

struct Flags {
    raised: Arc<AtomicBool>,
    /// Handlers cannot be taken out again, so while this is set they act as the default would.
    passing: Arc<AtomicBool>,
    last_taken: Mutex<Option<Instant>>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags {
        raised: Arc::default(),
        passing: Arc::new(AtomicBool::new(true)),
        last_taken: Mutex::default(),
    };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without the handlers a signal ends the program, and the journal covers that.
        _ = flag::register_conditional_default(signal, Arc::clone(&flags.passing));
        _ = flag::register(signal, Arc::clone(&flags.raised));
    }
    flags
});

/// While this lives, INT, TERM and HUP are only noted.
pub struct Interrupt {
    is_outermost: bool,
}

impl Interrupt {
    pub fn catch() -> Self {
        let is_outermost = FLAGS.passing.swap(false, Ordering::SeqCst);
        FLAGS.raised.fetch_and(!is_outermost, Ordering::SeqCst);
        Self { is_outermost }
    }

    /// Whether a signal came since the last call.
    pub fn take(&self) -> bool {
        let Ok(mut last) = FLAGS.last_taken.lock() else { return false };
        let is_new = FLAGS.raised.swap(false, Ordering::SeqCst)
            && last.is_none_or(|last| last.elapsed() > ECHO);
        *last = is_new.then(Instant::now).or(*last);
        is_new
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        FLAGS.passing.store(self.is_outermost, Ordering::SeqCst);
    }
}

/// For a program that has the terminal to give back: while this lives, a signal only asks it to end.
pub struct Ending {
    signal: Arc<AtomicUsize>,
    _interrupt: Interrupt,
}

impl Ending {
    pub fn catch() -> Self {
        let signal = Arc::<AtomicUsize>::default();
        for number in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            _ = flag::register_usize(number, Arc::clone(&signal), number as usize);
        }
        Self { signal, _interrupt: Interrupt::catch() }
    }

    /// The number of the signal that came, if one did.
    pub fn signal(&self) -> Option<u8> {
        u8::try_from(self.signal.load(Ordering::SeqCst)).ok().filter(|number| *number > 0)
    }

    /// Fails a wait for a service as Ctrl-C would, where the terminal sends that as a key, or forgets
    /// that this was asked for.
    pub fn interrupt(&self, is_asked: bool) {
        FLAGS.raised.store(is_asked, Ordering::SeqCst);
    }
}
