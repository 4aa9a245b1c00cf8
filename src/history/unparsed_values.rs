//! Finds the values of one key in text that no parser has read: comments, and stored versions of a
//! file that have a syntax error.

use std::ops::Range;

use crate::format::{Document, EncryptionTool, FileFormat, Template, line_start};
use crate::fs::TreePath;

/// What a purge leaves in the place of an unparsed value.
pub const PLACEHOLDER: &str = "purged";

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub struct UnparsedValue {
    /// The value in the file's text, without its quotes.
    pub range: Range<usize>,
    /// The value may continue on the next lines, and its end is not known.
    pub is_incomplete: bool,
}

/// The values of `key` in `text`, in order. `document` is `None` if it does not parse. In a nested
/// file, only the last segment of the key is compared, so a value may belong to another key.
pub fn unparsed_values(
    key: &str,
    path: &TreePath,
    text: &str,
    document: Option<&Document>,
) -> Vec<UnparsedValue> {
    let format = FileFormat::of(path);
    if !format.is_supported()
        || format.is_meant_to_be_committed()
        || document.is_some_and(|document| document.encrypted_by() == Some(EncryptionTool::Sops))
    {
        return Vec::new();
    }
    let is_nested = format.has_qualified_keys();
    let name = if is_nested { last_segment(key) } else { key };
    let mut values = Vec::<UnparsedValue>::new();
    for (at, _) in text.match_indices(name).filter(|_| !name.is_empty()) {
        if values.last().is_none_or(|last| last.range.end <= at)
            && document.is_none_or(|document| is_in_comment(document, at))
            && let Some(start) = value_start(text, at..at + name.len(), is_nested)
        {
            let is_json = text[..at].ends_with('"');
            values.extend(value_at(text, start, is_json));
        }
    }
    values
}

/// The name that a line of a nested file has for `key`.
pub fn last_segment(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key).trim_matches('"')
}

fn is_in_comment(document: &Document, at: usize) -> bool {
    let next = document.comments.partition_point(|comment| comment.end <= at);
    document.comments.get(next).is_some_and(|comment| comment.contains(&at))
}

/// Where the value starts, if the text at `name` is the key of an assignment.
fn value_start(text: &str, name: Range<usize>, is_nested: bool) -> Option<usize> {
    let mut before = &text[line_start(text, name.start)..name.start];
    let mut after = &text[name.end..];
    if is_nested {
        before = before.trim_end_matches(QUOTES);
        after = after.trim_start_matches(QUOTES);
    }
    let is_whole_name = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
    let before = before.trim_end().trim_end_matches("export").trim_end();
    let markers: &[char] =
        if is_nested { &['#', ';', '/', '*', '{', ',', '-', '.'] } else { &['#', '!'] };
    if !is_whole_name || !(before.is_empty() || before.ends_with(markers)) {
        return None;
    }
    // In a dotenv file, `# TOKEN: ask the team` is a description.
    let separators: &[char] = if is_nested || before.is_empty() { &['=', ':'] } else { &['='] };
    let value = after.trim_start_matches([' ', '\t']).strip_prefix(separators)?;
    let value = value.trim_start_matches([' ', '\t']);
    (!is_nested || !value.starts_with(['{', '['])).then_some(text.len() - value.len())
}

/// `None` for an empty value, and for a value that is only a reference.
fn value_at(text: &str, start: usize, is_json: bool) -> Option<UnparsedValue> {
    let rest = &text[start..];
    let line = rest.split(['\n', '\r']).next().unwrap_or(rest);
    let value = match rest.chars().next().filter(|c| QUOTES.contains(c)) {
        Some(quote) => quoted_value(text, start + 1, quote),
        None => {
            let mut bare = line.split(" #").next().unwrap_or(line);
            if is_json {
                bare = bare.split([',', '}']).next().unwrap_or(bare);
            }
            let is_block = bare.starts_with(['|', '>']) && bare.trim_end().len() <= 3;
            let length = if is_block { 0 } else { bare.trim_end().len() };
            UnparsedValue { range: start..start + length, is_incomplete: is_block }
        }
    };
    let written = &text[value.range.clone()];
    let is_empty = written.is_empty()
        || written == PLACEHOLDER
        || Template::parse(written).is_only_reference();
    match (is_empty, value.is_incomplete) {
        (false, _) => Some(value),
        (true, true) => Some(UnparsedValue { range: start..start, ..value }),
        (true, false) => None,
    }
}

/// The value whose opening `quote` is just before `start`.
fn quoted_value(text: &str, start: usize, quote: char) -> UnparsedValue {
    let rest = &text[start..];
    let line_length = rest.find(['\n', '\r']).unwrap_or(rest.len());
    let is_escaped = |at: usize| (at - rest[..at].trim_end_matches('\\').len()) % 2 == 1;
    let close = rest.match_indices(quote).map(|(at, _)| at).find(|at| !is_escaped(*at));
    // On a later line, a quote that does not end its line opens another value.
    let ends_line =
        |at: usize| rest[at + 1..].lines().next().is_none_or(|tail| tail.trim().is_empty());
    match close.filter(|at| *at < line_length || ends_line(*at)) {
        Some(length) => {
            let is_triple_quote = length == 0 && rest[1..].starts_with(quote);
            UnparsedValue { range: start..start + length, is_incomplete: is_triple_quote }
        }
        None => {
            let next_line = rest.lines().nth(1).unwrap_or("").trim();
            let is_other_line = next_line.is_empty()
                || next_line.starts_with(['#', '}', '['])
                || next_line.contains(['=', ':']);
            let length = rest[..line_length].trim_end().len();
            UnparsedValue { range: start..start + length, is_incomplete: !is_other_line }
        }
    }
}
