//! Runs several durable writes at the same time, so that their waits for the disk overlap.

use std::{panic, thread};

/// These threads wait and do not compute, so their number does not depend on the number of cores.
const MAX_WRITERS: usize = 8;

/// Calls `write` for each item, and returns the results in the order of the items.
///
/// `write` also receives the number of its thread, which can be part of a temporary file's name.
/// A single item is written on the calling thread.
pub fn write_concurrently<T: Sync, R: Send>(
    items: &[T],
    write: impl Fn(usize, &T) -> R + Sync,
) -> Vec<R> {
    let write_chunk = &|writer: usize, chunk: &[T]| -> Vec<R> {
        chunk.iter().map(|item| write(writer, item)).collect()
    };
    if items.len() <= 1 {
        return write_chunk(0, items);
    }
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for (writer, chunk) in items.chunks(items.len().div_ceil(MAX_WRITERS)).enumerate() {
            threads.push(scope.spawn(move || write_chunk(writer, chunk)));
        }
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    })
}
