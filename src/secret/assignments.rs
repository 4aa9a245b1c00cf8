//! Finds assignments such as `password=...` in any text, in linear time.

use std::ops::Range;

use super::hashes::is_source_file;
use super::randomness::{is_uuid, may_be_short_key};
use super::ranges::runs;
use super::urls::is_reference;

/// The value of each `name=value`, `"name": "value"` or `--name value` that is a secret because of
/// its name. In free text, `password is value` counts too, and an unquoted value extends to the end
/// of its line.
///
/// `may_be_secret` is a quick test of the name. `is_secret` decides, given the name and the value.
pub fn assigned_secrets(
    text: &str,
    is_free_text: bool,
    may_be_secret: impl Fn(&str) -> bool,
    is_secret: impl Fn(&str, &str) -> bool,
) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut skip_until = 0;
    for name_range in runs(text, |b| b.is_ascii_alphanumeric() || b"_.-".contains(&b)) {
        if name_range.start < skip_until {
            continue;
        }
        let before = &text[..name_range.start];
        let rest = &text[name_range.end..];
        let name = &text[name_range];
        let default = if before.ends_with("${") { rest.strip_prefix(":-") } else { None };
        let Some(value) = default.or_else(|| after_separator(name, rest, is_free_text)) else {
            continue;
        };
        // In `src/auth.js: Unexpected token`, the name is a file.
        if !may_be_secret(name) || before.ends_with(['/', '\\']) && is_source_file(name) {
            continue;
        }
        let start = text.len() - value.len();
        let terminators: &[char] = if default.is_some() {
            &['\n', '\r', '}']
        } else {
            value_terminators(before, value, is_free_text)
        };
        let span = value_span(name, value, terminators);
        let assigned = &value[span.clone()];
        // In `SECRET=false # comment`, only the first word is the value. The comment is searched
        // next.
        let first_word = assigned.split([' ', '\t']).next().unwrap_or(assigned);
        let has_comment = assigned[first_word.len()..].trim_start().starts_with('#');
        let candidate = if has_comment { first_word } else { assigned };
        let is_masked = is_secret(name, candidate)
            && !is_reference(candidate)
            && !["{", "["].contains(&candidate.trim());
        if is_masked {
            found.push(start + span.start..start + span.end);
        }
        // Searching again inside a very long value would take quadratic time.
        skip_until = start + if is_masked || assigned.len() > 4096 { span.end } else { 0 };
    }
    found
}

/// The generated values in a list of HTTP headers, such as `x-team=KEY,x-dataset=shop`. Each
/// provider has its own name for the header with its key, so the names do not decide.
pub fn header_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = runs(text, |b| b.is_ascii_graphic() && !b"=:,;\"'{}".contains(&b));
    words.filter(|word| is_uuid(&text[word.clone()]) || may_be_short_key(&text[word.clone()], 8))
}

/// The characters that end an unquoted `value`. `before` is the text before its name.
fn value_terminators(before: &str, value: &str, is_free_text: bool) -> &'static [char] {
    if before.ends_with(['?', '&']) {
        return &['\n', '\r', ' ', '\t', '&'];
    }
    if is_free_text && !before.ends_with(';') {
        return &['\n', '\r'];
    }
    let value_start = &value[..value.floor_char_boundary(256)];
    let is_connection_string = before.trim_end_matches(' ').ends_with(';')
        || value_start.lines().next().is_some_and(|line| line.contains(';'));
    // In a connection string, a password can contain spaces and `&`.
    if is_connection_string { &['\n', '\r', ';'] } else { &['\n', '\r', ' ', '\t'] }
}

/// The text after the `=`, `=>`, `:`, `is` or space that separates `name` from its value. `rest` is
/// the text after the name.
fn after_separator<'a>(name: &str, rest: &'a str, is_free_text: bool) -> Option<&'a str> {
    let unquoted = rest.trim_start_matches(['\\', '"', '\'']);
    let next = unquoted.trim_start_matches([' ', '\t']);
    let is_quoted = unquoted.len() < rest.len();
    let has_space = next.len() < unquoted.len();
    let value = if let Some(value) = next.strip_prefix("=>").or_else(|| next.strip_prefix('=')) {
        value
    } else if let Some(value) = next.strip_prefix(':')
// Without a space or quotes, the colon is more likely part of `http://auth:8080`.
&& (is_quoted || value.starts_with([' ', '\t']))
    {
        value
    } else if is_free_text
        && has_space
        && let Some(value) =
            ["is ", "was ", "is: ", "was: "].iter().find_map(|verb| next.strip_prefix(verb))
        && name.to_lowercase().contains("pass")
    {
        value
    } else if has_space && name.starts_with("--") && !next.starts_with('-') {
        next
    } else {
        return None;
    };
    Some(value.trim_start_matches([' ', '\t']))
}

/// The length of the authorization scheme, such as `Bearer `, that `value` starts with.
pub fn scheme_length(value: &[u8]) -> Option<usize> {
    let starts = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    ["Bearer ", "Basic ", "Token "].into_iter().find(starts).map(str::len)
}

/// The range of the assigned value within `rest`, which is all the text after the separator. Quotes
/// and a known authorization scheme are left out.
fn value_span(name: &str, rest: &str, terminators: &[char]) -> Range<usize> {
    if let Some(quote) = rest.chars().next().filter(|c| "\"'`".contains(*c)) {
        let mut closing_quotes = rest.match_indices(quote).skip(1).map(|(at, _)| at);
        let close = closing_quotes.find(|at| !rest[..*at].ends_with('\\'));
        return 1..close.or_else(|| rest.find(['\n', '\r'])).unwrap_or(rest.len());
    }
    // ODBC puts a value that holds `;` in braces.
    let terminators = if rest.starts_with('{') && terminators.contains(&';') {
        &['\n', '\r', '}']
    } else {
        terminators
    };
    // Under any other name, `basic` is more likely the password itself.
    let is_header = name.to_ascii_lowercase().ends_with("authorization");
    let may_have_scheme = is_header || rest.starts_with(char::is_uppercase);
    let start = if may_have_scheme { scheme_length(rest.as_bytes()).unwrap_or(0) } else { 0 };
    let end_from =
        |from: usize| rest[from..].find(terminators).map_or(rest.len(), |end| from + end);
    let end = end_from(start);
    // An unknown first word may be a scheme or the credential, so mask it and the second word.
    let includes_second_word = start == 0
        && rest[end..].starts_with(' ')
        && rest[..end].bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && is_header;
    start..if includes_second_word { end_from(end + 1) } else { end }
}
