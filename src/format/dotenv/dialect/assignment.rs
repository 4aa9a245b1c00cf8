//! The text of one assignment, in the parts that loaders look at.

use crate::format::encoding::line_end;
use crate::format::{Document, Entry};

pub struct Assignment<'a> {
    pub key: &'a str,
    /// The line up to the value, such as `export KEY = `.
    pub before_value: &'a str,
    /// The text from the value to the end of its last line, including any comment.
    pub rest: &'a str,
    /// The text from the value to the end of the file.
    pub rest_of_file: &'a str,
    /// Whether a byte order mark stands directly before the line.
    pub follows_bom: bool,
}

impl<'a> Assignment<'a> {
    pub fn of(document: &'a Document, entry: &'a Entry) -> Self {
        let text = document.text.expose();
        Self {
            key: &entry.key,
            before_value: &text[entry.span.start..entry.value.start],
            rest: &text[entry.value.start..line_end(text, entry.value.end).0],
            rest_of_file: &text[entry.value.start..],
            follows_bom: entry.span.start == 0 && document.encoding.has_bom(),
        }
    }

    /// Whether the line has the form `KEY: value`.
    pub fn has_colon(&self) -> bool {
        self.before_value.trim_end().ends_with(':')
    }

    /// Whether the key has only ASCII letters, digits, `_` and the `extra` characters.
    pub fn has_plain_key(&self, extra: &str) -> bool {
        self.key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || extra.contains(c))
    }

    /// The text before the `=`, and the spaces between the `=` and the value.
    pub fn around_equals(&self) -> Option<(&'a str, &'a str)> {
        self.before_value.split_once('=')
    }
}

/// `text` with every line ending as `\n`.
pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The text between the quotes, if `text` starts and ends with `quote`.
pub fn inside_quotes(text: &str, quote: char) -> Option<&str> {
    text.strip_prefix(quote)?.strip_suffix(quote)
}

/// Replaces each backslash and the character after it with that character, unless the character is
/// one of `kept`.
pub fn remove_backslashes(text: &str, kept: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        if escaped.is_none_or(|escaped| kept.contains(escaped)) {
            result.push(c);
        }
        result.extend(escaped);
    }
    result
}
