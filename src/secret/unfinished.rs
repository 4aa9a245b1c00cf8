//! Tells whether a text ends in the middle of a secret, so that output can wait for the rest.
//!
//! For a present secret the answer is exact. Of a past secret only a hash of its start and its length
//! are known, so the answer errs towards waiting, but only for the last word or the last line.

use std::collections::{BTreeMap, HashSet};

use super::base64_text::wrapped_blocks;
use super::finder::View;
use super::keywords::bucket;
use super::known::Secrets;
use super::normalize::{FULL_LINE, MOST_GROWTH, Normalized, is_base64, is_separator};
use super::past::PastSecrets;
use super::record::{Flags, Record};
use crate::value::Content;

/// The number of bytes that make up a bucket. Fewer are weak evidence of a secret.
pub const BUCKET_BYTES: usize = 4;

/// The lengths of the longest secrets in a bucket that are known only by their hashes.
#[derive(Clone, Copy, Default)]
struct Hashed {
    any: usize,
    with_separators: usize,
    with_context: usize,
}

/// Sorted texts.
#[derive(Default)]
struct Prefixes(Vec<Content>);

impl Prefixes {
    fn any_starts_with(&self, start: &[u8]) -> bool {
        let next = self.0.get(self.0.partition_point(|text| text.expose() < start));
        next.is_some_and(|text| text.expose().starts_with(start))
    }
}

/// How the secrets start.
#[derive(Default)]
pub struct SecretStarts {
    verbatim: Prefixes,
    normalized: Prefixes,
    /// The normalised secrets that had separators.
    phrases: Prefixes,
    hashed: BTreeMap<u16, Hashed>,
    has_past: bool,
    longest: usize,
}

impl SecretStarts {
    /// `index` holds the past secrets and the `present` ones.
    pub fn new(index: &PastSecrets, present: &Secrets) -> Self {
        let (mut starts, mut exact) = (Self::default(), HashSet::new());
        for secret in present.iter().filter(|secret| !secret.flags.has(Flags::CONTEXT)) {
            // A binary key can start with a line break, for which no output should wait.
            if secret.as_text().is_none() {
                continue;
            }
            exact.extend(index.records_for(secret).iter().map(Record::text_id));
            let normalized = Normalized::new(secret.text.expose());
            let text = Content::new(normalized.bytes);
            if normalized.had_separators {
                starts.phrases.0.push(text.clone());
            }
            starts.normalized.0.push(text);
            starts.verbatim.0.push(secret.text.clone());
        }
        for prefixes in [&mut starts.verbatim, &mut starts.normalized, &mut starts.phrases] {
            prefixes.0.sort();
        }
        for record in index.records().iter().filter(|it| !it.flags.has(Flags::START_ONLY)) {
            let length = record.length as usize;
            starts.longest = starts.longest.max(length);
            if exact.contains(&record.text_id()) {
                continue;
            }
            // Records are sorted by length, so the last one of a bucket is the longest.
            let hashed = starts.hashed.entry(record.bucket).or_default();
            if record.flags.has(Flags::CONTEXT) {
                hashed.with_context = length;
                continue;
            }
            (hashed.any, starts.has_past) = (length, true);
            if record.flags.has(Flags::SEPARATORS) {
                hashed.with_separators = length;
            }
        }
        starts
    }

    /// The earliest position from which the rest of `text` could be a secret or the start of one,
    /// and has at least `shortest` characters.
    pub fn unfinished(&self, text: &[u8], shortest: usize) -> Option<usize> {
        let offset = text.len().saturating_sub(self.longest * MOST_GROWTH + FULL_LINE);
        let text = &text[offset..];
        let starts = [
            self.verbatim_start(text, shortest),
            self.normalized_start(text, shortest),
            self.wrapped_start(text),
        ];
        starts.into_iter().flatten().min().map(|start| offset + start)
    }

    fn verbatim_start(&self, text: &[u8], shortest: usize) -> Option<usize> {
        let last_word = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
        let mut starts =
            text.len().saturating_sub(self.longest)..(text.len() + 1).saturating_sub(shortest);
        starts.find(|start| {
            let rest = &text[*start..];
            let fits_hashed = || self.hashed_for(rest).is_some_and(|it| rest.len() <= it.any);
            self.verbatim.any_starts_with(rest) && !rest.trim_ascii().is_empty()
                || *start >= last_word && fits_hashed()
        })
    }

    /// Looks at wrapped base64 in the last complete lines, whose next line may have a prefix.
    fn wrapped_start(&self, text: &[u8]) -> Option<usize> {
        let complete_lines = &text[..=memchr::memrchr(b'\n', text)?];
        let block = wrapped_blocks(complete_lines).last()?;
        if block.continues_at != Some(complete_lines.len()) {
            return None;
        }
        // A hash of a start also fits other text, for which a prompt must not wait.
        let may_be_prompt = complete_lines.len() < text.len();
        let end = block.bytes.len();
        let start = (end.saturating_sub(self.longest)..=end - BUCKET_BYTES).find(|start| {
            let rest = &block.bytes[*start..];
            self.is_present_start(rest, false)
                || !may_be_prompt && self.is_hashed_start(rest, false)
        })?;
        Some(block.source(&(start..end)).start)
    }

    fn normalized_start(&self, text: &[u8], shortest: usize) -> Option<usize> {
        // A secret goes on in the next line only where base64 is wrapped.
        let mut first = text.len();
        while let Some(line_break) = memchr::memrchr(b'\n', &text[..first]) {
            if !ends_in_wrapped_line(&text[..line_break]) {
                return self.start_after(text, line_break + 1, shortest);
            }
            first = line_break;
        }
        self.start_after(text, 0, shortest)
    }

    fn start_after(&self, text: &[u8], offset: usize, shortest: usize) -> Option<usize> {
        let text = &text[offset..];
        let normalized = Normalized::new(text);
        let (bytes, view) = (&normalized.bytes, View::Normalized(&normalized));
        let last_word = text.iter().rposition(|it| is_separator(*it)).map_or(0, |at| at + 1);
        let earliest = |end: usize| {
            (end.saturating_sub(self.longest)..(end + 1).saturating_sub(shortest)).find(|&start| {
                let rest = &bytes[start..end];
                let has_separator = normalized.has_separator(&(start..end + 1));
                if rest.len() >= BUCKET_BYTES {
                    return self.is_present_start(rest, has_separator)
                        || self.is_hashed_start(rest, has_separator);
                }
                // A prompt ends in a space, and must not wait because of one or two letters.
                let source = normalized.source(&(start..end));
                let ends_text = source.start >= last_word
                    || !text[source.start..].iter().any(u8::is_ascii_whitespace);
                ends_text
                    && (self.is_present_start(rest, has_separator)
                        || view.starts_word(start) && self.could_fill_bucket(rest))
            })
        };
        let ends = normalized.incomplete_escapes.iter().copied().chain([bytes.len()]);
        let start = ends.filter_map(earliest).min()?;
        Some(offset + normalized.source(&(start..start + 1)).start)
    }

    fn is_present_start(&self, start: &[u8], has_separator: bool) -> bool {
        if has_separator { &self.phrases } else { &self.normalized }.any_starts_with(start)
    }

    fn hashed_for(&self, start: &[u8]) -> Option<&Hashed> {
        self.hashed.get(&bucket(*start.first_chunk()?))
    }

    fn is_hashed_start(&self, start: &[u8], has_separator: bool) -> bool {
        let Some(hashed) = self.hashed_for(start) else { return false };
        // `DB_PASSWORD: ` is a prompt until the first character of a value follows.
        let has_value = || start[..start.len() - 1].iter().any(|byte| b"=:".contains(byte));
        start.len() <= if has_separator { hashed.with_separators } else { hashed.any }
            || start.len() <= hashed.with_context && has_value()
    }

    /// Whether a past secret could begin with these one to three bytes.
    fn could_fill_bucket(&self, start: &[u8]) -> bool {
        // Only two bits of the fourth byte count.
        let with_any_fourth = |a: u8, b: u8, c: u8| {
            (0..4).any(|d| self.hashed_for(&[a, b, c, d]).is_some_and(|hashed| hashed.any > 0))
        };
        match *start {
            [a, b, c] => with_any_fourth(a, b, c),
            [a, b] => (b'!'..=b'~').any(|c| with_any_fourth(a, b, c)),
            _ => self.has_past && start.iter().all(u8::is_ascii_alphanumeric),
        }
    }
}

/// Whether `text` ends in a full line of base64. A hash or a ruler has letters of one case or none.
pub fn ends_in_wrapped_line(text: &[u8]) -> bool {
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    text.last_chunk::<FULL_LINE>().is_some_and(|line| {
        line.iter().all(|byte| is_base64(*byte))
            && line.iter().any(u8::is_ascii_uppercase)
            && line.iter().any(u8::is_ascii_lowercase)
    })
}
