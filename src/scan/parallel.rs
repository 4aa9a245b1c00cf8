//! Spreads a scan over the cores, while the calling thread reports progress.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// With more threads, reading is the limit, and each thread only adds its buffers. A scan has its
/// own thread pool because of this limit.
const MAX_THREADS: usize = 8;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Progress callback: (jobs started, total jobs).
pub type OnProgress<'a> = &'a mut dyn FnMut(usize, usize);

/// Calls `scan` for each batch of `jobs`, and stops at the first error. The results have no order.
///
/// Each thread has its own `ThreadState`, such as a buffer, and passes it to `scan` with every
/// batch. A single batch is scanned on the calling thread.
pub fn scan_in_batches<'a, Job: Sync, ThreadState: Default, Output: Send, Failure: Send>(
    jobs: &'a [Job],
    batch_size: usize,
    on_progress: OnProgress,
    scan: impl Fn(&mut ThreadState, &'a [Job]) -> Result<Output, Failure> + Sync,
) -> Result<Vec<Output>, Failure> {
    let batches = jobs.chunks(batch_size);
    let Some(pool) = thread_pool(batches.len()) else {
        let mut state = ThreadState::default();
        let mut outputs = Vec::new();
        for (number, batch) in batches.enumerate() {
            on_progress(number * batch_size, jobs.len());
            outputs.push(scan(&mut state, batch)?);
        }
        return Ok(outputs);
    };

    let started = AtomicUsize::new(0);
    let count_and_scan = |state: &mut ThreadState, batch: &'a [Job]| {
        started.fetch_add(batch.len(), Ordering::Relaxed);
        scan(state, batch)
    };
    let mut result = Ok(Vec::new());
    // Nothing is sent. The channel closes when the scan ends or panics.
    let (running, finished) = mpsc::channel::<()>();
    pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            let _running = running;
            // `par_bridge` hands out the batches in order, and creates few states.
            result = batches.par_bridge().map_init(ThreadState::default, count_and_scan).collect();
        });
        on_progress(0, jobs.len());
        while finished.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            on_progress(started.load(Ordering::Relaxed), jobs.len());
        }
    });
    result
}

/// `None` if one thread is enough, or if the system cannot start more threads.
fn thread_pool(batch_count: usize) -> Option<ThreadPool> {
    if batch_count <= 1 {
        return None;
    }
    ThreadPoolBuilder::new().num_threads(thread_count().min(batch_count)).build().ok()
}

/// The number of threads for a large scan.
pub fn thread_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// Waits for a thread's result. A panic is passed on, because a broken scan must not succeed.
pub fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}
