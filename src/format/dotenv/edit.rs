//! Splices one change into the text of a dotenv file.

use std::ops::Range;

use super::parse::{split_assignment, unquote};
use super::spell;
use crate::format::encoding::{line_end, line_start, newline_of};
use crate::format::{Document, Setting};

/// The text of `document` with `key` changed.
pub fn edit(document: &Document, key: &str, setting: &Setting) -> String {
    let text = document.text.expose();
    let entry = document.get(key);
    let quote = entry.and_then(|entry| unquote(&text[entry.value.clone()]).0);
    let newline = newline_of(text);
    let spelled = match setting {
        Setting::Literal(value) | Setting::Typed(_, value) => {
            spell::literal(value.expose(), quote).replace('\n', newline)
        }
        Setting::Template(value) => spell::template(value.expose()).replace('\n', newline),
        Setting::Spelled(value) => value.expose().to_owned(),
        Setting::Unset => return remove(document, key),
        Setting::Whole(text) => return text.expose().to_owned(),
    };
    let Some(entry) = entry else { return insert(document, key, &spelled) };
    let (before, after) = (&text[..entry.value.start], &text[entry.value.end..]);
    // Some loaders take the comment after an empty value for the value.
    let commented = after.trim_start_matches([' ', '\t']).starts_with('#');
    let spelled = if spelled.is_empty() && commented { "\"\"" } else { &spelled };
    let gap = if after.starts_with('#') && unquote(spelled).0.is_none() { " " } else { "" };
    [before, spelled, gap, after].concat()
}

/// Removes every assignment of `key`, so that no earlier duplicate takes over.
fn remove(document: &Document, key: &str) -> String {
    let mut text = document.text.expose().to_owned();
    for entry in document.entries.iter().rev().filter(|entry| entry.key == key) {
        text.replace_range(entry.span.clone(), "");
    }
    text
}

/// Where the first value that refers to `key` starts, with the comments above it, unless `spelled`
/// itself refers to something from there on.
fn first_use(document: &Document, key: &str, spelled: &str) -> Option<usize> {
    let text = document.text.expose();
    let refers =
        |value: &str, name: &str| value.contains('$') && references_in(value).any(|it| it == name);
    let first = document.entries.iter().position(|entry| {
        entry.template.as_literal().is_none() && refers(&text[entry.value.clone()], key)
    })?;
    let later = &document.entries[first..];
    let above = |start: usize, comment: &Range<usize>| {
        let is_next = line_end(text, comment.end).1 == start
            && line_start(text, comment.start) == comment.start;
        if is_next { comment.start } else { start }
    };
    later
        .iter()
        .all(|entry| !refers(spelled, &entry.key))
        .then(|| document.comments.iter().rev().fold(later[0].span.start, above))
}

/// Every word after a `$`, since loaders differ in which of those they expand.
pub fn references_in(spelled: &str) -> impl Iterator<Item = &str> {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    spelled
        .split('$')
        .skip(1)
        .filter_map(move |rest| rest.trim_start_matches('{').split(is_end).next())
}

/// Adds `key` below its commented-out default, or else at the end; but above whatever refers to it.
fn insert(document: &Document, key: &str, spelled: &str) -> String {
    let text = document.text.expose();
    let is_default = |comment: &str| {
        let assignment = comment.trim_start_matches(['#', ' ', '\t']);
        split_assignment(assignment).is_some_and(|(name, _)| name == key)
    };
    let default = document.comments.iter().rfind(|comment| is_default(&text[(*comment).clone()]));
    // A value can only refer to what is above it, so one with references goes last.
    let default = default.filter(|_| !spelled.contains('$'));
    let usual = default.map_or(text.len(), |comment| line_end(text, comment.end).1);
    let (before, after) =
        text.split_at(first_use(document, key, spelled).map_or(usual, |at| at.min(usual)));

    // A file that is sourced by a shell exports every line, and needs this one exported too.
    let mut lines = document.entries.iter().map(|entry| text[entry.span.clone()].trim_start());
    let exported = !document.entries.is_empty() && lines.all(|line| line.starts_with("export "));
    let line = format!("{}{key}={spelled}", if exported { "export " } else { "" });

    let newline = newline_of(text);
    if before.is_empty() || before.ends_with(['\n', '\r']) {
        [before, &line, newline, after].concat()
    } else {
        [before, newline, &line, newline].concat()
    }
}
