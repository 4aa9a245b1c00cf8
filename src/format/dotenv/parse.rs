//! Finds the assignments, comments and stray lines of a dotenv file.

mod pasted;

use std::ops::Range;

pub use pasted::is_pasted_token;
use pasted::{base64_at_end, is_pasted_line};

use crate::error::{Error, Kind, Result};
use crate::format::encoding::{Encoding, line_end, line_ranges};
use crate::format::{Document, Entry, Label, Template, is_encrypted};
use crate::fs::TreePath;
use crate::value::Value;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn is_key(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_key_char)
}

fn is_key_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}

/// Spaces within a line, with the invisible ones that come along when text is pasted or joined.
fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{a0}' | '\u{feff}' | '\u{200b}')
}

pub fn parse(path: &TreePath, source: Value, encoding: Encoding) -> Result<Document> {
    let text = source.expose();
    let (mut entries, mut comments, mut strays) = (Vec::new(), Vec::new(), Vec::new());
    let (mut start, mut line, label) = (0, 1, is_encrypted(path).then_some(Label::Encrypted));
    // The body of a key pasted without quotes can end in `=`, which must not make it a name.
    let mut in_pasted_key = false;
    while start < text.len() {
        let (end, mut next) = line_end(text, start);
        let body = text[start..end].trim_start_matches(is_blank);
        let mut lines = 1;
        in_pasted_key = in_pasted_key && is_base64(body.trim_end_matches(is_blank));
        let is_assignment = |(key, rest): &(&str, &str)| {
            // Nearly every line has a value that starts with a letter or a digit.
            if rest.starts_with(|c: char| c.is_ascii_alphanumeric()) {
                return !in_pasted_key;
            }
            // A secret that lost its opening quote still has its closing one.
            let is_unclosed = |it: &&str| it.is_empty() && value_span(text, end - 1, end).is_none();
            let rest = rest.strip_suffix(QUOTES).filter(is_unclosed).unwrap_or(rest);
            !in_pasted_key && !is_pasted_line(key, rest, base64_at_end(&text[..start]))
        };
        if body.starts_with('#') {
            comments.push(end - body.len()..end);
        } else if let Some((key, rest)) = split_assignment(body).filter(is_assignment) {
            let value = value_span(text, end - rest.len(), end).ok_or_else(|| {
                Error::at(
                    Kind::Syntax,
                    path,
                    line,
                    format!("the quote that opens {key} is never closed"),
                )
                .hint("close it, or bring back an earlier version with `git env snapshot restore`")
            })?;
            let is_one_line = value.end <= end;
            let (last_end, after) =
                if is_one_line { (end, next) } else { line_end(text, value.end) };
            if let Some(at) = text[value.end..last_end].find('#') {
                comments.push(value.end + at..last_end);
            }
            next = after;
            lines = if is_one_line { 1 } else { line_ranges(&text[start..next]).count() };
            let spelled = &text[value.clone()];
            let is_disputed =
                spelled.bytes().any(|byte| matches!(byte, b'$' | b'\\' | b'#' | b'`'));
            entries.push(Entry {
                key: key.to_owned(),
                line,
                template: read_spelling(spelled),
                span: start..next,
                value,
                kind: None,
                label: label.clone(),
                borrowed: false,
                disputed: is_disputed.then(|| Value::new(spelled)),
            });
        } else if !body.is_empty() {
            strays.push((line, start..end));
        }
        in_pasted_key |= lines == 1
            && body.as_bytes().contains(&b'-')
            && body.contains("-----BEGIN")
            && !body.contains("-----END")
            && !body.starts_with('#');
        (start, line) = (next, line + lines);
    }
    let (path, shadowed) = (path.clone(), Vec::new());
    Ok(Document {
        path,
        text: source,
        entries,
        shadowed,
        comments,
        strays,
        locked: None,
        encoding,
        tree: None,
        index: Default::default(),
    })
}

fn is_base64(line: &str) -> bool {
    let body = line.trim_end_matches('=');
    !body.is_empty() && body.as_bytes().iter().all(is_base64_byte)
}

fn is_base64_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(byte)
}

/// Splits `[export] KEY = rest` or `KEY: rest`.
pub(super) fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let exported = line.strip_prefix("export").filter(|rest| rest.starts_with(is_blank));
    let rest = exported.map(|rest| rest.trim_start_matches(is_blank));
    let rest = rest.filter(|rest| rest.starts_with(is_key_char)).unwrap_or(line);
    let (key, rest) = rest.split_at(rest.find(|c| !is_key_char(c))?);
    let colon = || rest.strip_prefix(':').filter(|rest| rest.starts_with(is_blank));
    let rest = rest.trim_start_matches(is_blank).strip_prefix('=').or_else(colon)?;
    (!key.is_empty() && !key.starts_with('-')).then_some((key, rest))
}

/// Where the value that follows `from` lies. `None` if it opens a quote that is never closed.
fn value_span(text: &str, from: usize, end: usize) -> Option<Range<usize>> {
    let rest = text[from..end].trim_start_matches(is_blank);
    let start = end - rest.len();
    if rest.is_empty() || start > from && rest.starts_with('#') {
        // After `KEY:` the space belongs to the separator.
        let space = text[..from].ends_with(':').then(|| text[from..].chars().next()).flatten();
        let at = from + space.map_or(0, char::len_utf8);
        return Some(at..at);
    }
    if let Some(quote) = rest.chars().next().filter(|c| QUOTES.contains(c)) {
        let close = closing_quote(text, start + 1, quote)?;
        if ends_value(text, close + 1) {
            return Some(start..close + 1);
        }
        // Text after the quote: on the same line the whole is unquoted text, as in `'a'"b"`. On a
        // later line, what was found is the opening quote of another value.
        if close >= end {
            return None;
        }
    }
    let mut marks = rest.match_indices('#').map(|(at, _)| at);
    let comment = marks.find(|at| rest[..*at].ends_with([' ', '\t'])).unwrap_or(rest.len());
    Some(start..start + rest[..comment].trim_end_matches(is_blank).len())
}

fn closing_quote(text: &str, from: usize, quote: char) -> Option<usize> {
    let mut marks = text[from..].match_indices(quote).map(|(at, _)| from + at);
    marks.find(|&at| {
        let before = &text[from..at];
        let escaped = (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
        // Single quotes have no escapes, so `'C:\'` is complete; but `'it\'s'` is one value.
        !escaped || quote != '"' && ends_value(text, at + 1)
    })
}

pub(super) fn ends_value(text: &str, at: usize) -> bool {
    let rest = text[at..].trim_start_matches(is_blank);
    rest.is_empty() || rest.starts_with(['#', '\n', '\r'])
}

/// The quote around a spelled value, and what is inside it.
pub fn unquote(spelled: &str) -> (Option<char>, &str) {
    match spelled.chars().next().filter(|c| QUOTES.contains(c)) {
        Some(quote) if closing_quote(spelled, 1, quote) == Some(spelled.len() - 1) => {
            (Some(quote), &spelled[1..spelled.len() - 1])
        }
        _ => (None, spelled),
    }
}

/// What a spelled value means.
pub fn read_spelling(spelled: &str) -> Template {
    let unix_lines = |inside: &str| inside.replace("\r\n", "\n").replace('\r', "\n");
    match unquote(spelled) {
        (Some('"'), inside) => Template::parse_double_quoted(&unix_lines(inside)),
        (Some(_), inside) => Template::literal(&unix_lines(inside)),
        (None, bare) => Template::parse(bare),
    }
}
