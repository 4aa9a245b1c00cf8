//! Restores the secrets in one value that was edited on its own, such as the password of a URL.

use super::values::match_masks;
use crate::format::{Document, EditOp, Entry};
use crate::secret::{Redacted, Redactor};
use crate::value::{MASK, Value};

/// The text that the user can edit, if only a part of the value of `entry` is secret. `None` for
/// any other value, and if saving the unchanged text would change the value.
pub fn partly_redacted_value(
    redactor: &Redactor,
    document: &Document,
    entry: &Entry,
) -> Option<Redacted> {
    let shown = redactor.raw_value(document, entry);
    if !shown.as_str().contains(MASK) || shown.as_str() == MASK {
        return None;
    }
    let written = document.unexpanded_value(entry);
    let keeps_value =
        edit_of_same_kind(entry, written.clone()).template().as_ref() == Some(&entry.template);
    (keeps_value && !written.expose().contains(MASK)).then_some(shown)
}

/// The edit that sets the `edited` text, with the secrets of `entry` in place of its masks. `None`
/// if a mask is ambiguous, by the same rules as in a whole file.
pub fn unmask_value(
    redactor: &Redactor,
    document: &Document,
    entry: &Entry,
    edited: &Value,
) -> Option<EditOp> {
    let shown = partly_redacted_value(redactor, document, entry)?;
    let secrets = redactor.secrets_in_raw_value(document, entry);
    let mut matched = match_masks(shown.as_str(), edited.expose(), &secrets)?.into_iter();
    let mut restored = String::new();
    for piece in edited.expose().split(MASK) {
        restored.push_str(piece);
        restored.push_str(matched.next().map_or("", Value::expose));
    }
    Some(edit_of_same_kind(entry, Value::new(restored)))
}

/// References in `text` are expanded only if `entry` has references too.
fn edit_of_same_kind(entry: &Entry, text: Value) -> EditOp {
    match entry.template.as_literal() {
        Some(_) => EditOp::Literal(text),
        None => EditOp::Template(text),
    }
}
