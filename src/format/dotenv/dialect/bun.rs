//! Bun's built-in loader. It expands references in every kind of quotes.

use super::assignment::{Assignment, with_unix_lines};
use crate::format::dotenv::loader::{Loader, LoaderResult};
use crate::format::dotenv::parse::unquote;
use crate::format::dotenv::references::Rules;

pub fn read(assignment: &Assignment) -> LoaderResult {
    if !assignment.has_plain_key(".-") {
        return LoaderResult::Skipped;
    }
    let rest = assignment.rest_of_file;
    let text = match quoted(rest) {
        Some(inside) if rest.starts_with('"') => expand_line_breaks(&with_unix_lines(inside)),
        Some(inside) => with_unix_lines(inside),
        None => rest.split(['#', '\n', '\r']).next().unwrap_or("").trim_ascii().to_owned(),
    };
    LoaderResult::Value(Rules { loader: Loader::Bun, escapes: "$" }.read(&text))
}

/// The text between the quotes at the start of `rest`. A backslash hides the next character in
/// every kind of quotes, so the closing quote may belong to a later line.
fn quoted(rest: &str) -> Option<&str> {
    let mut chars = rest.char_indices();
    let (_, quote) = chars.next().filter(|(_, c)| "\"'`".contains(*c))?;
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return Some(&rest[1..at]);
        }
        if c == '\\' {
            chars.next();
        }
    }
    None
}

/// Expands `\n` and `\r`. Two backslashes stay as they are, and escape nothing.
fn expand_line_breaks(text: &str) -> String {
    let pieces = text.split(r"\\").map(|piece| piece.replace(r"\n", "\n").replace(r"\r", "\r"));
    pieces.collect::<Vec<_>>().join(r"\\")
}

/// Whether older versions of Bun read `raw_value` as the current one does. They drop every `$` that
/// is not escaped, and keep the backslash before a `$` that ends the value.
pub fn is_safe_to_write(raw_value: &str) -> bool {
    let (_, inside) = unquote(raw_value);
    let is_right = |at: usize| inside[..at].ends_with('\\') != (at + 1 == inside.len());
    inside.match_indices('$').all(|(at, _)| is_right(at))
}
