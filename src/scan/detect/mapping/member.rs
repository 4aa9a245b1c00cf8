//! A member of a mapping, and the scalars that both styles of mapping have.

use std::ops::Range;

/// A key and its value. A scalar has no quotes here, and its escapes are left as they are.
pub struct Member {
    pub key: Range<usize>,
    pub value: Range<usize>,
    pub is_quoted: bool,
}

pub fn skip_whitespace(text: &[u8], at: usize) -> usize {
    text.len() - text[at..].trim_ascii_start().len()
}

/// If a string starts at `start`, the position of its closing quote.
pub fn closing_quote(text: &[u8], start: usize) -> Option<usize> {
    let quote = *text.get(start).filter(|byte| b"\"'".contains(byte))?;
    let mut at = start + 1;
    loop {
        match text.get(at..)? {
            [b'\\', ..] if quote == b'"' => at += 2,
            [b'\'', b'\'', ..] if quote == b'\'' => at += 2,
            [byte, ..] if *byte == quote => return Some(at),
            _ => at += 1,
        }
    }
}
