//! Chooses the place of each new line in a dotenv file.
//!
//! A new variable goes below its commented-out default, or else at the end. There is one
//! exception: a loader expands a reference only to a variable further up, so the new variable goes
//! above the first value that refers to it.

use std::collections::HashMap;
use std::ops::Range;

use super::parse::split_assignment;
use crate::format::Document;
use crate::format::encoding::{line_end, line_ending_of, line_start};

/// The longest chain of new lines, each placed above the previous line, in a single pass. A
/// `Position` grows with each line of the chain, so a longer chain would take quadratic memory.
const CHAIN_LIMIT: usize = 256;

/// Where a line is, among the old lines and the new ones. Positions sort from top to bottom.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// The byte offset in the old text.
    offset: usize,
    /// Orders the lines that share an offset. It always ends with `usize::MAX`.
    rank: Vec<usize>,
}

impl Position {
    /// The position of the old line that starts at `offset`, or of the end of the text.
    fn at(offset: usize) -> Self {
        Self { offset, rank: vec![usize::MAX] }
    }

    /// A position just above `self`. The higher `number` is, the closer the result is to `self`.
    fn above(&self, number: usize) -> Self {
        let mut rank = self.rank.clone();
        rank.insert(rank.len() - 1, number);
        Self { offset: self.offset, rank }
    }
}

/// Every name that follows a `$` in a raw value. Loaders differ in which of them they expand.
pub fn references_in(raw_value: &str) -> impl Iterator<Item = &str> {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    raw_value
        .split('$')
        .skip(1)
        .filter_map(move |rest| rest.trim_start_matches('{').split(is_end).next())
}

/// The text of `document` with a line for each key and raw value. `None` if the lines form a
/// chain of references that is too long for one pass.
pub fn with_new_lines(document: &Document, assignments: &[(&str, String)]) -> Option<String> {
    let text = document.text.expose();
    let defaults = commented_defaults(document);
    let mut first_uses = first_uses(document);
    let mut positions = HashMap::<&str, Position>::new();
    for ((key, raw_value), number) in assignments.iter().zip(1..) {
        // A value can only refer to what is above it, so a value with references goes last.
        let mut position = match defaults.get(key) {
            Some(offset) if !raw_value.contains('$') => Position::at(*offset).above(0),
            _ => Position::at(text.len()).above(number),
        };
        if let Some(first_use) = first_uses.get(key) {
            let is_defined_above = |name: &str| match (positions.get(name), document.get(name)) {
                (Some(position), _) => position < first_use,
                (None, Some(entry)) => Position::at(entry.span.start) < *first_use,
                (None, None) => true,
            };
            if references_in(raw_value).all(is_defined_above) {
                position = position.min(first_use.above(number));
            }
        }
        if position.rank.len() > CHAIN_LIMIT {
            return None;
        }
        // In single quotes, a `$` is text.
        if !raw_value.starts_with('\'') {
            for name in references_in(raw_value) {
                if first_uses.get(name).is_none_or(|first_use| position < *first_use) {
                    first_uses.insert(name, position.clone());
                }
            }
        }
        positions.insert(key, position);
    }
    Some(insert_lines(document, assignments, &positions))
}

/// The text of `document` with the line of each assignment inserted at its position.
fn insert_lines(
    document: &Document,
    assignments: &[(&str, String)],
    positions: &HashMap<&str, Position>,
) -> String {
    let text = document.text.expose();
    // A file that is sourced by a shell exports every line, and needs the new lines exported too.
    let mut old_lines = document.entries.iter().map(|entry| text[entry.span.clone()].trim_start());
    let exports = !document.entries.is_empty() && old_lines.all(|line| line.starts_with("export "));
    let prefix = if exports { "export " } else { "" };
    let newline = line_ending_of(text);

    let mut lines: Vec<_> =
        assignments.iter().map(|(key, raw_value)| (&positions[key], *key, raw_value)).collect();
    lines.sort();
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for (position, key, raw_value) in lines {
        edited.push_str(&text[copied..position.offset]);
        if !edited.is_empty() && !edited.ends_with(['\n', '\r']) {
            edited.push_str(newline);
        }
        edited.extend([prefix, key, "=", raw_value, newline]);
        copied = position.offset;
    }
    edited + &text[copied..]
}

/// For each variable with a comment such as `# NAME=value`, the offset of the line below the last
/// such comment.
fn commented_defaults(document: &Document) -> HashMap<&str, usize> {
    let text = document.text.expose();
    let default = |comment: &Range<usize>| {
        let (key, _) =
            split_assignment(text[comment.clone()].trim_start_matches(['#', ' ', '\t']))?;
        Some((key, line_end(text, comment.end).1))
    };
    document.comments.iter().filter_map(default).collect()
}

/// For each name that a value refers to, the position of the first such value, including the
/// comments above it.
fn first_uses(document: &Document) -> HashMap<&str, Position> {
    let mut first_uses = HashMap::new();
    for entry in document.entries.iter().filter(|entry| entry.template.as_literal().is_none()) {
        let start = start_of_comments_above(document, entry.span.start);
        for name in references_in(&document.text.expose()[entry.value.clone()]) {
            first_uses.entry(name).or_insert_with(|| Position::at(start));
        }
    }
    first_uses
}

/// Where the comment lines directly above `start` begin, or `start` if there are none.
fn start_of_comments_above(document: &Document, mut start: usize) -> usize {
    let text = document.text.expose();
    let comments = &document.comments;
    let above = &comments[..comments.partition_point(|comment| comment.start < start)];
    for comment in above.iter().rev() {
        let is_whole_line = line_start(text, comment.start) == comment.start;
        if line_end(text, comment.end).1 != start || !is_whole_line {
            break;
        }
        start = comment.start;
    }
    start
}
