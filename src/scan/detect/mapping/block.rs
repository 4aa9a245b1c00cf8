//! Reads a YAML mapping that is written with indentation.

use std::ops::Range;

use super::member::{Member, closing_quote, skip_whitespace};

/// The members of the mapping that has a key at `key`, and its end. Nothing before `limit` is read.
pub fn members_around(text: &[u8], key: usize, limit: usize) -> (Vec<Member>, usize) {
    let column = key - line_start(text, key);
    block_members(text, first_block_line(text, key, limit), column, Some(key))
}

/// The members of the mapping that starts at `start` and fills the rest of `text`.
pub fn members_from(text: &[u8], start: usize) -> Vec<Member> {
    let first = lines(text, line_start(text, start)).find(|line| !line.is_ignored());
    first.map_or(Vec::new(), |line| block_members(text, line.start, line.column, None).0)
}

/// One line of YAML.
struct Line<'a> {
    start: usize,
    column: usize,
    /// The text without its indentation and its line ending.
    content: &'a [u8],
}

impl<'a> Line<'a> {
    fn at(text: &'a [u8], start: usize) -> Self {
        let line = &text[start..line_end(text, start)];
        let column = line.iter().take_while(|byte| **byte == b' ').count();
        Self { start, column, content: line[column..].trim_ascii_end() }
    }

    fn end(&self) -> usize {
        self.start + self.column + self.content.len()
    }

    /// Whether the line is blank, a comment, or a template's directive, which can have any column.
    fn is_ignored(&self) -> bool {
        matches!(self.content, [] | [b'#', ..] | [b'{', b'{' | b'%', ..] | [b'<', b'%', ..])
    }

    /// The line as a list item's first line, if that item's keys are in this `column`.
    fn as_item(&self, column: usize) -> Option<Self> {
        let (dashes, content) = self.content.split_at_checked(column.checked_sub(self.column)?)?;
        let is_item = dashes.ends_with(b" ") && dashes.iter().all(|byte| b" -".contains(byte));
        is_item.then_some(Self { start: self.start, column, content })
    }

    /// The key without its quotes, and the position after its colon.
    fn key(&self) -> Option<(Range<usize>, usize)> {
        let is_separator =
            |at: &usize| self.content.get(at + 1).is_none_or(u8::is_ascii_whitespace);
        let colon = memchr::memchr_iter(b':', self.content).find(is_separator)?;
        let start = self.start + self.column;
        let key = self.content[..colon].trim_ascii_end();
        let quote = usize::from(matches!(key, [b'"', .., b'"'] | [b'\'', .., b'\'']));
        Some((start + quote..start + key.len() - quote, start + colon + 1))
    }
}

fn line_start(text: &[u8], at: usize) -> usize {
    let byte_order_mark = if text[..at].starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    memchr::memrchr(b'\n', &text[..at]).map_or(byte_order_mark, |line_break| line_break + 1)
}

fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

fn lines(text: &[u8], start: usize) -> impl Iterator<Item = Line<'_>> {
    let next = |start: &usize| Some(line_end(text, *start) + 1).filter(|next| *next < text.len());
    std::iter::successors(Some(start), next).map(|start| Line::at(text, start))
}

/// The start of the first line of the block mapping that has a key at `key`.
fn first_block_line(text: &[u8], key: usize, limit: usize) -> usize {
    let own = Line::at(text, line_start(text, key));
    let column = key - own.start;
    let name = |line: &Line| line.key().map(|(key, _)| &text[key]);
    if own.column < column {
        return own.start;
    }
    let (mut first, mut start) = (own.start, own.start);
    while start > limit && text[start - 1] == b'\n' {
        start = line_start(text, start - 1);
        let line = Line::at(text, start);
        if line.is_ignored() || line.column > column {
            continue;
        }
        if line.column < column {
            return if line.as_item(column).is_some() { start } else { first };
        }
        match name(&line) {
            // The same key again belongs to another branch of a template.
            Some(other) if Some(other) == name(&own) => return own.start,
            Some(_) => first = start,
            None if line.content.starts_with(b"- ") => {}
            None => break,
        }
    }
    first
}

/// The members in this `column` from the line at `start` on, and the end of the last one. A second
/// key with the same name as the key at `unique_key` starts another mapping.
fn block_members(
    text: &[u8],
    start: usize,
    column: usize,
    unique_key: Option<usize>,
) -> (Vec<Member>, usize) {
    let mut members: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let mut unique_name = None;
    for line in lines(text, start) {
        let line = if line.start == start { line.as_item(column).unwrap_or(line) } else { line };
        if line.column > column || line.column == column && line.content.starts_with(b"- ") {
            if let Some((_, value)) = members.last_mut().filter(|_| !line.content.is_empty()) {
                value.end = line.end();
            }
        } else if !line.is_ignored() {
            let Some((key, value)) = line.key().filter(|_| line.column == column) else { break };
            if unique_name == Some(&text[key.clone()]) {
                break;
            }
            if Some(line.start + column) == unique_key {
                unique_name = Some(&text[key.clone()]);
            }
            members.push((key, value..line.end()));
        }
    }
    let end = members.last().map_or(start, |(_, value)| value.end);
    (members.into_iter().map(|(key, value)| block_member(text, key, value)).collect(), end)
}

/// Removes the tag, anchor, block indicator, quotes and comments around a value.
fn block_member(text: &[u8], key: Range<usize>, value: Range<usize>) -> Member {
    let text = &text[..value.end];
    let mut start = skip_whitespace(text, value.start);
    let is_on_first_line = |at: usize| !text[value.start..at].contains(&b'\n');
    for signs in [&b"!&"[..], b"!&", b"|>", b"#"] {
        if text.get(start).is_some_and(|byte| signs.contains(byte)) && is_on_first_line(start) {
            let word = text[start..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
            let end = if signs == b"#" { line_end(text, start) } else { start + word };
            start = skip_whitespace(text, end);
        }
    }
    let is_one_line = line_end(text, start) == text.len();
    if let Some(end) = closing_quote(text, start).filter(|_| is_on_first_line(start) || is_one_line)
        && text.get(end + 1) != Some(&b':')
    {
        return Member { key, value: start + 1..end, is_quoted: true };
    }
    let comment = memchr::memmem::find(&text[start..], b" #").filter(|_| is_on_first_line(start));
    let value = text[start..comment.map_or(text.len(), |length| start + length)].trim_ascii_end();
    Member { key, value: start..start + value.len(), is_quoted: false }
}
