//! Shares a list of jobs among the cores.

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
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(run)).collect();
        let own = run();
        let others = others.into_iter().map(joined);
        [own].into_iter().chain(others).collect()
    })
}

/// A thread's result. If it panicked, so does this one: a scan that broke must not pass.
pub fn joined<R>(thread: thread::ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
