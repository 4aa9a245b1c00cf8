//! Lets many threads share one expensive question to the system.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// The latest answer, with the time at which the question was asked.
///
/// This is not a cache: a caller never gets an answer from before its call. But all threads that
/// arrive during one read share the next, so 200 waiting services cost two reads and not 200.
pub struct SharedRead<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> SharedRead<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// The result of a call to `read` that began after this call did.
    pub fn get(&self, read: impl FnOnce() -> T) -> Arc<T> {
        let asked = Instant::now();
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((began, answer)) = &*latest
            && *began > asked
        {
            return Arc::clone(answer);
        }
        let began = Instant::now();
        let answer = Arc::new(read());
        *latest = Some((began, Arc::clone(&answer)));
        answer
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
