//! Shows that a version of a file has no secret, by scanning only where it differs from another
//! version that has none. Most commits change a few lines of a long file.
//!
//! This never produces a finding. If a changed part has a hit, the caller scans the whole text, so
//! the results are those of a full scan. It relies on one property of the detector: all text that
//! decides about a secret is within the `Context`, unless `must_scan_whole` says otherwise.

use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::detect::{
    Detector, FileKind, MAX_NESTED_LENGTH, Strictness, WINDOW_SIZE, has_only_carriage_returns,
};
use super::shared_text::shared_ranges;

/// At least this many bytes are scanned before and after a change.
const NEAR: usize = 640;

/// A name can be this far from a value in its expression or block.
const FAR: usize = MAX_NESTED_LENGTH + NEAR;

/// A shorter text is scanned whole. That is as fast, and it covers Git LFS pointers.
const MIN_LENGTH: usize = 2048;

/// A line with this many characters of base64 or hex in a row may be part of a wrapped value.
const ENCODED_RUN_LENGTH: usize = 40;

impl Detector {
    /// Whether a secret in `text` can depend on text that is far away from it. A rule that looks
    /// further than the `Context` must be added here.
    fn must_scan_whole(&self, path: &str, kind: FileKind, text: &[u8]) -> bool {
        let is_nested_data = [".json", ".yaml", ".yml"].iter().any(|name| path.contains(name));
        // A parent key, or a mark of encryption, applies to any number of lines.
        kind.strictness <= Strictness::Ci
            || kind.strictness != Strictness::Generated && is_nested_data
            || kind.login_format.is_some()
            // A project's own pattern can match any number of lines.
            || self.classifier.has_custom_rules()
            || !is_plain_text(text)
            || has_only_carriage_returns(text)
            || memmem::find(text, b"PRIVATE KEY").is_some()
            // The type of a JSON web key can be far from its private member.
            || memmem::find(text, b"kty").is_some()
            || has_kubernetes_secret(text)
    }
}

/// False for archives, key stores, UTF-16 and other binary formats.
fn is_plain_text(text: &[u8]) -> bool {
    let start = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().take(8);
    start.copied().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        && memchr(0, text).is_none()
}

/// Whether `text` has `kind: Secret` or `kind: SealedSecret`, with or without quotes.
fn has_kubernetes_secret(text: &[u8]) -> bool {
    memmem::find_iter(text, b"Secret")
        .any(|at| text[at.saturating_sub(24)..at].array_windows().any(|word| word == b"kind"))
}

/// The blob that is being scanned, and the last version of the same file that had no secret.
#[derive(Default)]
pub struct VersionPair {
    path: String,
    /// The start of the current blob: all of it, unless it is larger than one window.
    current: Vec<u8>,
    /// Whether `current` is complete, and may be scanned in parts.
    is_comparable: bool,
    /// Empty if there is no such version.
    clean: Vec<u8>,
}

impl VersionPair {
    /// Reads the start of a blob at `path`, and returns whether it surely has no secret. If not, the
    /// caller must scan `bytes_read` and the rest of `source`.
    pub fn read_and_check(
        &mut self,
        detector: &Detector,
        path: &str,
        source: impl Read,
    ) -> io::Result<bool> {
        if self.path != path {
            path.clone_into(&mut self.path);
            self.clean.clear();
        }
        self.current.clear();
        self.is_comparable = false;
        source.take(WINDOW_SIZE as u64).read_to_end(&mut self.current)?;
        let text = &self.current[..];
        if !(MIN_LENGTH..WINDOW_SIZE).contains(&text.len()) {
            return Ok(false);
        }
        let kind = FileKind::from_path(path);
        self.is_comparable = !detector.must_scan_whole(path, kind, text);
        if !self.is_comparable || self.clean.is_empty() {
            return Ok(false);
        }
        let mut parts = changed_parts(&self.clean, text, kind).into_iter();
        Ok(parts.all(|part| detector.find(&text[part], kind).is_empty()))
    }

    pub fn bytes_read(&self) -> &[u8] {
        &self.current
    }

    /// Records that the current blob has no secret, so that the next one is compared with it.
    pub fn mark_clean(&mut self) {
        if std::mem::take(&mut self.is_comparable) {
            std::mem::swap(&mut self.clean, &mut self.current);
        }
    }
}

/// The whole lines of `new` that differ from `old`, or that are near a difference.
fn changed_parts(old: &[u8], new: &[u8], kind: FileKind) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut part_start = 0;
    for shared in shared_ranges(old, new) {
        let Range { start, end } = shared.in_new;
        // Nothing was added or removed at an edge that is the start or the end of both texts.
        let is_same_start = start == 0 && shared.start_in_old == 0;
        let is_same_end = end == new.len() && shared.start_in_old + (end - start) == old.len();
        let after_change = Context { text: &new[start..end], is_at_end: false };
        let from = if is_same_start { 0 } else { start + after_change.length(kind) };
        let before_change = Context { text: &new[from..end], is_at_end: true };
        let to = if is_same_end { end } else { end - before_change.length(kind) };
        if from < to {
            parts.push(part_start..from);
            part_start = to;
        }
    }
    parts.push(part_start..new.len());
    parts.retain(|part| !part.is_empty());
    parts
}

/// The lines at one edge of an unchanged `text`, which are scanned with the change beside them.
struct Context<'a> {
    text: &'a [u8],
    is_at_end: bool,
}

impl Context<'_> {
    fn length(&self, kind: FileKind) -> usize {
        let mut length = self.whole_lines(NEAR);
        let is_code = !kind.allows_unquoted_values;
        let can_nest = kind.strictness != Strictness::Generated
            && !(is_code && ends_a_statement(self.part(0..length)));
        if can_nest {
            length = self.whole_lines(FAR);
        }
        // Wrapped base64 or hex has any length, and is decoded from its start. Its last line may be
        // short, so the lines on both sides of the cut are checked.
        while length < self.text.len()
            && has_encoded_run(self.part(length - 4 * ENCODED_RUN_LENGTH..self.whole_lines(length)))
        {
            length = self.whole_lines(length + NEAR);
        }
        length
    }

    /// The bytes at these distances from the edge.
    fn part(&self, Range { start, end }: Range<usize>) -> &[u8] {
        let length = self.text.len();
        &self.text[if self.is_at_end { length - end..length - start } else { start..end }]
    }

    /// The length of the fewest lines at the edge that have more than `minimum` bytes.
    fn whole_lines(&self, minimum: usize) -> usize {
        let length = self.text.len();
        if minimum + 1 >= length {
            length
        } else if self.is_at_end {
            length - memrchr(b'\n', &self.text[..length - minimum - 1]).map_or(0, |at| at + 1)
        } else {
            memchr(b'\n', &self.text[minimum..]).map_or(length, |at| minimum + at + 1)
        }
    }
}

/// Whether a line of `code` ends in a semicolon, past which no expression is followed.
fn ends_a_statement(code: &[u8]) -> bool {
    memchr_iter(b';', code).any(|at| matches!(code.get(at + 1), Some(b'\r' | b'\n')))
}

fn has_encoded_run(text: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_=".contains(byte);
    text.split(|byte| !is_base64(byte)).any(|run| run.len() >= ENCODED_RUN_LENGTH)
}

#[cfg(test)]
mod tests;
