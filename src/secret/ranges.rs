//! Operations on byte ranges of a text.

use std::ops::Range;

/// Each longest sequence of bytes for which `is_in_run` is true.
pub fn runs(text: &str, is_in_run: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next + bytes[next..].iter().position(|b| is_in_run(*b))?;
        next = start + bytes[start..].iter().take_while(|b| is_in_run(**b)).count();
        Some(start..next)
    })
}

/// Widens each range so that it does not cut a UTF-8 character.
pub fn on_char_boundaries(
    text: &str,
    ranges: impl IntoIterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    ranges
        .into_iter()
        .map(|range| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end))
}

/// Adds `offset` to both ends of each range.
pub fn shift_ranges(
    ranges: Vec<Range<usize>>,
    offset: usize,
) -> impl Iterator<Item = Range<usize>> {
    ranges.into_iter().map(move |range| range.start + offset..range.end + offset)
}

/// Sorts the ranges, drops empty ranges, and joins ranges that overlap or touch.
pub fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
