//! Reads a mapping in braces, as JSON and the flow style of YAML write it.

use std::ops::Range;

use super::member::{Member, closing_quote, skip_whitespace};

/// The brace that opens the mapping with a key at `key`.
pub fn opening_brace(text: &[u8], key: usize, limit: usize) -> Option<usize> {
    let (mut depth, mut quote) = (0usize, None);
    for at in (limit..key).rev() {
        let is_escaped =
            || text[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        match text[at] {
            byte @ (b'"' | b'\'') if quote.is_none_or(|open| open == byte) && !is_escaped() => {
                quote = if quote.is_some() { None } else { Some(byte) };
            }
            // A string does not span lines, so that quote was an apostrophe in a comment.
            b'\n' => quote = None,
            _ if quote.is_some() => {}
            b'}' => depth += 1,
            b'{' if depth == 0 => return Some(at),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The members of the mapping that opens at `brace`, and its end.
pub fn flow_members(text: &[u8], brace: usize) -> (Vec<Member>, usize) {
    let scalar = |range: Range<usize>| {
        let start = skip_whitespace(&text[..range.end], range.start);
        match closing_quote(&text[..range.end], start) {
            Some(end) => (start + 1..end, true),
            None => (start..start + text[start..range.end].trim_ascii_end().len(), false),
        }
    };
    let mut members = Vec::new();
    let (mut at, mut start, mut colon, mut depth) = (brace + 1, brace + 1, None, 0usize);
    while let Some(byte) = text.get(at) {
        match byte {
            b'"' | b'\'' if !text[at - 1].is_ascii_alphanumeric() => {
                at = closing_quote(text, at).unwrap_or(text.len());
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            b':' if depth == 0 => colon = colon.or(Some(at)),
            b',' | b'}' if depth == 0 => {
                if let Some(colon) = colon.take() {
                    let (value, is_quoted) = scalar(colon + 1..at);
                    members.push(Member { key: scalar(start..colon).0, value, is_quoted });
                }
                if *byte == b'}' {
                    break;
                }
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    (members, at.min(text.len()))
}
