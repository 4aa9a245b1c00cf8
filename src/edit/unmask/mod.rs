//! Restores the secrets in a file that was shown redacted, and was then edited.
//!
//! A mask is the text `***redacted***`. All masks look the same, so a mask in a value is identified
//! by its key, and a mask in a comment by its line. An ambiguous mask is an error, never a guess.

mod comments;
mod list_items;
mod outside_values;
mod redacted_file;
mod single_value;
mod splices;
mod values;

use redacted_file::{RedactedFile, ambiguous_mask_error};
pub use single_value::{partly_redacted_value, unmask_value};
use values::EntryMatch;

use crate::error::Result;
use crate::format::{Document, EditOp, Entry};
use crate::secret::Redactor;
use crate::value::MASK;

/// Parses `edited_text`, and replaces each mask in it with the matching secret from `original`.
pub fn unmask(redactor: &Redactor, original: &Document, edited_text: &str) -> Result<Document> {
    let redacted = RedactedFile::new(redactor, original, edited_text)?;
    // Comments come first, because a line that was uncommented may not parse without its value.
    let edited = original.with_text(&comments::restore(&redacted, edited_text)?)?;
    let matches = values::match_entries(&redacted, &edited)?;
    let mut splices = values::restore(&redacted, &edited, &matches)?;
    outside_values::restore(&redacted, &edited, &matches, &mut splices)?;
    let restored = edited.with_text(&splices.apply(edited.text.expose()))?;

    let unchanged = matches.iter().filter(|pair| pair.must_keep_value(&redacted.document, &edited));
    let fixes = fixes_for_misread_values(original, &restored, unchanged);
    let restored = restored.edit_all(&fixes)?;

    // No mask may remain, except as many as the original file contains as ordinary text.
    let literal_mask_count = original.text.expose().matches(MASK).count();
    let text = restored.text.expose();
    match text.match_indices(MASK).nth(literal_mask_count) {
        Some((offset, _)) => Err(ambiguous_mask_error(&original.path, text, offset)),
        None => Ok(restored),
    }
}

/// The raw text of a value can mean something else at a new place in the file, for example at
/// another indentation. Returns the edits that give such keys their original values again.
fn fixes_for_misread_values<'a>(
    original: &Document,
    restored: &Document,
    unchanged: impl Iterator<Item = &'a EntryMatch<'a>>,
) -> Vec<(String, EditOp)> {
    let original_entries = original.by_key();
    let restored_entries = restored.by_key();
    let mut fixes = Vec::new();
    for EntryMatch { old, new } in unchanged {
        let Some(&original_entry) = original_entries.get(old.key.as_str()) else { continue };
        let restored_entry = restored_entries.get(new.key.as_str()).copied();
        if !Entry::have_same_value(restored_entry, Some(original_entry)) {
            let op = original.raw_value(&old.key).map_or(EditOp::Unset, EditOp::Raw);
            fixes.push((new.key.clone(), op));
        }
    }
    fixes
}
