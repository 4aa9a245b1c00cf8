//! Normalises text by undoing escaping, quoting and line wrapping.
//!
//! A secret and the text that is searched for it are normalised in the same way, so they match
//! whichever encoders the secret went through, and in whichever order. Escape sequences are decoded
//! until none is left. Then whitespace, quotes and backslashes are removed. Both steps take linear
//! time.

use std::ops::Range;

use super::escapes::{Decoded, LONGEST_ESCAPE, continues_escape, escape_at_end, starts_escape};

/// A line break after this many base64 characters counts as line wrapping.
const MIN_WRAPPED_LINE: usize = 16;

/// The shortest line that encoders write by default. A space after this many base64 characters is
/// line wrapping too, because a shell turns the line breaks of `echo $(base64 ...)` into spaces.
pub const FULL_BASE64_LINE: usize = 56;

/// An escaped secret is assumed to be at most this many times as long as the secret.
pub const MAX_ESCAPE_GROWTH: usize = 12;

#[inline]
pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// Whether this byte is whitespace or a quote.
#[inline]
pub fn is_separator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte)
}

/// Whether normalising can change or remove this byte.
#[inline]
pub fn is_special(byte: u8) -> bool {
    is_separator(byte) || starts_escape(byte)
}

/// Whether this byte belongs to base64's standard or URL-safe alphabet.
#[inline]
pub fn is_base64(byte: u8) -> bool {
    // A table, because the branches of a comparison are mispredicted all the time in ordinary text.
    static IS_BASE64: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
            byte += 1;
        }
        table
    };
    IS_BASE64[usize::from(byte)]
}

/// Whether the whitespace at `at` wraps a line of base64.
pub fn is_wrap_at(text: &[u8], at: usize) -> bool {
    let line = text[..at].iter().rev().take(FULL_BASE64_LINE).take_while(|byte| is_base64(**byte));
    is_line_wrap(text[at], line.count())
}

fn is_line_wrap(whitespace: u8, line_length: usize) -> bool {
    line_length
        >= if matches!(whitespace, b'\n' | b'\r') { MIN_WRAPPED_LINE } else { FULL_BASE64_LINE }
}

/// A normalised text, with the position of each byte in the original text.
pub struct Normalized {
    pub bytes: Vec<u8>,
    /// For each byte, its range in the original text. `u32` is enough, because no text reaches 4
    /// GB.
    sources: Vec<Range<u32>>,
    /// The sorted positions before which whitespace or a quote was removed, except for line
    /// wrapping.
    separators: Vec<u32>,
    /// Where `bytes` would end without an escape sequence that is still incomplete. Sequences can
    /// be nested, so there can be several such positions.
    pub incomplete_escapes: Vec<usize>,
    /// Whether any whitespace or quote was removed, including line wrapping.
    pub had_separators: bool,
}

impl Normalized {
    pub fn new(text: &[u8]) -> Self {
        let mut normalized = Self {
            bytes: Vec::with_capacity(text.len()),
            sources: Vec::with_capacity(text.len()),
            separators: Vec::new(),
            incomplete_escapes: Vec::new(),
            had_separators: false,
        };
        normalized.decode(text);
        normalized.remove_separators();
        normalized
    }

    /// Decodes escape sequences, using `bytes` as a stack. Whenever the stack ends in an escape
    /// sequence, the sequence is replaced with its meaning, which can complete an outer sequence.
    /// This undoes `%2526` and `\u0026amp;` in one pass.
    fn decode(&mut self, text: &[u8]) {
        // Past this length, the top of the stack cannot be an escape sequence.
        let mut escape_limit = 0;
        let mut next = 0;
        while next < text.len() {
            if self.bytes.len() >= escape_limit {
                let plain = text[next..].iter().take_while(|byte| !starts_escape(**byte)).count();
                self.bytes.extend(&text[next..next + plain]);
                self.sources.extend((next as u32..(next + plain) as u32).map(|at| at..at + 1));
                next += plain;
            }
            let Some(&byte) = text.get(next) else { break };
            let at = next as u32;
            next += 1;
            self.bytes.push(byte);
            self.sources.push(at..at + 1);
            if starts_escape(byte) {
                escape_limit = self.bytes.len() + LONGEST_ESCAPE;
            }
            while let Some((length, decoded)) = escape_at_end(&self.bytes) {
                let first = self.bytes.len() - length;
                let source = self.sources[first].start..at + 1;
                self.bytes.truncate(first);
                self.sources.truncate(first);
                match decoded {
                    Decoded::Byte(byte) => self.bytes.push(byte),
                    Decoded::Char(character) => {
                        self.bytes.extend(character.encode_utf8(&mut [0; 4]).bytes())
                    }
                    Decoded::Nothing => {}
                }
                self.sources.resize(self.bytes.len(), source);
            }
        }
    }

    /// Removes whitespace, quotes and backslashes from `bytes`, and records where they were.
    fn remove_separators(&mut self) {
        let tail = self.bytes.iter().rev().take(LONGEST_ESCAPE);
        let tail_start =
            self.bytes.len() - tail.take_while(|byte| continues_escape(**byte)).count();
        // `line_length` counts the base64 characters since the last whitespace or other character.
        let mut line_length = 0;
        let mut kept = 0;
        let mut in_wrap = false;
        for at in 0..self.bytes.len() {
            let byte = self.bytes[at];
            if at >= tail_start && starts_escape(byte) {
                self.incomplete_escapes.push(kept);
            }
            if is_separator(byte) {
                in_wrap = !is_quote(byte) && (in_wrap || is_line_wrap(byte, line_length));
                if !in_wrap && self.separators.last() != Some(&(kept as u32)) {
                    self.separators.push(kept as u32);
                }
                line_length = 0;
                self.had_separators = true;
            } else if byte != b'\\' {
                line_length = if is_base64(byte) { line_length + 1 } else { 0 };
                in_wrap = false;
                self.bytes[kept] = byte;
                self.sources[kept] = self.sources[at].clone();
                kept += 1;
            }
        }
        self.bytes.truncate(kept);
        self.sources.truncate(kept);
    }

    /// The part of the original text that `range`, which is not empty, stands for.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        self.sources[range.start].start as usize..self.sources[range.end - 1].end as usize
    }

    /// Whether whitespace or a quote was removed from inside `range`. Line wrapping does not count.
    pub fn has_separator(&self, range: &Range<usize>) -> bool {
        let next = self.separators.partition_point(|at| *at as usize <= range.start);
        self.separators.get(next).is_some_and(|at| (*at as usize) < range.end)
    }

    /// Whether nothing was removed between the byte at `at` and the byte before it.
    pub fn touches_previous(&self, at: usize) -> bool {
        self.sources[at - 1].end >= self.sources[at].start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_has_the_same_normal_form() {
        for encoded in [
            "a&b'é🔐",
            "a%26b%27%C3%a9%F0%9F%94%90",
            "a%2526b%2527%25C3%25A9🔐",
            "a&amp;b&#039;&eacute;&#x1F510;",
            r"a\u0026amp;b\u0027\u00e9\ud83d\uDD10",
            r"a\\u0026b'\\u00e9\\ud83d\\udd10",
            r"a&b\'\xc3\xa9\U0001f510",
            r"a\&b'\''\303\251\u{1f510}",
            "a\x1b[01;31m\x1b[K&\x1b[mb'\"'\"'é🔐",
            "a%26amp%3Bb%5C%27%5Cu00e9🔐",
        ] {
            assert_eq!(Normalized::new(encoded.as_bytes()).bytes, "a&bé🔐".as_bytes(), "{encoded}");
        }
    }

    #[test]
    fn text_that_only_resembles_an_escape_stays() {
        for text in ["100%", "%zz", "a&&b;", "&nothing;", "&#;", "&#99999999999;", "{a}", "[0m"] {
            assert_eq!(Normalized::new(text.as_bytes()).bytes, text.as_bytes());
        }
    }
}
