//! Runs the blocking work of several services at the same time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use crate::project::Progress;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Calls `work` on all items at the same time, and returns the results in order. Each item gets its
/// own thread, because `work` blocks: a pool would make one service wait for another.
pub fn map_in_parallel<T: Send, R: Send>(
    items: &mut [T],
    progress: &mut dyn Progress,
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    // Nothing is sent. The channel closes when the last thread ends.
    let (sender, receiver) = mpsc::channel::<()>();
    let work = &work;
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            let sender = sender.clone();
            threads.push(scope.spawn(move || {
                let _sender = sender;
                work(item)
            }));
        }
        drop(sender);
        while receiver.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            progress.still_waiting();
        }
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
            .collect()
    })
}
