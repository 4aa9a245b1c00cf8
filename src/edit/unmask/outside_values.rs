//! Restores the masks that are not inside a value: in keys, in lines that do not parse, and in
//! comments after values. Each line is matched with a line of the redacted file.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use similar::DiffTag;

use super::redacted_file::{RedactedFile, ambiguous_mask_error, find_masks};
use super::splices::Splices;
use super::values::EntryMatch;
use crate::error::Result;
use crate::format::{Document, Entry, line_ranges};
use crate::value::MASK;

/// Adds a splice to `splices` for each mask of `edited` that is outside a value.
pub fn restore(
    redacted: &RedactedFile,
    edited: &Document,
    matches: &[EntryMatch],
    splices: &mut Splices,
) -> Result<()> {
    let old = Layout::of(&redacted.document);
    let new = Layout::of(edited);
    let old_line_of = match_lines(&old, &new, matches);
    let text = edited.text.expose();
    for (index, line) in new.lines.iter().enumerate() {
        let mut masks = find_masks(text, line.clone());
        masks.retain(|offset| !new.is_in_value(*offset));
        let Some(&first_mask) = masks.first() else { continue };
        let mut secrets = Vec::new();
        if let Some(old_line) = old_line_of.get(&index).and_then(|index| old.lines.get(*index)) {
            let on_line = redacted.secrets_in(old_line).iter();
            secrets.extend(on_line.filter(|secret| !old.is_in_value(secret.span.start)));
        }
        // Masked keys can be told apart only by their order, so none may be added or removed.
        let is_ambiguous_key = !new.is_in_comment(first_mask)
            && edited.format().is_standalone_config()
            && !old.masked_keys().eq(new.masked_keys());
        if secrets.len() != masks.len() || is_ambiguous_key {
            return Err(ambiguous_mask_error(&edited.path, text, first_mask));
        }
        for (offset, secret) in masks.into_iter().zip(secrets) {
            secret.restore_at(text, offset, splices);
        }
    }
    Ok(())
}

/// Maps the index of a new line to the index of the old line that it comes from.
///
/// Entries with a masked value take priority. Next come lines that are equal in a diff, and last,
/// entries with the same key.
fn match_lines(old: &Layout, new: &Layout, matches: &[EntryMatch]) -> HashMap<usize, usize> {
    let mut old_line_of = HashMap::new();
    for hunk in old.document.differing_lines(new.document).iter() {
        if hunk.tag() == DiffTag::Equal {
            old_line_of.extend(hunk.new_range().zip(hunk.old_range()));
        }
    }
    let old_entries = old.document.by_key();
    for entry in new.document.entries.iter().filter(|entry| !entry.via_alias) {
        if let Some(old_entry) = old_entries.get(entry.key.as_str()) {
            old_line_of.entry(new.last_line_of(entry)).or_insert(old.last_line_of(old_entry));
        }
    }
    for pair in matches {
        old_line_of.insert(new.last_line_of(pair.new), old.last_line_of(pair.old));
    }
    old_line_of
}

/// The positions of the lines and the values in a document.
struct Layout<'a> {
    document: &'a Document,
    lines: Vec<Range<usize>>,
    /// The end offset of each value, by its start offset.
    value_ends: BTreeMap<usize, usize>,
}

impl<'a> Layout<'a> {
    fn of(document: &'a Document) -> Self {
        let entries = document.entries.iter().chain(&document.shadowed);
        Self {
            document,
            lines: line_ranges(document.text.expose()).collect(),
            value_ends: entries.map(|entry| (entry.value.start, entry.value.end)).collect(),
        }
    }

    /// The index of the line on which the value of `entry` ends.
    fn last_line_of(&self, entry: &Entry) -> usize {
        self.lines.partition_point(|line| line.end < entry.value.end)
    }

    fn is_in_value(&self, offset: usize) -> bool {
        self.value_ends.range(..=offset).next_back().is_some_and(|(_, end)| offset < *end)
    }

    fn is_in_comment(&self, offset: usize) -> bool {
        let comments = &self.document.comments;
        let started = comments.partition_point(|comment| comment.start <= offset);
        comments[..started].last().is_some_and(|comment| comment.contains(&offset))
    }

    fn masked_keys(&self) -> impl Iterator<Item = &String> {
        let entries = self.document.entries.iter().chain(&self.document.shadowed);
        entries.map(|entry| &entry.key).filter(|key| key.contains(MASK))
    }
}
