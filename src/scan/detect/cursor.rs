//! A position in a text, with the small steps that reading an assignment is made of.

use std::ops::Range;

/// A longer value is assumed not to be a password. This also limits the work for each keyword on a
/// very long line.
pub const MAX_VALUE_LENGTH: usize = 600;

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The start of the name that ends at `end`, or that contains it.
pub fn name_start(text: &[u8], end: usize) -> usize {
    end - text[..end].iter().rev().take(64).take_while(|byte| is_name_byte(**byte)).count()
}

/// A position in the text, which only moves forwards.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    /// The text after the cursor, limited to the length of the longest value.
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..self.text.len().min(self.at + MAX_VALUE_LENGTH)]
    }

    /// The rest of the line, without whitespace at its end.
    pub fn rest_of_line(&self) -> &'a [u8] {
        let rest = self.rest();
        rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end()
    }

    /// Skips at most `limit` bytes for which `wanted` is true, and returns their number.
    pub fn skip(&mut self, limit: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let count =
            self.text[self.at..].iter().take(limit).take_while(|byte| wanted(**byte)).count();
        self.at += count;
        count
    }

    pub fn skip_blanks(&mut self) -> usize {
        self.skip(64, |byte| byte == b' ' || byte == b'\t')
    }

    /// Skips blanks and line breaks.
    pub fn skip_whitespace(&mut self) {
        self.skip(128, |byte| byte.is_ascii_whitespace());
    }

    /// Skips `text` if it comes next, ignoring case. Returns whether it did.
    pub fn skip_text(&mut self, text: &[u8]) -> bool {
        let found =
            self.rest().get(..text.len()).is_some_and(|here| here.eq_ignore_ascii_case(text));
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Skips the first of `texts` that comes next. Returns whether there was one.
    pub fn skip_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.skip_text(text.as_bytes()))
    }

    /// Runs `step`, and moves the cursor back if it returns false.
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.at;
        let succeeded = step(self);
        if !succeeded {
            self.at = start;
        }
        succeeded
    }

    /// Skips the string literal at the cursor if it ends on the same line, and returns its content.
    pub fn read_string(&mut self) -> Option<Range<usize>> {
        let rest = self.rest();
        let opening = match rest {
            // Treat `"""` like a single opening quote.
            [b'"', b'"', b'"', ..] => 2,
            [b'"' | b'\'' | b'`', ..] => 0,
            [b'b' | b'r' | b'u' | b'@' | b'\\', b'"' | b'\'', ..] => 1,
            _ => return None,
        };
        // A string inside another string has escaped quotes: `\"value\"`.
        let is_nested = rest[0] == b'\\';
        let (&quote, inside) = rest[opening..].split_first()?;
        let mut escaped = false;
        let length = inside.iter().position(|&byte| {
            let closes = byte == b'\n' || byte == quote && (!escaped || is_nested);
            escaped = byte == b'\\' && !escaped;
            closes
        })?;
        if inside[length] != quote {
            return None;
        }
        let start = self.at + opening + 1;
        self.at = start + length + 1;
        Some(start..start + length.saturating_sub(usize::from(is_nested)))
    }

    /// The value at the cursor, up to one of the `terminators`. `None` if there are no terminators.
    pub fn unquoted_value(&self, terminators: &[u8]) -> Option<Range<usize>> {
        if terminators.is_empty() {
            return None;
        }
        let rest = self.rest();
        // After `=`, a space ends the value as in a shell, except in a connection string.
        let is_one_word = self.text[self.at - 1] == b'=' && !terminators.contains(&b';');
        let is_end = |at: &usize| match rest[*at..] {
            [byte, ..] if byte.is_ascii_alphanumeric() => false,
            [b' ', ..] if is_one_word => true,
            // An escaped newline inside a string.
            [b'\\', b'n' | b'r', ..] if terminators.contains(&b'"') => true,
            // A comment, a line continuation, or the next command or option.
            [b' ' | b'\t', b'#' | b';' | b'\\' | b'&' | b'-', ..] => true,
            _ => terminators.contains(&rest[*at]),
        };
        let end = (0..rest.len()).find(is_end).unwrap_or(rest.len());
        let length = rest[..end].trim_ascii_end().len();
        (1..MAX_VALUE_LENGTH).contains(&length).then(|| self.at..self.at + length)
    }

    /// The word at the cursor, without the punctuation of the sentence or code around it.
    pub fn word(mut self) -> Range<usize> {
        self.skip(2, |byte| byte == b'*');
        let start = self.at;
        let is_punctuation = |byte| b"\"'`,;()<>[]{}\\".contains(&byte);
        self.skip(MAX_VALUE_LENGTH, |byte| byte.is_ascii_graphic() && !is_punctuation(byte));
        let word = &self.text[start..self.at];
        let ending = word.iter().rev().take_while(|byte| b".:*".contains(byte)).count();
        // Three dots show that the value is cut short.
        let ending = if word.ends_with(b"...") { 0 } else { ending };
        // A call is code, a word that goes on in brackets is a template, and a word that has no end
        // nearby is data.
        let goes_on =
            matches!(self.rest(), [b'(' | b'{', ..] | [b'<', b'a'..=b'z' | b'A'..=b'Z', ..]);
        let is_whole = word.len() < MAX_VALUE_LENGTH && !goes_on;
        start..if is_whole { self.at - ending } else { start }
    }
}
