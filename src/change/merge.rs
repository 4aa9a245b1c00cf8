//! Takes one change back out of a file that has been edited since.

use std::ops::Range;

use similar::DiffTag;

use super::compare::differing_entries;
use super::diff::{line_operations, lines_of};
use crate::error::Result;
use crate::format::{Document, Setting};

/// `current`, less the change from `before` to `after`. Also returns the keys of that change that
/// have been edited again, and so are left alone.
pub fn take_back(
    before: &Document,
    after: &Document,
    current: &Document,
) -> Result<(Document, Vec<String>)> {
    let (mut by_key, mut kept) = (current.clone(), Vec::new());
    for (key, sides) in differing_entries(before, after) {
        let [was, became] = sides.map(|entry| entry.map(|entry| &entry.template));
        let now = current.get(key).map(|entry| &entry.template);
        if now == became {
            by_key = by_key
                .edited(key, &before.spelling(key).map_or(Setting::Unset, Setting::Spelled))?;
        } else if now != was {
            kept.push(key.to_owned());
        }
    }
    // A merge by lines also returns comments, and puts a removed key back above those that refer to
    // it. It is trusted only if every key comes out the same.
    let by_line = merge_lines(&lines_of(after), &lines_of(before), &lines_of(current));
    let by_line = by_line.and_then(|text| current.with_text(&text).ok());
    Ok((
        by_line.filter(|merged| differing_entries(merged, &by_key).is_empty()).unwrap_or(by_key),
        kept,
    ))
}

/// `base` with the changes of both sides, or `None` if they overlap.
fn merge_lines(base: &[&str], ours: &[&str], theirs: &[&str]) -> Option<String> {
    let mut hunks: Vec<(Range<usize>, &[&str])> = Vec::new();
    for side in [ours, theirs] {
        let changed =
            line_operations(base, side).into_iter().filter(|op| op.tag() != DiffTag::Equal);
        hunks.extend(changed.map(|op| (op.old_range(), &side[op.new_range()])));
    }
    hunks.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
    let (mut merged, mut at) = (Vec::<&str>::new(), 0);
    for (replaced, lines) in hunks {
        merged.extend(base.get(at..replaced.start)?.iter().chain(lines));
        at = replaced.end;
    }
    merged.extend(&base[at..]);
    Some(merged.concat())
}
