//! Where a secret starts and ends, and the line around it.

use std::ops::Range;

use crate::value::Content;

/// A longer line is not kept, because a minified bundle can have many secrets on its one line.
const MAX_LINE_LENGTH: usize = 4096;

/// The extent of a secret from its first line. Columns start at 1 and count UTF-16 code units, as
/// SARIF and most editors do.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub column: usize,
    /// The number of line breaks inside the secret.
    pub line_breaks: usize,
    /// The column after the last character.
    pub end_column: usize,
}

impl Extent {
    /// The first character of a line.
    pub const FIRST_CHARACTER: Self = Self { column: 1, line_breaks: 0, end_column: 2 };

    pub fn new(column: usize, secret: &[u8]) -> Self {
        let secret = secret.trim_ascii_end();
        let line_breaks = memchr::memchr_iter(b'\n', secret).count();
        Self { column, line_breaks, end_column: column_after(column, secret) }
    }

    /// Only the first character, which says nothing about the secret's length.
    pub fn first_character(self) -> Self {
        Self { line_breaks: 0, end_column: self.column + 1, ..self }
    }
}

/// The position of a secret within its first line.
#[derive(Clone)]
pub struct Position {
    pub extent: Extent,
    /// The line, and the offset of the secret in it. `None` if the line is very long or unknown.
    pub line: Option<(Content, usize)>,
}

impl Default for Position {
    /// The first character of the line, for a secret whose column is not known.
    fn default() -> Self {
        Self { extent: Extent::FIRST_CHARACTER, line: None }
    }
}

impl Position {
    /// `line` and `secret` are ranges of `text`.
    pub fn new(text: &[u8], line: &Range<usize>, secret: &Range<usize>, column: usize) -> Self {
        let keep = || (Content::new(&text[line.clone()]), secret.start - line.start);
        Self {
            extent: Extent::new(column, &text[secret.clone()]),
            line: (line.len() <= MAX_LINE_LENGTH).then(keep),
        }
    }

    pub fn line_text(&self) -> Option<&[u8]> {
        self.line.as_ref().map(|(line, _)| line.expose())
    }
}

/// The column at the end of `text`, which starts at `column`.
pub fn column_after(column: usize, text: &[u8]) -> usize {
    let (column, rest) = match memchr::memrchr(b'\n', text) {
        Some(newline) => (1, &text[newline + 1..]),
        None => (column, text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)),
    };
    // A character has one byte that is not a continuation byte. One of four bytes has two units.
    let units = |byte: &u8| usize::from(byte & 0xc0 != 0x80) + usize::from(*byte >= 0xf0);
    column + rest.iter().map(units).sum::<usize>()
}
