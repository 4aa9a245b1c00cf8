//! Finds references to secret managers in a value: `op://VAULT/ITEM/FIELD` and `ref+NAME://PATH`.

use std::collections::BTreeSet;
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
}

/// The references in `value`. An `op://` reference is always the whole value. A `ref+` reference
/// may stand inside a longer text, where a `+` or the end of the line ends it.
pub fn find_secret_references(value: &str) -> Vec<FoundReference<'_>> {
    if value.starts_with(ONE_PASSWORD_PREFIX) {
        return vec![FoundReference { text: value, span: 0..value.len() }];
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
        let end = position + rest.find(['+', '\n', '\r']).unwrap_or(rest.len());
        position = if value[end..].starts_with('+') { end + 1 } else { end };
        found.push(FoundReference { text: &value[start..end], span: start..position });
    }
    found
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

    /// Each reference that the file spells out, with its key.
    pub fn secret_references_by_key(&self) -> BTreeSet<(String, Value)> {
        let all = self.all_secret_references().into_iter();
        all.map(|(entry, text)| (entry.key.clone(), text)).collect()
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
