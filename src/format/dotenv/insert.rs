//! Chooses the place of each new line in a dotenv file.
//!
//! A new key goes below its commented-out default, or else at the end. But a loader expands a
//! reference only to a key further up, so the key goes above the first value that refers to it.

use std::collections::HashMap;
use std::ops::Range;

use super::parse::split_assignment;
use crate::format::Document;
use crate::format::encoding::{line_end, line_start, newline_of};

/// How many new lines may each be placed above the previous one in a single pass. A `Place` grows
/// with each of them, so a longer chain would take quadratic memory.
const CHAIN_LIMIT: usize = 256;

/// Where a line is, among the old lines and the new ones. Places sort from top to bottom.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// In the old text.
    offset: usize,
    /// Orders the lines that share an offset. It always ends with `usize::MAX`.
    rank: Vec<usize>,
}

impl Place {
    /// The place of the old line that starts at `offset`, or of the end of the text.
    fn at(offset: usize) -> Self {
        Self { offset, rank: vec![usize::MAX] }
    }

    /// A place just above this one. The place with the highest `number` is the nearest.
    fn above(&self, number: usize) -> Self {
        let mut rank = self.rank.clone();
        rank.insert(rank.len() - 1, number);
        Self { offset: self.offset, rank }
    }
}

/// Every word after a `$`, since loaders differ in which of those they expand.
pub fn references_in(spelled: &str) -> impl Iterator<Item = &str> {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    spelled
        .split('$')
        .skip(1)
        .filter_map(move |rest| rest.trim_start_matches('{').split(is_end).next())
}

/// The text of `document` with a line for each key and spelled value. `None` if the lines form a
/// chain of references that is too long for one pass.
pub fn with_new_lines(document: &Document, assignments: &[(&str, String)]) -> Option<String> {
    let text = document.text.expose();
    let (defaults, mut first_uses) = (commented_defaults(document), first_uses(document));
    let mut places = HashMap::<&str, Place>::new();
    for ((key, spelled), number) in assignments.iter().zip(1..) {
        // A value can only refer to what is above it, so a value with references goes last.
        let mut place = match defaults.get(key).filter(|_| !spelled.contains('$')) {
            Some(offset) => Place::at(*offset).above(0),
            None => Place::at(text.len()).above(number),
        };
        if let Some(first_use) = first_uses.get(key) {
            let is_defined_above = |name: &str| match (places.get(name), document.get(name)) {
                (Some(place), _) => place < first_use,
                (None, Some(entry)) => Place::at(entry.span.start) < *first_use,
                (None, None) => true,
            };
            if references_in(spelled).all(is_defined_above) {
                place = place.min(first_use.above(number));
            }
        }
        if place.rank.len() > CHAIN_LIMIT {
            return None;
        }
        // In single quotes, a `$` is text.
        for name in references_in(spelled).filter(|_| !spelled.starts_with('\'')) {
            if first_uses.get(name).is_none_or(|first_use| place < *first_use) {
                first_uses.insert(name, place.clone());
            }
        }
        places.insert(key, place);
    }

    // A file that is sourced by a shell exports every line, and needs the new lines exported too.
    let mut old_lines = document.entries.iter().map(|entry| text[entry.span.clone()].trim_start());
    let exports = !document.entries.is_empty() && old_lines.all(|line| line.starts_with("export "));
    let (prefix, newline) = (if exports { "export " } else { "" }, newline_of(text));

    let mut lines: Vec<_> =
        assignments.iter().map(|(key, spelled)| (&places[key], *key, spelled)).collect();
    lines.sort();
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (place, key, spelled) in lines {
        edited.push_str(&text[copied..place.offset]);
        if !edited.is_empty() && !edited.ends_with(['\n', '\r']) {
            edited.push_str(newline);
        }
        edited.extend([prefix, key, "=", spelled, newline]);
        copied = place.offset;
    }
    Some(edited + &text[copied..])
}

/// For each key with a comment such as `# KEY=value`, where the line below the last one starts.
fn commented_defaults(document: &Document) -> HashMap<&str, usize> {
    let text = document.text.expose();
    let default = |comment: &Range<usize>| {
        let (key, _) =
            split_assignment(text[comment.clone()].trim_start_matches(['#', ' ', '\t']))?;
        Some((key, line_end(text, comment.end).1))
    };
    document.comments.iter().filter_map(default).collect()
}

/// For each name that a value refers to, the place of the first such value with its comments.
fn first_uses(document: &Document) -> HashMap<&str, Place> {
    let mut first_uses = HashMap::new();
    for entry in document.entries.iter().filter(|entry| entry.template.as_literal().is_none()) {
        let start = start_of_comments_above(document, entry.span.start);
        for name in references_in(&document.text.expose()[entry.value.clone()]) {
            first_uses.entry(name).or_insert_with(|| Place::at(start));
        }
    }
    first_uses
}

/// Where the comment lines directly above `start` begin, or `start` if there are none.
fn start_of_comments_above(document: &Document, mut start: usize) -> usize {
    let (text, comments) = (document.text.expose(), &document.comments);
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
