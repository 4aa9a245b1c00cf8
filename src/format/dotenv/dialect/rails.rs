//! The Ruby gem dotenv, in version 3.

use super::assignment::{Assignment, inside_quotes, remove_backslashes, with_unix_lines};
use crate::format::Template;
use crate::format::dotenv::loader::{Loader, LoaderResult};
use crate::format::dotenv::parse::ends_value;
use crate::format::dotenv::references::Rules;

pub fn read(assignment: &Assignment) -> LoaderResult {
    if !assignment.has_plain_key(".") {
        return LoaderResult::Skipped;
    }
    let rest = with_unix_lines(assignment.rest);
    let unquoted = || rest.split(['#', '\n']).next().unwrap_or("").trim_ascii();
    let value = with_its_quotes(&rest).unwrap_or_else(unquoted);
    if let Some(inside) = inside_quotes(value, '\'') {
        return LoaderResult::Value(Template::literal(inside));
    }
    let text = match inside_quotes(value, '"') {
        // `\n` and `\r` stay two characters.
        Some(inside) => inside.replace(r"\n", r"\\n").replace(r"\r", r"\\r"),
        None => value.to_owned(),
    };
    let rules = Rules { loader: Loader::Rails, escapes: "$" };
    LoaderResult::Value(rules.read(&remove_backslashes(&text, "$")))
}

/// The quoted text at the start of `rest`, if only a comment follows it.
fn with_its_quotes(rest: &str) -> Option<&str> {
    let quote = rest.chars().next().filter(|c| "'\"".contains(*c))?;
    let mut end = None;
    for (at, _) in rest.match_indices(quote).skip(1) {
        if ends_value(rest, at + 1) {
            end = Some(at + 1);
        }
        if !rest[..at].ends_with('\\') {
            break;
        }
    }
    Some(&rest[..end?])
}

/// Whether version 2.4 reads `raw_value` as version 3 does, and neither runs a command for it.
pub fn is_safe_to_write(raw_value: &str) -> bool {
    // Version 2.4 needs `\n` for a line break, and version 3 needs a real one.
    if raw_value.contains(['\n', '\r']) {
        return false;
    }
    if let Some(inside) = inside_quotes(raw_value, '\'') {
        // After a backslash, version 3 looks further down the file for the closing quote.
        return !inside.ends_with('\\');
    }
    match inside_quotes(raw_value, '"') {
        Some(inside) => {
            !inside.ends_with('\\')
                && ![r"\n", r"\r", "$("].iter().any(|text| inside.contains(text))
        }
        None => !raw_value.contains(['\\', '$']),
    }
}
