//! Finds long runs of bytes that two versions of a file have in common.
//!
//! This is not a diff. It may miss shared text, which only means that more is scanned, but it is
//! many times faster than a scan, and a diff is not.

use std::ops::Range;

use memchr::memmem;

/// After a difference, a piece of the new text with this length is sought in the old text.
const PROBE_LENGTH: usize = 96;

/// A search for this many bytes of a probe uses the processor's vector instructions.
const NEEDLE_LENGTH: usize = 32;

/// The distance from a difference to the first probe.
const FIRST_DISTANCE: usize = 256;

/// A probe is sought only this far beyond twice its distance, so that the cost stays linear.
const SEARCH_MARGIN: usize = 4096;

/// A part of the new text that the old text has too.
pub struct Shared {
    pub in_new: Range<usize>,
    pub start_in_old: usize,
}

/// Parts of `new` that are also in `old`. They are in the order of `new`, and do not overlap there.
pub fn shared_ranges(old: &[u8], new: &[u8]) -> Vec<Shared> {
    let prefix = common_prefix(old, new);
    let suffix = common_suffix(&old[prefix..], &new[prefix..]);
    let mut shared = vec![Shared { in_new: 0..prefix, start_in_old: 0 }];
    let (old_middle, new_middle) = (&old[prefix..old.len() - suffix], &new[..new.len() - suffix]);

    // The ends of the last shared part, in `new_middle` and in `old_middle`.
    let (mut new_end, mut old_end) = (prefix, 0);
    // The distance from `new_end` to the next probe. It grows, to get past a long change quickly.
    let mut distance = FIRST_DISTANCE;
    while let Some(probe) = new_middle.get(new_end + distance..new_end + distance + PROBE_LENGTH) {
        let limit = old_middle.len().min(old_end + 2 * distance + SEARCH_MARGIN);
        let starts = memmem::find_iter(&old_middle[old_end..limit], &probe[..NEEDLE_LENGTH]);
        let found = starts.map(|at| old_end + at).find(|at| old_middle[*at..].starts_with(probe));
        let Some(in_old) = found else {
            distance *= 3;
            continue;
        };
        let in_new = new_end + distance;
        let before = common_suffix(&old_middle[..in_old], &new_middle[new_end..in_new]);
        let after = common_prefix(&old_middle[in_old..], &new_middle[in_new..]);
        (new_end, old_end, distance) = (in_new + after, in_old + after, FIRST_DISTANCE);
        let start_in_old = prefix + in_old - before;
        shared.push(Shared { in_new: in_new - before..new_end, start_in_old });
    }
    shared.push(Shared { in_new: new_middle.len()..new.len(), start_in_old: old.len() - suffix });
    shared
}

/// Comparing large blocks first is much faster than comparing each byte.
const BLOCK_SIZES: [usize; 3] = [512, 32, 1];

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    BLOCK_SIZES.into_iter().fold(0, |length, size| {
        let blocks = a[length..].chunks_exact(size).zip(b[length..].chunks_exact(size));
        length + size * blocks.take_while(|(a, b)| a == b).count()
    })
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    BLOCK_SIZES.into_iter().fold(0, |length, size| {
        let (a, b) = (&a[..a.len() - length], &b[..b.len() - length]);
        let blocks = a.rchunks_exact(size).zip(b.rchunks_exact(size));
        length + size * blocks.take_while(|(a, b)| a == b).count()
    })
}
