//! Finds references to secret managers in a value: `op://VAULT/ITEM/FIELD` and `ref+NAME://PATH`.

use std::ops::Range;

use super::{Document, Entry};
use crate::value::Value;

const ONE_PASSWORD_PREFIX: &str = "op://";
const PREFIX: &str = "ref+";

/// One reference inside a value.
pub struct FoundReference<'a> {
    /// The reference, without the `+` that may end it.
    pub text: &'a str,
    /// The part of the value that the secret replaces.
    pub span: Range<usize>,
    /// The end of the part that is certainly a reference. A field of 1Password may have spaces in
    /// its name, so the words from here to the end of `span` may also be other text.
    pub certain_end: usize,
}

/// The references in `value`. An `op://` reference is always the whole value. A `ref+` reference
/// may stand inside a longer text, where `reference_length` says what ends it.
pub fn find_secret_references(value: &str) -> Vec<FoundReference<'_>> {
    if value.starts_with(ONE_PASSWORD_PREFIX) {
        let certain_end = end_of_first_word_of_field(value);
        return vec![FoundReference { text: value, span: 0..value.len(), certain_end }];
    }
    // The classifier asks about every value, and a search for one byte is the fastest way to say no.
    if !value.contains('+') {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(offset) = value[position..].find(PREFIX) {
        let start = position + offset;
        position = start + PREFIX.len();
        let rest = &value[position..];
        let is_inside_word = value[..start].ends_with(|c: char| c.is_ascii_alphanumeric());
        if is_inside_word || !starts_with_scheme(rest) {
            continue;
        }
        let end = position + reference_length(rest, value[..start].ends_with("://"));
        position = if value[end..].starts_with('+') { end + 1 } else { end };
        found.push(FoundReference {
            text: &value[start..end],
            span: start..position,
            certain_end: position,
        });
    }
    found
}

/// Whether `c` separates values in a command line, in JSON or XML, or in a connection string.
fn is_separator(c: char) -> bool {
    c.is_whitespace() || "\"'`\\,;<>|".contains(c)
}

/// The length of the `SCHEME://PATH` at the start of `text`. Whatever follows may be a password,
/// which must be masked and must not reach a provider.
fn reference_length(text: &str, is_user_of_url: bool) -> usize {
    let path_start = text.find("://").map_or(0, |at| at + "://".len());
    let mut has_options = false;
    let end = text[path_start..].find(|c| {
        has_options |= c == '?';
        c == '+' || is_separator(c) || (c == '&' && !has_options)
    });
    let path = &text[path_start..][..end.unwrap_or(text.len() - path_start)];
    let has_own_end = text[path_start + path.len()..].starts_with('+');
    // As in `postgres://REFERENCE:PASSWORD@HOST`.
    let user_and_password = path.rsplit_once('@').filter(|_| is_user_of_url && !has_own_end);
    path_start + user_and_password.and_then(|(it, _)| it.find(':')).unwrap_or(path.len())
}

/// Where the first word after `op://VAULT/ITEM/` ends.
fn end_of_first_word_of_field(value: &str) -> usize {
    let line = value.lines().next().unwrap_or(value);
    let field_start = line.match_indices('/').nth(3).map_or(0, |(at, _)| at);
    line[field_start..].find(is_separator).map_or(line.len(), |at| field_start + at)
}

fn starts_with_scheme(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    rest.len() < text.len() && rest.starts_with("://")
}

pub fn has_secret_reference(value: &str) -> bool {
    !find_secret_references(value).is_empty()
}

/// Whether `value` is one reference on one line, and has no other text.
pub fn is_only_secret_reference(value: &str) -> bool {
    (value.starts_with(ONE_PASSWORD_PREFIX) || value.starts_with(PREFIX))
        && !value.contains(['\n', '\r'])
        && find_secret_references(value).first().is_some_and(|it| it.span == (0..value.len()))
}

impl Document {
    /// The references that the value of `entry` spells out, before any variable is expanded.
    pub fn secret_references(&self, entry: &Entry) -> Vec<Value> {
        let value = self.unexpanded_value(entry);
        find_secret_references(value.expose()).iter().map(|it| Value::new(it.text)).collect()
    }

    /// Whether `entry` has no quotes, and has a reference with a `#`. Some loaders start a comment
    /// there, which would select another secret.
    pub fn has_unquoted_reference_with_hash(&self, entry: &Entry) -> bool {
        let written = &self.text.expose()[entry.value.clone()];
        entry.loader_dependent.is_some()
            && self.quoted_range(entry).is_none()
            && find_secret_references(written).iter().any(|found| found.text.contains('#'))
    }

    /// Each reference that the file spells out, with its entry.
    pub fn all_secret_references(&self) -> Vec<(&Entry, Value)> {
        // Most files have no reference, and a search of the whole text shows that quickly.
        let text = self.text.expose();
        if !text.contains(ONE_PASSWORD_PREFIX) && !text.contains(PREFIX) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for entry in &self.entries {
            found.extend(self.secret_references(entry).into_iter().map(|text| (entry, text)));
        }
        found
    }
}
