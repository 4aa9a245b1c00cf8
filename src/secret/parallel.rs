//! Processes the entries of a very large file on two threads.

use crate::format::Entry;

/// A file with fewer entries is processed on the calling thread, so no thread pool starts.
const MIN_ENTRIES_FOR_THREADS: usize = 2000;

/// Calls `work` once with all entries, or in parallel with each half if there are very many.
/// The results are in the order of the entries.
pub fn map_entry_chunks<T: Send>(entries: &[Entry], work: impl Fn(&[Entry]) -> T + Sync) -> Vec<T> {
    if entries.len() < MIN_ENTRIES_FOR_THREADS {
        return vec![work(entries)];
    }
    let (first, second) = entries.split_at(entries.len() / 2);
    let (first_result, second_result) = rayon::join(|| work(first), || work(second));
    vec![first_result, second_result]
}
