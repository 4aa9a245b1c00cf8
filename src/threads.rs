//! Work on several threads, which all end before the call returns.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Beyond this, reading is the limit, and each thread only adds its buffers.
const MOST_THREADS: usize = 8;

/// Runs `work` on each core. Each takes the next batch of `jobs` from the
/// iterator that it is given until none is left.
pub fn share<J: Sync, R: Send>(
    jobs: &[J],
    batch: usize,
    work: impl Fn(&mut dyn Iterator<Item = &[J]>) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let start = next.fetch_add(batch, Ordering::Relaxed);
        (start < jobs.len()).then(|| &jobs[start..jobs.len().min(start + batch)])
    };
    let run = || work(&mut std::iter::from_fn(take));
    let wanted = jobs.len().div_ceil(batch).min(MOST_THREADS);
    let threads = if wanted > 1 {
        thread::available_parallelism().map_or(1, usize::from).min(wanted)
    } else {
        1
    };
    side_by_side(&mut vec![(); threads], |()| run())
}

/// A thread's result. If it panicked, so does this one: a scan that broke must not pass.
pub fn joined<R>(thread: thread::ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// `work` on each item, on a thread of its own if there are several.
pub fn side_by_side<T: Send, R: Send>(
    items: &mut [T],
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let Some((first, rest)) = items.split_first_mut() else { return Vec::new() };
    thread::scope(|scope| {
        let others: Vec<_> = rest.iter_mut().map(|item| scope.spawn(|| work(item))).collect();
        [work(first)].into_iter().chain(others.into_iter().map(joined)).collect()
    })
}
