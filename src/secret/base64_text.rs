//! Finds base64 in a text, so that a secret can be looked for across its lines and inside it.
//!
//! Wrapped base64 often has something around each line: a log's prefix, a comment sign, or the
//! quotes of a string that is continued. Normalising cannot remove that, because it is ordinary
//! text.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::normalize::is_base64;

/// Shorter base64 is not decoded.
const SHORTEST_RUN: usize = 16;

/// A line with fewer base64 characters than this does not continue on the next line.
const SHORTEST_WRAPPED_LINE: usize = 32;

/// How far the scanner looks back for the start of a wrapped line.
const LONGEST_WRAPPED_LINE: usize = 256;

/// How much punctuation may follow the base64 on a wrapped line, as in `" +`.
const LONGEST_LINE_END: usize = 8;

/// The base64 characters of one or more lines, joined.
pub struct Base64Text {
    pub bytes: Vec<u8>,
    line_starts: Vec<LineStart>,
    /// If the last line has full length, the offset of the next line in the original text.
    pub continues_at: Option<usize>,
}

/// Where a line's base64 characters start in the joined bytes and in the original text.
#[derive(Clone, Copy)]
struct LineStart {
    in_bytes: usize,
    in_text: usize,
}

impl Base64Text {
    /// The base64 characters in `run`, without any following lines.
    pub fn single(text: &[u8], run: Range<usize>) -> Self {
        Self {
            line_starts: vec![LineStart { in_bytes: 0, in_text: run.start }],
            bytes: text[run].to_vec(),
            continues_at: None,
        }
    }

    /// Joins `first` with the lines that continue it. `None` if `first` is not a wrapped line.
    pub fn wrapped(text: &[u8], first: Range<usize>) -> Option<Self> {
        let continues_at = Some(next_line_after(text, &first)?);
        let mut joined = Self { continues_at, ..Self::single(text, first) };
        while let Some(run) = joined.continues_at.and_then(|start| last_run_of_line(text, start)) {
            joined.continues_at = next_line_after(text, &run);
            joined.line_starts.push(LineStart { in_bytes: joined.bytes.len(), in_text: run.start });
            let padding = text[run.end..].iter().take(2).take_while(|byte| **byte == b'=').count();
            joined.bytes.extend(&text[run.start..run.end + padding]);
        }
        Some(joined)
    }

    /// The part of the original text that `range`, which is not empty, stands for.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        let position = |at: usize| {
            let line = self.line_starts.partition_point(|start| start.in_bytes <= at) - 1;
            let LineStart { in_bytes, in_text } = self.line_starts[line];
            in_text + at - in_bytes
        };
        position(range.start)..position(range.end - 1) + 1
    }

    /// The offset in the original text where the base64 ends.
    pub fn source_end(&self) -> usize {
        self.source(&(0..self.bytes.len())).end
    }

    /// The decoded bytes, if they start like readable text. Names and random tokens do not.
    pub fn decoded(&self) -> Option<Vec<u8>> {
        if decodes_to_text(&self.bytes) { Some(decode(&self.bytes)) } else { None }
    }

    /// The part of the original text that encodes `range` of the decoded bytes.
    pub fn source_of_decoded(&self, range: &Range<usize>) -> Range<usize> {
        self.source(&(range.start * 4 / 3..(range.end * 4).div_ceil(3).min(self.bytes.len())))
    }
}

/// The runs of base64 characters in `text` that are long enough to be worth decoding.
pub fn long_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            // Checking the window from its end lets the search skip most ordinary text.
            let window = text.get(at..at + SHORTEST_RUN)?;
            if let Some(other) = window.iter().rposition(|byte| !is_base64(*byte)) {
                at += other + 1;
                continue;
            }
            let start = at;
            at += text[at..].iter().take_while(|byte| is_base64(**byte)).count();
            return Some(start..at);
        }
    })
}

/// Each block of wrapped lines in `text`.
pub fn wrapped_blocks(text: &[u8]) -> impl Iterator<Item = Base64Text> {
    let mut previous_block_end = 0;
    long_runs(text).filter_map(move |run| {
        if run.start < previous_block_end {
            return None;
        }
        let block = Base64Text::wrapped(text, run)?;
        previous_block_end = block.source_end();
        Some(block)
    })
}

/// The wrapped block whose first line of base64 ends at `end`. `None` if that line is not wrapped.
pub fn wrapped_block_before(text: &[u8], end: usize) -> Option<Base64Text> {
    let before = text[..end].iter().rev().take(LONGEST_WRAPPED_LINE);
    let length = before.take_while(|byte| is_base64(**byte)).count();
    Base64Text::wrapped(text, end - length..end)
}

/// Whether the start of `base64` decodes to readable ASCII.
pub fn decodes_to_text(base64: &[u8]) -> bool {
    let is_readable = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    base64.get(..SHORTEST_RUN).is_some_and(|start| decode(start).iter().all(is_readable))
}

/// Decodes the standard and the URL-safe alphabet, with or without padding.
pub fn decode(base64: &[u8]) -> Vec<u8> {
    let standard = |byte: &u8| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    };
    let base64 = &base64[..memchr::memchr(b'=', base64).unwrap_or(base64.len())];
    let mut groups: Vec<_> = base64.iter().map(standard).collect();
    groups.resize(base64.len().next_multiple_of(4), b'A');
    let mut bytes = BASE64_STANDARD_NO_PAD.decode(groups).unwrap_or_default();
    bytes.truncate(base64.len() * 3 / 4);
    bytes
}

/// The start of the next line, if `run` is a full line of base64 with only punctuation after it.
fn next_line_after(text: &[u8], run: &Range<usize>) -> Option<usize> {
    if run.len() < SHORTEST_WRAPPED_LINE {
        return None;
    }
    let rest = text[run.end..].iter().take(LONGEST_LINE_END);
    let mut punctuation = rest.take_while(|byte| !byte.is_ascii_alphanumeric() && **byte != b'=');
    Some(run.end + punctuation.position(|byte| *byte == b'\n')? + 1)
}

/// The last run of base64 characters that has a letter or a digit, in the line at `start`.
fn last_run_of_line(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
    let last = line.iter().rposition(u8::is_ascii_alphanumeric)?;
    let before = line[..last].iter().rev().take_while(|byte| is_base64(**byte)).count();
    let after = line[last..].iter().take_while(|byte| is_base64(**byte)).count();
    Some(start + last - before..start + last + after)
}
