//! Lets many threads share one expensive question to the system.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// This is not a cache: a caller never gets an answer from before its call. But all threads that
/// arrive during one read share the next, so 200 waiting services cost two reads and not 200.
pub struct SharedRead<T> {
    /// The answer that callers are waiting for, and whose read has not begun.
    next: Mutex<Option<Arc<OnceLock<Arc<T>>>>>,
    /// Held during a read.
    reading: Mutex<()>,
}

impl<T> SharedRead<T> {
    pub const fn new() -> Self {
        Self { next: Mutex::new(None), reading: Mutex::new(()) }
    }

    /// The result of a call to `read` that began after this call did.
    pub fn get(&self, read: impl FnOnce() -> T) -> Arc<T> {
        let next = || self.next.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(next().get_or_insert_default());
        // One caller reads, and the others wait here and are all woken together.
        Arc::clone(answer.get_or_init(|| {
            let _reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
            // Whoever comes from now on needs a later read.
            *next() = None;
            Arc::new(read())
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::SharedRead;

    #[test]
    fn an_answer_is_never_older_than_the_call() {
        let (shared, clock) = (SharedRead::new(), AtomicUsize::new(0));
        crate::threads::side_by_side(&mut [(); 8], |()| {
            for _ in 0..200 {
                let now = clock.fetch_add(1, Ordering::SeqCst) + 1;
                assert!(*shared.get(|| clock.load(Ordering::SeqCst)) >= now);
            }
        });
    }
}
