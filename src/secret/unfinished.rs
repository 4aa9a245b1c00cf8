//! Tells whether a text ends in the middle of a secret, so that output can wait for the rest.
//!
//! For a current secret the answer is exact. For a past secret, only its length and a hash of its
//! start are known. So in doubt the output waits, but only for the last word or the last line.

use std::collections::{BTreeMap, HashSet};

use super::base64_text::wrapped_blocks;
use super::collection::Secrets;
use super::finder::SearchText;
use super::index::PastSecrets;
use super::keywords::bucket;
use super::normalize::{FULL_BASE64_LINE, MAX_ESCAPE_GROWTH, Normalized, is_base64, is_separator};
use super::record::{Flags, Record};
use crate::value::Content;

/// The number of bytes that determine a bucket. Fewer bytes are weak evidence of a secret.
pub const BUCKET_BYTES: usize = 4;

/// The lengths of the longest secrets in a bucket that are known only by their hashes.
#[derive(Clone, Copy, Default)]
struct MaxLengths {
    /// Among all secrets, except those that `with_context` covers.
    any: usize,
    /// Among the secrets that contain whitespace or quotes.
    with_separators: usize,
    /// Among the weak secrets that are indexed with their context, as in `NAME=abc`.
    with_context: usize,
}

/// Texts in sorted order, which allows a binary search by prefix.
#[derive(Default)]
struct SortedTexts(Vec<Content>);

impl SortedTexts {
    fn any_starts_with(&self, start: &[u8]) -> bool {
        let next = self.0.get(self.0.partition_point(|text| text.expose() < start));
        next.is_some_and(|text| text.expose().starts_with(start))
    }
}

/// The data needed to recognise the start of a secret.
#[derive(Default)]
pub struct SecretStarts {
    /// The current secrets, unchanged.
    verbatim: SortedTexts,
    /// The current secrets, normalised.
    normalized: SortedTexts,
    /// Those of `normalized` that contained whitespace or quotes.
    phrases: SortedTexts,
    /// For each bucket, the lengths of the secrets that are known only by their hashes.
    hashed: BTreeMap<u16, MaxLengths>,
    has_past: bool,
    /// The length of the longest secret in the index.
    longest: usize,
}

impl SecretStarts {
    /// `index` holds the past secrets and the `current` ones.
    pub fn new(index: &PastSecrets, current: &Secrets) -> Self {
        let mut starts = Self::default();
        let mut current_text_ids = HashSet::new();
        for secret in current.iter().filter(|secret| !secret.flags.has(Flags::CONTEXT)) {
            // A binary key can start with a line break, which must not delay output.
            if secret.as_text().is_none() {
                continue;
            }
            current_text_ids.extend(index.records_for(secret).iter().map(Record::text_id));
            let normalized = Normalized::new(secret.text.expose());
            let text = Content::new(normalized.bytes);
            if normalized.had_separators {
                starts.phrases.0.push(text.clone());
            }
            starts.normalized.0.push(text);
            starts.verbatim.0.push(secret.text.clone());
        }
        for texts in [&mut starts.verbatim, &mut starts.normalized, &mut starts.phrases] {
            texts.0.sort();
        }
        for record in index.records().iter().filter(|record| !record.flags.has(Flags::START_ONLY)) {
            let length = record.length as usize;
            starts.longest = starts.longest.max(length);
            if current_text_ids.contains(&record.text_id()) {
                continue;
            }
            // Records are sorted by length, so the last one of a bucket is the longest.
            let hashed = starts.hashed.entry(record.bucket).or_default();
            if record.flags.has(Flags::CONTEXT) {
                hashed.with_context = length;
                continue;
            }
            hashed.any = length;
            starts.has_past = true;
            if record.flags.has(Flags::SEPARATORS) {
                hashed.with_separators = length;
            }
        }
        starts
    }

    /// The earliest position from which the rest of `text` could be a secret or the start of one,
    /// and has at least `min_length` characters.
    pub fn unfinished_start(&self, text: &[u8], min_length: usize) -> Option<usize> {
        let offset = text.len().saturating_sub(self.longest * MAX_ESCAPE_GROWTH + FULL_BASE64_LINE);
        let text = &text[offset..];
        let starts = [
            self.verbatim_start(text, min_length),
            self.normalized_start(text, min_length),
            self.wrapped_start(text),
        ];
        starts.into_iter().flatten().min().map(|start| offset + start)
    }

    /// The earliest possible start of an unfinished secret that is not escaped or wrapped.
    fn verbatim_start(&self, text: &[u8], min_length: usize) -> Option<usize> {
        let last_word = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
        let mut starts =
            text.len().saturating_sub(self.longest)..(text.len() + 1).saturating_sub(min_length);
        starts.find(|start| {
            let rest = &text[*start..];
            let fits_hashed =
                || self.hashed_lengths_for(rest).is_some_and(|lengths| rest.len() <= lengths.any);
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
        // Other text can have the same bucket as a past secret, and that must not delay a prompt.
        let may_be_prompt = complete_lines.len() < text.len();
        let end = block.bytes.len();
        let start = (end.saturating_sub(self.longest)..=end - BUCKET_BYTES).find(|start| {
            let rest = &block.bytes[*start..];
            self.is_current_start(rest, false)
                || !may_be_prompt && self.is_hashed_start(rest, false)
        })?;
        Some(block.source(&(start..end)).start)
    }

    /// The earliest possible start of an unfinished secret that may be escaped or quoted.
    fn normalized_start(&self, text: &[u8], min_length: usize) -> Option<usize> {
        // A secret continues on the next line only in wrapped base64.
        let mut first = text.len();
        while let Some(line_break) = memchr::memrchr(b'\n', &text[..first]) {
            if !ends_in_wrapped_line(&text[..line_break]) {
                return self.start_after(text, line_break + 1, min_length);
            }
            first = line_break;
        }
        self.start_after(text, 0, min_length)
    }

    /// The earliest possible start of an unfinished secret in the normalised `text[offset..]`.
    fn start_after(&self, text: &[u8], offset: usize, min_length: usize) -> Option<usize> {
        let text = &text[offset..];
        let normalized = Normalized::new(text);
        let bytes = &normalized.bytes;
        let searched = SearchText::Normalized(&normalized);
        let last_word = text.iter().rposition(|byte| is_separator(*byte)).map_or(0, |at| at + 1);
        let earliest = |end: usize| {
            (end.saturating_sub(self.longest)..(end + 1).saturating_sub(min_length)).find(
                |&start| {
                    let rest = &bytes[start..end];
                    let has_separator = normalized.has_separator(&(start..end + 1));
                    if rest.len() >= BUCKET_BYTES {
                        return self.is_current_start(rest, has_separator)
                            || self.is_hashed_start(rest, has_separator);
                    }
                    // A prompt ends in a space, and must not wait because of one or two letters.
                    let source = normalized.source(&(start..end));
                    let ends_text = source.start >= last_word
                        || !text[source.start..].iter().any(u8::is_ascii_whitespace);
                    ends_text
                        && (self.is_current_start(rest, has_separator)
                            || searched.starts_word(start) && self.could_start_past_secret(rest))
                },
            )
        };
        let ends = normalized.incomplete_escapes.iter().copied().chain([bytes.len()]);
        let start = ends.filter_map(earliest).min()?;
        Some(offset + normalized.source(&(start..start + 1)).start)
    }

    /// Whether a current secret begins with the normalised text `start`.
    fn is_current_start(&self, start: &[u8], has_separator: bool) -> bool {
        let texts = if has_separator { &self.phrases } else { &self.normalized };
        texts.any_starts_with(start)
    }

    fn hashed_lengths_for(&self, start: &[u8]) -> Option<&MaxLengths> {
        self.hashed.get(&bucket(*start.first_chunk()?))
    }

    /// Whether `start` has the bucket of a hashed secret, and is no longer than that secret.
    fn is_hashed_start(&self, start: &[u8], has_separator: bool) -> bool {
        let Some(hashed) = self.hashed_lengths_for(start) else { return false };
        // `DB_PASSWORD: ` is a prompt until the first character of a value follows.
        let has_value = || start[..start.len() - 1].iter().any(|byte| b"=:".contains(byte));
        start.len() <= if has_separator { hashed.with_separators } else { hashed.any }
            || start.len() <= hashed.with_context && has_value()
    }

    /// Whether a past secret could begin with these one to three bytes.
    fn could_start_past_secret(&self, start: &[u8]) -> bool {
        // Only two bits of the fourth byte count.
        let with_any_fourth = |a: u8, b: u8, c: u8| {
            (0..4).any(|d| {
                self.hashed_lengths_for(&[a, b, c, d]).is_some_and(|hashed| hashed.any > 0)
            })
        };
        match *start {
            [a, b, c] => with_any_fourth(a, b, c),
            [a, b] => (b'!'..=b'~').any(|c| with_any_fourth(a, b, c)),
            _ => self.has_past && start.iter().all(u8::is_ascii_alphanumeric),
        }
    }
}

/// Whether `text[start..]` is only the last few characters of a longer word. They often equal the
/// start of some secret by chance, as the `g` of `Listening` can.
pub fn is_end_of_word(text: &[u8], start: usize) -> bool {
    start > 0
        && text.len() - start < BUCKET_BYTES
        && text[start - 1..].iter().all(u8::is_ascii_alphanumeric)
}

/// Whether `text` ends in a full line of base64. The line must have both upper and lower case,
/// which rules out hex hashes and lines of dashes.
pub fn ends_in_wrapped_line(text: &[u8]) -> bool {
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    text.last_chunk::<FULL_BASE64_LINE>().is_some_and(|line| {
        line.iter().all(|byte| is_base64(*byte))
            && line.iter().any(u8::is_ascii_uppercase)
            && line.iter().any(u8::is_ascii_lowercase)
    })
}
