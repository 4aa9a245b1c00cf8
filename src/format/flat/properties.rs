//! Reads and writes the syntax of `java.util.Properties`.

use std::fmt::Write;
use std::iter::Peekable;
use std::ops::Range;

use super::collector::{Collector, FoundValue};
use super::model::{Assignment, Block};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::format::encoding::{Encoding, line_end};
use crate::fs::TreePath;
use crate::value::Value;

const BLANKS: [char; 3] = [' ', '\t', '\u{c}'];

/// The search for a separator ends after this many lines, so that its cost stays linear.
const MAX_NAME_LINES: usize = 16;

/// Whether the `line`, without its line ending, goes on in the next line.
pub fn is_continued(line: &str) -> bool {
    (line.len() - line.trim_end_matches('\\').len()) % 2 == 1
}

/// Parses a `.properties` file. The only error is a `\u` that Java would reject too.
pub fn parse(path: &TreePath, source: Value, encoding: Encoding) -> Result<Document> {
    let text = source.expose();
    let mut found = Collector::new(path, text, None);
    let (mut start, mut number) = (0, 1);
    while start < text.len() {
        let (mut end, mut next) = line_end(text, start);
        let body = text[start..end].trim_start_matches(BLANKS);
        let (line, body_start) = (number, end - body.len());
        if body.starts_with(['#', '!']) {
            found.comments.push(body_start..end);
            if body_start == start && body[1..].trim_end() == "---" {
                found.extend_block(start);
                found.flat.blocks.push(Block { section: None, start, end: next });
            }
        } else if !matches!(body, "" | "\\")
            && (is_continued_assignment(text, body_start..end)
                || !found.take_pasted_line(line, start..end, next))
        {
            let mut line_start = start;
            while is_continued(&text[line_start..end]) && next < text.len() {
                line_start = next;
                (end, next) = line_end(text, next);
                number += 1;
            }
            add_assignment(&mut found, line, start..next, body_start..end)?;
        }
        (start, number) = (next, number + 1);
    }
    found.extend_block(text.len());
    Ok(found.finish(&source, encoding))
}

/// Whether the line `body` is continued, and has a separator there or in a later line. It is then
/// not the rest of a pasted secret.
fn is_continued_assignment(text: &str, body: Range<usize>) -> bool {
    let mut end = body.end;
    for _ in 0..MAX_NAME_LINES {
        if !is_continued(&text[body.start..end]) || end == text.len() {
            break;
        }
        end = line_end(text, line_end(text, end).1).0;
    }
    // Base64 can end with `=`, so a separator counts only if something else follows it.
    let mut from_separator =
        joined_chars(text, body.start..end).skip_while(|(_, c)| !ends_name(*c));
    end > body.end && from_separator.any(|(_, c)| c != '=')
}

fn ends_name(c: char) -> bool {
    c == '=' || c == ':' || BLANKS.contains(&c)
}

/// `span` is the whole lines of the assignment, and `body` is the same without the blanks at the
/// start and without the last line ending.
fn add_assignment(
    found: &mut Collector,
    line: usize,
    span: Range<usize>,
    body: Range<usize>,
) -> Result<()> {
    let mut chars = joined_chars(found.text, body.clone()).peekable();
    let mut name = String::new();
    let mut name_end = body.start;
    let mut is_escaped = false;
    while let Some((at, c)) = chars.next_if(|(_, c)| is_escaped || !ends_name(*c)) {
        is_escaped = c == '\\' && !is_escaped;
        name.push(c);
        name_end = at + c.len_utf8();
    }
    skip_blanks(&mut chars);
    chars.next_if(|(_, c)| matches!(c, '=' | ':'));
    skip_blanks(&mut chars);
    let raw = chars.peek().map_or(body.end, |(at, _)| *at)..body.end;
    let value: String = chars.map(|(_, c)| c).collect();
    let (Some(name), Some(value)) = (unescape(&name), unescape(&value)) else {
        let cause = r"not a valid properties file: `\u` needs four hexadecimal digits";
        return Err(
            Error::at(Kind::Syntax, found.path, line, cause).hint(FormatHint::DoubleBackslash)
        );
    };
    let block = found.current_block();
    let assignment = Assignment { name, name_span: body.start..name_end, block, assumes: None };
    found.add_entry(assignment, FoundValue { line, span, raw, text: Some(value) })
}

fn skip_blanks(chars: &mut Peekable<impl Iterator<Item = (usize, char)>>) {
    while chars.next_if(|(_, c)| BLANKS.contains(c)).is_some() {}
}

/// The characters of `body` with their offsets, without the marks and indentation of continuations.
fn joined_chars(text: &str, body: Range<usize>) -> impl Iterator<Item = (usize, char)> {
    let mut start = body.start;
    let lines = std::iter::from_fn(move || {
        if start >= body.end {
            return None;
        }
        let (end, next) = line_end(text, start);
        let line = text[start..end].trim_start_matches(BLANKS);
        start = next;
        Some((end - line.len(), &line[..line.len() - usize::from(is_continued(line))]))
    });
    lines.flat_map(|(start, line)| line.char_indices().map(move |(at, c)| (start + at, c)))
}

/// `None` if a `\u` is not followed by four hexadecimal digits.
fn unescape(text: &str) -> Option<String> {
    if !text.contains('\\') {
        return Some(text.to_owned());
    }
    // A character above U+FFFF is written as two escapes, one for each UTF-16 unit.
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next() {
                Some('u') => {
                    let digit = |unit: u32, _| Some(unit * 16 + chars.next()?.to_digit(16)?);
                    units.push(u16::try_from((0..4).try_fold(0, digit)?).ok()?);
                    continue;
                }
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => '\u{c}',
                Some(other) => other,
                None => break,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

/// `text` as a name or as a value. The result is ASCII, because Java reads a stream as Latin-1 and
/// a `Reader` usually as UTF-8.
pub(super) fn escape(text: &str, is_name: bool) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        match c {
            '\\' => escaped.push_str(r"\\"),
            '\t' => escaped.push_str(r"\t"),
            '\n' => escaped.push_str(r"\n"),
            '\r' => escaped.push_str(r"\r"),
            ' ' | '=' | ':' if is_name || at == 0 => escaped.extend(['\\', c]),
            '#' | '!' if is_name && at == 0 => escaped.extend(['\\', c]),
            // Many editors remove a space at the end of a line.
            ' ' if at + 1 == text.len() => escaped.push_str(r"\u0020"),
            ' '..='~' => escaped.push(c),
            _ => {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    _ = write!(escaped, r"\u{unit:04X}");
                }
            }
        }
    }
    escaped
}
