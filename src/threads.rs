//! Work on several threads, which all end before the call returns.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Beyond this, reading is the limit, and each thread only adds its buffers.
const MOST_THREADS: usize = 8;

/// Hears how many jobs have been taken, and how many there are.
pub type Counter<'a> = &'a mut dyn FnMut(usize, usize);

/// Runs `work` on each core. Each takes the next batch of `jobs` from the
/// iterator that it is given until none is left.
pub fn share<J: Sync, R: Send>(
    jobs: &[J],
    batch: usize,
    work: impl Fn(&mut dyn Iterator<Item = &[J]>) -> R + Sync,
) -> Vec<R> {
    share_counted(jobs, batch, &mut |_, _| {}, work)
}

/// The same, and this thread tells `counter` whenever it takes a batch.
pub fn share_counted<J: Sync, R: Send>(
    jobs: &[J],
    batch: usize,
    counter: Counter,
    work: impl Fn(&mut dyn Iterator<Item = &[J]>) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let run = |counter: Counter| {
        work(&mut std::iter::from_fn(|| {
            let start = next.fetch_add(batch, Ordering::Relaxed);
            let rest = jobs.get(start..).filter(|rest| !rest.is_empty())?;
            counter(start, jobs.len());
            Some(&rest[..rest.len().min(batch)])
        }))
    };
    let wanted = jobs.len().div_ceil(batch).min(MOST_THREADS);
    let threads = if wanted > 1 {
        thread::available_parallelism().map_or(1, usize::from).min(wanted)
    } else {
        1
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(|| run(&mut |_, _| {}))).collect();
        [run(counter)].into_iter().chain(others.into_iter().map(joined)).collect()
    })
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

/// `work` on each job, with the results in order. It waits for the disk, so it gets more threads than
/// there are cores. Each has a number, which `work` is told.
pub fn overlapped<J: Sync, R: Send>(jobs: &[J], work: impl Fn(usize, &J) -> R + Sync) -> Vec<R> {
    let mut parts: Vec<_> =
        jobs.chunks(jobs.len().div_ceil(MOST_THREADS).max(1)).enumerate().collect();
    let results = side_by_side(&mut parts, |(number, jobs)| {
        jobs.iter().map(|job| work(*number, job)).collect::<Vec<_>>()
    });
    results.into_iter().flatten().collect()
}
