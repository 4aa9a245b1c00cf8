//! The text of a merged encrypted file: its comments, and the markers around its conflicts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Envelope, Section, VOUCH_PREFIX};
use crate::error::Result;
use crate::format::conflict_markers::with_markers;
use crate::format::encoding::{line_end, line_ending_of};
use crate::value::Content;

/// The data of a value on our side and on their side. `None` if that side has deleted the value.
pub type ConflictingRow = [Option<String>; 2];

/// What follows a group of lines that are not rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Next<'a> {
    Key,
    Reader(&'a str),
    Value(&'a str),
    End,
}

impl Envelope {
    /// The content with the changes that `other` has made to the comments and vouches of `base`.
    /// All three must have the same rows. Where both have changed the lines above one row, the
    /// lines of both are kept, so a comment never causes a conflict.
    pub fn with_comments_of(&self, base: &Self, other: &Self) -> Result<Content> {
        let newline = line_ending_of(&self.text);
        let with_newlines = |lines: Vec<&str>| lines.iter().flat_map(|it| [it, newline]).collect();
        let (base_gaps, other_gaps) = (base.gaps(), other.gaps());
        let mut splices = Vec::new();
        for (next, span) in self.gaps() {
            let (Some(base_span), Some(other_span)) = (base_gaps.get(&next), other_gaps.get(&next))
            else {
                continue;
            };
            let other_text = &other.text[other_span.clone()];
            let own_lines = distinct_lines(&self.text[span.clone()]);
            let base_lines = distinct_lines(&base.text[base_span.clone()]);
            if distinct_lines(other_text) == base_lines {
                continue;
            }
            if own_lines == base_lines {
                splices.push((span, with_newlines(other_text.lines().collect())));
                continue;
            }
            let is_known = |line: &str| own_lines.contains(line) || base_lines.contains(line);
            let (vouches, comments) = other_text
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !is_known(line))
                .partition(|line| line.starts_with(VOUCH_PREFIX));
            splices.push((span.start..span.start, with_newlines(vouches)));
            splices.push((span.end..span.end, with_newlines(comments)));
        }
        self.apply_splices(splices)
    }

    /// The range of the lines between each row and the row before it.
    fn gaps(&self) -> BTreeMap<Next<'_>, Range<usize>> {
        let mut rows = vec![(Next::Key, &self.key)];
        rows.extend(self.readers.iter().map(|row| (Next::Reader(&row.name), row)));
        rows.extend(self.values.iter().map(|row| (Next::Value(&row.name), row)));
        rows.sort_by_key(|(_, row)| row.line);
        let mut gaps = BTreeMap::new();
        let mut start = 0;
        for (next, row) in rows {
            gaps.insert(next, start..row.span.start);
            start = line_end(&self.text, row.span.end).1;
        }
        gaps.insert(Next::End, start..self.text.len());
        gaps
    }

    /// The content with the row of each value in `conflicts` replaced by both of its versions.
    pub fn with_conflict_markers(
        &self,
        conflicts: &BTreeMap<String, ConflictingRow>,
        marker_size: usize,
    ) -> Result<Content> {
        let newline = line_ending_of(&self.text);
        let mut splices = Vec::new();
        for row in &self.values {
            let Some(sides) = conflicts.get(&row.name) else { continue };
            let [ours, theirs] = sides.each_ref().map(|data| {
                data.as_ref().map(|data| Section::Values.line(&row.name, data)).unwrap_or_default()
            });
            let whole_line = row.span.start..line_end(&self.text, row.span.end).1;
            splices.push((whole_line, with_markers([&ours, &theirs], marker_size, newline)));
        }
        self.apply_splices(splices)
    }

    /// One conflict that holds all of this file and all of `theirs`.
    pub fn in_conflict_with(&self, theirs: &Self, marker_size: usize) -> Result<Content> {
        let text =
            with_markers([&self.text, &theirs.text], marker_size, line_ending_of(&self.text));
        self.apply_splices(vec![(0..self.text.len(), text)])
    }
}

fn distinct_lines(text: &str) -> BTreeSet<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}
