//! Finds the base64 in a file that encodes text, fast enough to run over every scanned byte.
//!
//! One sample in each 16 bytes is tested, in two steps. The first step has no branches, and rules
//! out source code. The second rules out images and hashes: ASCII has no high bits, so only some
//! characters can stand at each of the four places in a group.

use std::ops::Range;

use super::base64_text::decode;
use super::normalize::is_base64;

const BLOCK_SIZE: usize = 16;
/// How many bytes at the start of each block are tested.
const SAMPLE_SIZE: usize = 12;
/// Any run of this length contains a whole sample. It encodes 20 bytes, the shortest known token.
const SHORTEST_RUN: usize = BLOCK_SIZE + SAMPLE_SIZE - 1;
/// Encoders wrap their lines at 60, 64 or 76 columns.
const WRAPPED_LINE_LENGTHS: Range<usize> = 60..129;

/// Base64 that encodes text, on one line or several.
pub struct EncodedText {
    pub decoded: Vec<u8>,
    /// For each line, the number of base64 characters before it and its position in the file.
    lines: Vec<(usize, Range<usize>)>,
}

impl EncodedText {
    /// The part of the file that encodes `range` of the decoded text. It is extended to the start
    /// of the line's base64 if that is near, because a finding shows the text before the secret.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        const NEAR: usize = 256;
        let locate = |at: usize| {
            let index = self.lines.partition_point(|(before, _)| *before <= at) - 1;
            let (before, line) = &self.lines[index];
            (line, at - before)
        };
        let (first, start) = locate(range.start * 4 / 3);
        let (last, end) = locate((range.end * 4).div_ceil(3) - 1);
        first.start + if start < NEAR { 0 } else { start }..last.end.min(last.start + end + 1)
    }
}

/// Calls `found` for each stretch of base64 in `text` that encodes ASCII text.
pub fn for_each_encoded_text(text: &[u8], mut found: impl FnMut(&EncodedText)) {
    let mut read_until = 0;
    let mut examine = |at: usize| {
        if at >= read_until
            && let Some(run) = run_around(text, at, read_until)
            && (run.len() >= SHORTEST_RUN || next_line(text, run.end, run.len()).is_some())
        {
            let lines = wrapped_lines(text, run);
            read_until = lines.last().map_or(at, |(_, line)| line.end);
            let joined: Vec<_> = lines.iter().map(|(_, line)| &text[line.clone()]).collect();
            found(&EncodedText { decoded: decode(&joined.concat()), lines });
        }
    };
    let (blocks, rest) = text.as_chunks::<BLOCK_SIZE>();
    for (index, block) in blocks.iter().enumerate() {
        if may_be_base64(block) {
            examine(index * BLOCK_SIZE);
        }
    }
    if rest.len() >= SAMPLE_SIZE {
        examine(text.len() - rest.len());
    }
}

/// Whether the sample has no spaces and little punctuation, and every fourth character can start a
/// group. This works on eight bytes at once, because it runs for every block of every file.
#[inline(always)]
fn may_be_base64(block: &[u8; BLOCK_SIZE]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    const HIGH_BITS: u64 = ONES * 0x80;
    let word =
        |at: usize| u64::from_le_bytes(block[at..].first_chunk().copied().unwrap_or_default());
    // The high bit of each byte says whether that byte is at least `limit`.
    let at_least = |word: u64, limit: u8| word.wrapping_add(ONES * u64::from(0x80 - limit));
    let (first, second) = (word(0), word(SAMPLE_SIZE - 8));
    let in_range = at_least(first, b'+') & at_least(second, b'+') & !(first | second);
    // In the base64 of text, each group starts with a character between `C` and `f`.
    let starts_group = |word: u64| at_least(word, b'C') & !at_least(word, b'g');
    let in_both = starts_group(first) & starts_group(second) & HIGH_BITS;
    (in_range & HIGH_BITS == HIGH_BITS) & (in_both & in_both >> 32 != 0)
}

/// For each byte, one bit for each place in a group of four where the base64 of text can have it.
static PLACES: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut places = [0; 256];
    let mut value = 0;
    while value < 64 {
        // The first character holds the top six bits of a tab, a line break or a printable byte.
        // The next two each hold the high bit of another byte.
        places[alphabet[value] as usize] = matches!(value, 2 | 3 | 8..32) as u8
            | ((value & 8 == 0) as u8) << 1
            | ((value & 2 == 0) as u8) << 2
            | 1 << 3;
        value += 1;
    }
    places[b'-' as usize] = places[b'+' as usize];
    places[b'_' as usize] = places[b'/' as usize];
    places
};

fn fits(byte: u8, place: usize) -> bool {
    PLACES[usize::from(byte)] >> (place % 4) & 1 == 1
}

/// One bit for each place in a group at which `sample` can start, if it is the base64 of text.
fn first_places(sample: &[u8]) -> u8 {
    let mut first_places = 0b1111;
    for (index, byte) in sample.iter().enumerate() {
        let places = PLACES[usize::from(*byte)];
        first_places &= (places | places << 4) >> (index % 4);
    }
    first_places
}

/// How many characters at the start of `text` fit, if the first one is at `place` in its group.
fn fitting_length(text: &[u8], place: usize) -> usize {
    text.iter().zip(place..).take_while(|(byte, place)| fits(**byte, *place)).count()
}

/// The longest stretch of whole groups that contains the sample at `at` and starts at or after
/// `limit`. A short sample can fit at several alignments, but only the right one goes on fitting.
fn run_around(text: &[u8], at: usize, limit: usize) -> Option<Range<usize>> {
    let first_places = first_places(&text[at..at + SAMPLE_SIZE]);
    let run = |place: usize| {
        let group = at + (4 - place) % 4;
        let earlier_groups = text[limit..group].rchunks_exact(4);
        let count = earlier_groups.take_while(|group| fitting_length(group, 0) == 4).count();
        group - 4 * count..at + fitting_length(&text[at..], place)
    };
    (0..4).filter(|place| first_places >> place & 1 == 1).map(run).max_by_key(Range::len)
}

/// `first`, and the lines that continue it.
fn wrapped_lines(text: &[u8], first: Range<usize>) -> Vec<(usize, Range<usize>)> {
    let mut lines = Vec::new();
    let (mut before, mut next) = (0, Some(first));
    while let Some(line) = next {
        let length = before + line.len();
        next = next_line(text, line.end, length);
        lines.push((before, line));
        before = length;
    }
    lines
}

/// The base64 on the next line, if a full line ends at `end`. It must start at `place` in a group.
fn next_line(text: &[u8], end: usize, place: usize) -> Option<Range<usize>> {
    let width = text[..end].iter().rev().take(WRAPPED_LINE_LENGTHS.end);
    if !WRAPPED_LINE_LENGTHS.contains(&width.take_while(|byte| is_base64(**byte)).count()) {
        return None;
    }
    // The line break may be escaped, and the lines may be indented, comments or joined strings.
    let mut start = end;
    let mut has_line_break = false;
    loop {
        let (length, is_line_break) = match text[start..] {
            [b'\\', b'n' | b'r', ..] => (2, true),
            [b'\n', ..] => (1, true),
            [b' ' | b'\t' | b'\r' | b'"' | b'\'' | b',' | b'.' | b'#' | b'\\', ..]
            | [b'+', b' ' | b'\r' | b'\n', ..] => (1, false),
            _ => break,
        };
        start += length;
        has_line_break |= is_line_break;
    }
    let line = start..start + fitting_length(&text[start..], place);
    // A value may have the length of a full line by chance. The name of the next setting must not
    // be decoded as its end.
    let is_word = match text[line.end..] {
        [b'=', next, ..] => is_base64(next) || b"\"'$".contains(&next) && line.len() % 4 < 2,
        [b':', ..] | [b'"' | b'\'', b':', ..] => true,
        [b' ', next, ..] => next == b'=' || next.is_ascii_alphanumeric(),
        [next, ..] => is_base64(next) && line.len() < SAMPLE_SIZE,
        [] => false,
    };
    (has_line_break && !line.is_empty() && !is_word).then_some(line)
}
