//! Masks the secrets in keys. Keys are written to the audit log, so they stay masked even with
//! `--reveal`.

use std::ops::Range;

use super::ranges::{merge_ranges, on_char_boundaries};
use super::redact::Redactor;
use crate::format::Document;
use crate::value::MASK;

/// A secret of this length is not a part of a name by chance.
const UNMISTAKABLE_IN_NAME: usize = 12;

impl Redactor {
    /// The key path of a value, with each segment masked that looks like a secret.
    pub fn key(&self, key: &str) -> String {
        with_masks(key, self.classifier.secret_ranges_in_key(key))
    }

    /// The form of a key in `document` that may be printed and stored.
    pub fn stored_key(&self, document: &Document, key: &str) -> String {
        self.printable_key(key, document.format().is_standalone_config())
    }

    /// `key` with its secrets masked. `is_path` is false for the name of a variable.
    pub fn printable_key(&self, key: &str, is_path: bool) -> String {
        with_masks(key, self.ranges_in_key(key, is_path))
    }

    /// The secrets in `key`, sorted and disjoint. The name of a variable is not judged by its shape.
    pub fn ranges_in_key(&self, key: &str, is_path: bool) -> Vec<Range<usize>> {
        let mut ranges = self.known_secrets_in_key(key);
        if is_path {
            ranges.extend(self.classifier.secret_ranges_in_key(key));
        }
        merge_ranges(ranges)
    }

    /// The current and past secrets in `key`. A stray line break can turn a value into a key.
    fn known_secrets_in_key(&self, key: &str) -> Vec<Range<usize>> {
        if self.matcher.finder.count() == 0 || is_ordinary_name(key) {
            return Vec::new();
        }
        // The parser takes the padding of a base64 secret for the `=` of an assignment.
        let padded = [key.as_bytes(), b"=="].concat();
        let found = self.matcher.ranges_to_mask(&padded, false).into_iter();
        let found = found.map(|range| range.start.min(key.len())..range.end.min(key.len()));
        let is_segment = |range: &Range<usize>| {
            (range.start == 0 || key[..range.start].ends_with(['.', '"']))
                && (range.end == key.len() || key[range.end..].starts_with(['.', '"', '[']))
        };
        on_char_boundaries(key, found)
            .filter(|range| range.len() >= UNMISTAKABLE_IN_NAME || is_segment(range))
            .filter(|range| !is_ordinary_name(&key[range.clone()]))
            .collect()
    }
}

/// Whether `text` is written like `S3_BUCKET` or `HOSTNAME`. Such a name can be the value of another
/// variable, as in `PASSWORD_VARIABLE=DB_PASSWORD`.
fn is_ordinary_name(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        && (text.contains('_')
            || text.len() < UNMISTAKABLE_IN_NAME && !text.contains(char::is_numeric))
}

/// `ranges` must be sorted and disjoint.
fn with_masks(key: &str, ranges: Vec<Range<usize>>) -> String {
    let mut masked = key.to_owned();
    for range in ranges.into_iter().rev() {
        masked.replace_range(range, MASK);
    }
    masked
}
