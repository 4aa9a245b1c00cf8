//! Restores the masks on comment lines, and on lines that were comments before the edit. A line
//! keeps its secret when the user comments it out or uncomments it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::redacted_file::{RedactedFile, ambiguous_mask_error, find_masks};
use super::splices::Splices;
use crate::error::Result;
use crate::format::line_ranges;
use crate::value::MASK;

struct Line {
    span: Range<usize>,
    is_comment: bool,
    /// The text without the comment marker, a trailing comma, and quotes around masks. It is empty
    /// if the line has no mask.
    normalized: String,
    /// The text before the value, which is usually the key.
    name: String,
}

impl Line {
    fn new(text: &str, span: Range<usize>, comment_marks: &[char]) -> Self {
        let trimmed = text[span.clone()].trim();
        let body = trimmed
            .strip_prefix("//")
            .unwrap_or(trimmed.trim_start_matches(comment_marks))
            .trim_start();
        let normalized = if body.contains(MASK) {
            body.trim_end_matches(',').replace(&format!("\"{MASK}\""), MASK)
        } else {
            String::new()
        };
        let before_separator = body.split(['=', ':']).next().unwrap_or(body);
        let before_mask = before_separator.split(MASK).next().unwrap_or(body);
        Self {
            span,
            is_comment: body.len() < trimmed.len(),
            normalized,
            name: before_mask.trim_end_matches([' ', '"']).to_owned(),
        }
    }

    fn has_mask(&self) -> bool {
        !self.normalized.is_empty()
    }
}

/// Facts about the old lines that an edited line can come from. These are the old lines that have
/// the same normalized text as the edited line.
#[derive(Clone, Copy)]
struct Candidates {
    /// Whether all of them hide the same secrets, so that it does not matter which is chosen.
    have_same_secrets: bool,
    any_is_comment: bool,
    any_is_active: bool,
    /// Whether no line with this name was added, removed, commented out or uncommented.
    order_is_unchanged: bool,
}

impl Candidates {
    fn new(
        redacted: &RedactedFile,
        identical: &[&Line],
        old_with_name: &[&Line],
        new_with_name: &[&Line],
    ) -> Self {
        let secrets = |line: &Line| -> Vec<_> {
            redacted.secrets_in(&line.span).iter().map(|secret| &secret.original).collect()
        };
        let old_order = old_with_name.iter().map(|line| line.is_comment);
        let new_order = new_with_name.iter().map(|line| line.is_comment);
        Self {
            have_same_secrets: identical.iter().all(|line| secrets(line) == secrets(identical[0])),
            any_is_comment: identical.iter().any(|line| line.is_comment),
            any_is_active: identical.iter().any(|line| !line.is_comment),
            order_is_unchanged: old_order.eq(new_order),
        }
    }

    /// Whether an active (not commented) line with this text may have been a comment before the
    /// edit. The masks of any other active line are restored later, by key.
    fn may_be_uncommented(self) -> bool {
        let matches_active_line =
            self.any_is_active && (self.have_same_secrets || self.order_is_unchanged);
        self.any_is_comment && !matches_active_line
    }
}

/// Returns `edited_text` with the secrets restored on the lines that are or were comments.
pub fn restore(redacted: &RedactedFile, edited_text: &str) -> Result<String> {
    let comment_marks = redacted.document.comment_marks();
    let mut old_lines = split_lines(redacted.text(), comment_marks);
    let mut new_lines = split_lines(edited_text, comment_marks);
    let inside_values = comment_like_lines_in_values(redacted, &old_lines);
    old_lines.retain(|line| is_relevant(line, &inside_values));
    new_lines.retain(|line| is_relevant(line, &inside_values));
    let old_by_text = group_by(&old_lines, |line| &line.normalized);
    let old_by_name = group_by(&old_lines, |line| &line.name);
    let new_by_name = group_by(&new_lines, |line| &line.name);

    let mut splices = Splices::default();
    let mut last_index_by_name = HashMap::new();
    let mut candidates_by_text = HashMap::new();
    for line in &new_lines {
        // The position of this line among the new lines that have the same name.
        let index =
            *last_index_by_name.entry(&line.name).and_modify(|last| *last += 1).or_insert(0);
        if !line.has_mask() {
            continue;
        }
        let Some(identical) = old_by_text.get(&*line.normalized) else { continue };
        let old_with_name = old_by_name.get(&*line.name).map_or(&[][..], Vec::as_slice);
        let new_with_name = new_by_name.get(&*line.name).map_or(&[][..], Vec::as_slice);
        let candidates = *candidates_by_text
            .entry(&line.normalized)
            .or_insert_with(|| Candidates::new(redacted, identical, old_with_name, new_with_name));
        if !line.is_comment && !candidates.may_be_uncommented() {
            continue;
        }

        // Lines that look the same are matched by position if their order is unchanged, or if the
        // only change is that some of them were commented out.
        let was_commented_out = line.is_comment
            && !candidates.any_is_comment
            && old_with_name.len() == new_with_name.len();
        let old_line = if candidates.have_same_secrets {
            identical.first()
        } else if candidates.order_is_unchanged || was_commented_out {
            old_with_name.get(index).filter(|old| old.normalized == line.normalized)
        } else {
            None
        };
        let Some(old_line) = old_line else {
            return Err(ambiguous_mask_error(
                &redacted.document.path,
                edited_text,
                line.span.start,
            ));
        };
        let masks = find_masks(edited_text, line.span.clone());
        for (offset, secret) in masks.into_iter().zip(redacted.secrets_in(&old_line.span)) {
            secret.restore_at(edited_text, offset, &mut splices);
        }
    }
    Ok(splices.apply(edited_text))
}

fn split_lines(text: &str, comment_marks: &[char]) -> Vec<Line> {
    line_ranges(text).map(|span| Line::new(text, span, comment_marks)).collect()
}

/// The normalized text of the lines that look like comments, but are part of a multi-line value.
fn comment_like_lines_in_values(redacted: &RedactedFile, lines: &[Line]) -> BTreeSet<String> {
    let comments = &redacted.document.comments;
    let has_real_comment = |line: &Line| {
        let next = comments.partition_point(|comment| comment.start < line.span.start);
        comments.get(next).is_some_and(|comment| comment.start < line.span.end)
    };
    lines
        .iter()
        .filter(|line| line.is_comment && !has_real_comment(line))
        .map(|line| line.normalized.clone())
        .collect()
}

/// Whether `line` takes part in the matching. The lines of a multi-line value do not, because they
/// are restored with that value. An active line that is only a mask is always part of a value.
fn is_relevant(line: &Line, inside_values: &BTreeSet<String>) -> bool {
    if !line.has_mask() {
        return !line.name.is_empty();
    }
    (line.is_comment || line.normalized != MASK) && !inside_values.contains(&line.normalized)
}

fn group_by<'a>(
    lines: &'a [Line],
    key_of: impl Fn(&'a Line) -> &'a str,
) -> HashMap<&'a str, Vec<&'a Line>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for line in lines {
        groups.entry(key_of(line)).or_default().push(line);
    }
    groups
}
