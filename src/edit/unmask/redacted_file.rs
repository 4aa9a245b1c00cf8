//! A file as it was shown to the user, with the secret behind each of its masks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::splices::Splices;
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, line_number};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::value::{MASK, Value};

pub struct RedactedFile {
    /// The redacted text, parsed.
    pub document: Document,
    /// Sorted by position.
    secrets: Vec<MaskedSecret>,
}

/// One mask in the redacted text.
pub struct MaskedSecret {
    /// The position of the mask, including any quotes that the redactor added around it.
    pub span: Range<usize>,
    /// The text that the original file has in place of the mask.
    pub original: Value,
}

impl RedactedFile {
    /// Redacts `original` again. `edited_text` is used only for the position in an error.
    pub fn new(redactor: &Redactor, original: &Document, edited_text: &str) -> Result<Self> {
        let (text, masks) = redactor.file(original);
        let text = text.as_str();
        let document = original.with_text(text).map_err(|_| {
            ambiguous_mask_error(&original.path, edited_text, edited_text.find(MASK).unwrap_or(0))
        })?;

        // Indexed by the offset of the mask itself, after any opening quote.
        let mut secrets = BTreeMap::new();
        // Where the previous mask ends, in the original text and in the redacted text.
        let mut original_end = 0;
        let mut redacted_end = 0;
        for mask in masks {
            let start = redacted_end + mask.original_range.start - original_end;
            original_end = mask.original_range.end;
            redacted_end = start + mask.replacement.len();
            let secret = MaskedSecret {
                span: start..redacted_end,
                original: Value::new(&original.text.expose()[mask.original_range]),
            };
            secrets.insert(start + usize::from(mask.replacement.starts_with('"')), secret);
        }
        // The original file may contain `***redacted***` as ordinary text, which stands for itself.
        for offset in find_masks(text, 0..text.len()) {
            secrets.entry(offset).or_insert_with(|| MaskedSecret {
                span: offset..offset + MASK.len(),
                original: Value::new(MASK),
            });
        }
        Ok(Self { document, secrets: secrets.into_values().collect() })
    }

    pub fn text(&self) -> &str {
        self.document.text.expose()
    }

    /// The masks that start inside `span` of the redacted text.
    pub fn secrets_in(&self, span: &Range<usize>) -> &[MaskedSecret] {
        let count_before =
            |offset: usize| self.secrets.partition_point(|secret| secret.span.start < offset);
        &self.secrets[count_before(span.start)..count_before(span.end)]
    }

    /// The text of the original file that corresponds to `span` of the redacted text.
    pub fn original_text(&self, span: &Range<usize>) -> Value {
        let mut splices = Splices::default();
        for secret in self.secrets_in(span) {
            let range = secret.span.start - span.start..secret.span.end - span.start;
            splices.replace(range, secret.original.clone());
        }
        Value::new(splices.apply(&self.text()[span.clone()]))
    }
}

impl MaskedSecret {
    /// Adds a splice that puts this secret in place of the mask at `offset` in `text`. Quotes that
    /// the redactor added are removed with the mask.
    pub fn restore_at(&self, text: &str, offset: usize, splices: &mut Splices) {
        let end = offset + MASK.len();
        let is_quoted = text[..offset].ends_with('"') && text[end..].starts_with('"');
        let redactor_added_quotes = self.span.len() == MASK.len() + 2;
        let range =
            if is_quoted && redactor_added_quotes { offset - 1..end + 1 } else { offset..end };
        splices.replace(range, self.original.clone());
    }
}

/// The offsets in `text` of the masks that are inside `span`.
pub fn find_masks(text: &str, span: Range<usize>) -> Vec<usize> {
    memchr::memmem::find_iter(&text.as_bytes()[span.clone()], MASK)
        .map(|offset| span.start + offset)
        .collect()
}

/// The error for the mask at `offset` in `text`, when its secret cannot be identified.
pub fn ambiguous_mask_error(path: &TreePath, text: &str, offset: usize) -> Error {
    let cause =
        format!("cannot tell which secret the {MASK} on this line stands for; nothing was changed");
    Error::at(Kind::Refused, path, line_number(text, offset), cause)
        .hint(EditHint::AvoidAmbiguousMask)
}
