//! How two versions of a document differ, and taking a change back out of a third.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::{Document, Entry, Setting, line_ranges};
use crate::error::Result;

impl Document {
    /// The keys that read differently, with their entries on either side, in the files' own order.
    pub fn differing_entries<'a>(
        &'a self,
        new: &'a Self,
    ) -> Vec<(&'a str, [Option<&'a Entry>; 2])> {
        let (olds, news) = (self.by_key(), new.by_key());
        let mut seen = BTreeSet::new();
        let keys = new.entries.iter().chain(&self.entries).map(|entry| entry.key.as_str());
        let sides = keys.map(|key| (key, [olds.get(key).copied(), news.get(key).copied()]));
        sides.filter(|(key, [a, b])| !read_alike(*a, *b) && seen.insert(*key)).collect()
    }

    /// By line index. Past the deadline it is still right, only longer than it need be.
    pub fn differing_lines(&self, new: &Self) -> Vec<DiffOp> {
        let deadline = Instant::now() + Duration::from_secs(1);
        capture_diff_slices_deadline(Algorithm::Myers, &self.lines(), &new.lines(), Some(deadline))
    }

    fn lines(&self) -> Vec<&str> {
        let text = self.text.expose();
        line_ranges(text).map(|line| &text[line]).collect()
    }

    /// This document, less the change from `before` to `after`. Also returns the keys of that
    /// change that have been edited again, and so are left alone.
    pub fn without_change(&self, before: &Self, after: &Self) -> Result<(Self, Vec<String>)> {
        let now = self.by_key();
        let (mut returning, mut kept) = (Vec::new(), Vec::new());
        for (key, [was, became]) in before.differing_entries(after) {
            if read_alike(now.get(key).copied(), became) {
                returning.push((key, was));
            } else if !read_alike(now.get(key).copied(), was) {
                kept.push(key.to_owned());
            }
        }
        // A merge by lines also returns comments, and puts a removed key back above those that
        // refer to it. It is trusted only if exactly the right keys change.
        let is_right = |merged: &Self| {
            let entries = merged.by_key();
            self.differing_entries(merged).len() == returning.len()
                && returning.iter().all(|(key, was)| read_alike(entries.get(key).copied(), *was))
        };
        let merged = merge_lines(after, [before, self]).and_then(|text| self.with_text(&text).ok());
        let by_key = || {
            returning.iter().try_fold(self.clone(), |document, (key, _)| {
                document.edited(key, &before.spelling(key).map_or(Setting::Unset, Setting::Spelled))
            })
        };
        Ok((merged.filter(is_right).map_or_else(by_key, Ok)?, kept))
    }
}

fn read_alike(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    a.map(|entry| &entry.template) == b.map(|entry| &entry.template)
}

/// `base` with the changes of both sides, or `None` if they overlap.
fn merge_lines(base: &Document, sides: [&Document; 2]) -> Option<String> {
    let mut hunks: Vec<(Range<usize>, String)> = Vec::new();
    for side in sides {
        let lines = side.lines();
        let changed =
            base.differing_lines(side).into_iter().filter(|op| op.tag() != DiffTag::Equal);
        hunks.extend(changed.map(|op| (op.old_range(), lines[op.new_range()].concat())));
    }
    hunks.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
    hunks.dedup();
    let (lines, mut merged, mut at) = (base.lines(), String::new(), 0);
    for (replaced, text) in hunks {
        merged += &(lines.get(at..replaced.start)?.concat() + &text);
        at = replaced.end;
    }
    Some(merged + &lines[at..].concat())
}
