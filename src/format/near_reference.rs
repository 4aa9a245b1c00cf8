//! Finds text that was probably meant as a reference to a secret manager, but is not one.

use super::find_secret_references;

/// Which kind of reference the text resembles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NearReference {
    /// The whole value, as in `OP://a/b/c`, `op:/a/b/c` or `{{ op://a/b/c }}`.
    OnePassword,
    /// As in `Bearer op://a/b/c`.
    OnePasswordInText,
    /// As in `ref+vault:/a/b`.
    Other,
    /// As in `postgres://app:ref+pass://db@host`, where the reference would run on to the end.
    Unclosed,
}

/// The first near miss outside the real references of `value`.
pub fn find_near_reference(value: &str) -> Option<NearReference> {
    let mut position = 0;
    for found in find_secret_references(value) {
        if let Some(near) = search(&value[position..found.span.start], false) {
            return Some(near);
        }
        let is_closed = value[found.span.clone()].ends_with('+');
        let before = &value[position..found.span.start];
        if !is_closed && before.contains("://") && before.ends_with(':') && found.text.contains('@')
        {
            return Some(NearReference::Unclosed);
        }
        position = found.span.end;
    }
    search(&value[position..], position == 0)
}

fn search(text: &str, is_whole_value: bool) -> Option<NearReference> {
    let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-_.".contains(c);
    let is_padding = |c: char| c.is_whitespace() || "{}\"'".contains(c);
    for (colon, _) in text.match_indices(':') {
        let before = text[..colon].trim_end_matches(is_in_scheme);
        let (scheme, rest) = (&text[before.len()..colon], &text[colon + 1..]);
        if scheme.len() > 4 && scheme[..4].eq_ignore_ascii_case("ref+") {
            return Some(NearReference::Other);
        }
        if !scheme.eq_ignore_ascii_case("op") || !rest.starts_with('/') {
            continue;
        }
        let is_at_start = is_whole_value && before.chars().all(is_padding);
        let text_after = rest.split_once("}}").map_or("", |(_, after)| after);
        if is_at_start && text_after.chars().all(is_padding) {
            return Some(NearReference::OnePassword);
        }
        // With one slash, it may be a list of directories or a path on the host `op`.
        if rest.starts_with("//") {
            return Some(NearReference::OnePasswordInText);
        }
    }
    None
}
