//! Finds the assignments, comments and unparsed lines of a dotenv file.

mod blank;
mod pasted;

use std::ops::Range;

use blank::is_blank;
pub use pasted::{base64_at_end, is_pasted_line, is_pasted_token};

use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::encoding::{Encoding, line_end, line_ranges};
use crate::format::{Document, Entry, FileFormat, Label, Template};
use crate::fs::TreePath;
use crate::value::Value;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Whether `text` is a valid variable name in a dotenv file.
pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}

/// Parses the text of a dotenv file. The only error is a quote that is never closed.
pub fn parse(path: &TreePath, source: Value, encoding: Encoding) -> Result<Document> {
    let text = source.expose();
    let mut entries = Vec::new();
    let mut comments = Vec::new();
    let mut unparsed_lines = Vec::new();
    let format = FileFormat::of(path);
    let label = format.has_envelope().then_some(Label::Encrypted);
    let mut start = 0;
    let mut line = 1;
    // A line of a PEM key that was pasted without quotes can end in `=`. Such a line must not be
    // read as an assignment.
    let mut in_pem_block = false;
    while start < text.len() {
        let (end, mut next) = line_end(text, start);
        let body = text[start..end].trim_start_matches(is_blank);
        let mut lines = 1;
        in_pem_block = in_pem_block && is_base64(body.trim_end_matches(is_blank));
        let is_assignment = |(key, rest): &(&str, &str)| {
            // Nearly every line has a value that starts with a letter or a digit.
            if rest.starts_with(|c: char| c.is_ascii_alphanumeric()) {
                return !in_pem_block;
            }
            // A pasted secret that lost its opening quote can still end with a closing quote.
            let is_unclosed =
                |inside: &&str| inside.is_empty() && value_span(text, end - 1, end).is_none();
            let rest = rest.strip_suffix(QUOTES).filter(is_unclosed).unwrap_or(rest);
            !in_pem_block && !is_pasted_line(key, rest, base64_at_end(&text[..start]))
        };
        if body.starts_with('#') {
            comments.push(end - body.len()..end);
        } else if let Some((key, rest)) = split_assignment(body).filter(is_assignment) {
            let value = value_span(text, end - rest.len(), end).ok_or_else(|| {
                Error::at(
                    Kind::Syntax,
                    path,
                    line,
                    format!("the value of {key} has no closing quote"),
                )
                .hint(FormatHint::CloseQuoteOrRestore)
            })?;
            let is_one_line = value.end <= end;
            let (last_end, after) =
                if is_one_line { (end, next) } else { line_end(text, value.end) };
            if let Some(at) = text[value.end..last_end].find('#') {
                comments.push(value.end + at..last_end);
            }
            next = after;
            lines = if is_one_line { 1 } else { line_ranges(&text[start..next]).count() };
            let raw_value = &text[value.clone()];
            let is_loader_dependent =
                raw_value.bytes().any(|byte| matches!(byte, b'$' | b'\\' | b'#' | b'`'));
            entries.push(Entry {
                key: key.to_owned(),
                line,
                template: parse_raw_value(raw_value),
                span: start..next,
                value,
                kind: None,
                label: label.clone(),
                via_alias: false,
                loader_dependent: is_loader_dependent.then(|| Value::new(raw_value)),
            });
        } else if !body.is_empty() {
            unparsed_lines.push((line, start..end));
        }
        in_pem_block |= lines == 1
            && body.as_bytes().contains(&b'-')
            && body.contains("-----BEGIN")
            && !body.contains("-----END")
            && !body.starts_with('#');
        start = next;
        line += lines;
    }
    Ok(Document {
        path: path.clone(),
        text: source,
        entries,
        shadowed: Vec::new(),
        comments,
        unparsed_lines,
        decryption_error: None,
        conflicts: None,
        format,
        encoding,
        tree: None,
        flat: None,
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
    let rest = rest.filter(|rest| rest.starts_with(is_name_char)).unwrap_or(line);
    let (key, rest) = rest.split_at(rest.find(|c| !is_name_char(c))?);
    let colon = || rest.strip_prefix(':').filter(|rest| rest.starts_with(is_blank));
    let rest = rest.trim_start_matches(is_blank).strip_prefix('=').or_else(colon)?;
    (!key.is_empty() && !key.starts_with('-')).then_some((key, rest))
}

/// The position of the value after `from`, in a line that ends at `end`. Returns `None` if the
/// value opens a quote that is never closed.
fn value_span(text: &str, from: usize, end: usize) -> Option<Range<usize>> {
    let rest = text[from..end].trim_start_matches(is_blank);
    let start = end - rest.len();
    if rest.is_empty() || start > from && rest.starts_with('#') {
        // After `KEY:` the space belongs to the separator.
        let space = if text[..from].ends_with(':') { text[from..].chars().next() } else { None };
        let at = from + space.map_or(0, char::len_utf8);
        return Some(at..at);
    }
    if let Some(quote) = rest.chars().next().filter(|c| QUOTES.contains(c)) {
        let close = closing_quote(text, start + 1, quote)?;
        if ends_value(text, close + 1) {
            return Some(start..close + 1);
        }
        // Text follows the closing quote. On the same line, the whole value counts as unquoted, as
        // in `'a'"b"`. On a later line, the quote that was found opens another value.
        if close >= end {
            return None;
        }
    }
    let mut matches = rest.match_indices('#').map(|(at, _)| at);
    let comment = matches.find(|at| rest[..*at].ends_with([' ', '\t'])).unwrap_or(rest.len());
    Some(start..start + rest[..comment].trim_end_matches(is_blank).len())
}

fn closing_quote(text: &str, from: usize, quote: char) -> Option<usize> {
    let mut matches = text[from..].match_indices(quote).map(|(at, _)| from + at);
    matches.find(|&at| {
        let before = &text[from..at];
        let escaped = (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
        // Single quotes have no escapes, so `'C:\'` is complete; but `'it\'s'` is one value.
        !escaped || quote != '"' && ends_value(text, at + 1)
    })
}

/// Whether only white space or a comment follows the offset `at` on its line.
pub(super) fn ends_value(text: &str, at: usize) -> bool {
    let rest = text[at..].trim_start_matches(is_blank);
    rest.is_empty() || rest.starts_with(['#', '\n', '\r'])
}

/// Splits a raw value into its quote character and the text between the quotes.
pub fn unquote(raw_value: &str) -> (Option<char>, &str) {
    match raw_value.chars().next().filter(|c| QUOTES.contains(c)) {
        Some(quote) if closing_quote(raw_value, 1, quote) == Some(raw_value.len() - 1) => {
            (Some(quote), &raw_value[1..raw_value.len() - 1])
        }
        _ => (None, raw_value),
    }
}

/// Parses a value as it is written in the file, including its quotes.
pub fn parse_raw_value(raw_value: &str) -> Template {
    let unix_lines = |inside: &str| inside.replace("\r\n", "\n").replace('\r', "\n");
    match unquote(raw_value) {
        (Some('"'), inside) => Template::parse_double_quoted(&unix_lines(inside)),
        (Some(_), inside) => Template::literal(&unix_lines(inside)),
        (None, bare) => Template::parse(bare),
    }
}
