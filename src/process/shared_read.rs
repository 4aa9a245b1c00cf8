//! Lets many threads share the result of one expensive system query.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Combines concurrent reads. All threads that arrive during one read share the next read, so 200
/// waiting services cause two reads instead of 200.
///
/// This is not a cache: a caller never gets a result that was read before its call.
pub struct SharedRead<T> {
    /// The result of the next read, which has not started yet.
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
        let result = Arc::clone(next().get_or_insert_default());
        // One caller reads, and the others wait here and are all woken together.
        Arc::clone(result.get_or_init(|| {
            let _reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
            // A caller that arrives after this point must wait for a later read.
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
    fn a_result_is_never_older_than_the_call() {
        let shared = SharedRead::new();
        let clock = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        let now = clock.fetch_add(1, Ordering::SeqCst) + 1;
                        assert!(*shared.get(|| clock.load(Ordering::SeqCst)) >= now);
                    }
                });
            }
        });
    }
}
