//! Applies edits to the text of a dotenv file, and checks that the result has the intended values.

use std::collections::HashSet;

use super::insert::with_new_lines;
use super::parse::unquote;
use super::quote;
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::edit_op::KeyEdit;
use crate::format::encoding::line_ending_of;
use crate::format::{Document, EditOp, Entry, Template};

/// `document` with one variable changed.
pub fn edit(document: &Document, key: &str, op: &EditOp) -> Result<Document> {
    let edits = [(key, op)];
    let text = if is_addition(document, &edits[0]) {
        with_additions(document, &edits)
    } else {
        with_replacements(document, &edits)
    };
    match text.map(|text| document.with_text(&text)) {
        Some(Ok(edited)) if has_intended_values(document, &edited, &edits) => Ok(edited),
        Some(Err(error)) if error.kind == Kind::TooLarge => Err(error),
        _ => {
            let message = format!(
                "cannot write {key} to {}: the file would not have the intended values",
                document.path
            );
            Err(Error::new(Kind::Refused, message).hint(FormatHint::EditByHand))
        }
    }
}

/// `document` with many variables changed, or `None` if the edits cannot be made together.
pub fn edit_batch(document: &Document, edits: &[KeyEdit]) -> Option<Document> {
    let mut keys = HashSet::new();
    if !edits.iter().all(|(key, _)| keys.insert(*key)) {
        return None;
    }
    let needed: Vec<_> =
        edits.iter().copied().filter(|(key, op)| !document.already_satisfies(key, op)).collect();
    let (additions, replacements): (Vec<_>, Vec<_>) =
        needed.iter().partition(|edit| is_addition(document, edit));
    // New lines come last, because their place depends on what the other values refer to.
    let mut edited = None;
    if !replacements.is_empty() {
        edited = Some(document.with_text(&with_replacements(document, &replacements)?).ok()?);
    }
    if !additions.is_empty() {
        let text = with_additions(edited.as_ref().unwrap_or(document), &additions)?;
        edited = Some(document.with_text(&text).ok()?);
    }
    edited.filter(|edited| has_intended_values(document, edited, &needed))
}

fn is_addition(document: &Document, (key, op): &KeyEdit) -> bool {
    *op != &EditOp::Unset && document.get(key).is_none()
}

/// Whether the edited variables have the requested values in `new`, and all other variables have
/// the same values as in `old`.
fn has_intended_values(old: &Document, new: &Document, edits: &[KeyEdit]) -> bool {
    fn key_and_value(entry: &Entry) -> (&str, &Template) {
        (&entry.key, &entry.template)
    }
    let mut keys: Vec<_> = edits.iter().map(|(key, _)| *key).collect();
    keys.sort_unstable();
    let is_other = |entry: &&Entry| keys.binary_search(&entry.key.as_str()).is_err();
    let [old_others, new_others] =
        [old, new].map(|document| document.entries.iter().filter(is_other).map(key_and_value));
    edits.iter().all(|(key, op)| new.has_same_meaning(key, op)) && new_others.eq(old_others)
}

/// The raw value to write, in `quote` if possible. Returns `None` if the edit sets no value.
fn raw_value_for(op: &EditOp, quote: Option<char>, newline: &str) -> Option<String> {
    match op {
        EditOp::Literal(value) | EditOp::Typed(_, value) => {
            Some(quote::quote_literal(value.expose(), quote).replace('\n', newline))
        }
        EditOp::Template(value) => {
            Some(quote::quote_template(value.expose()).replace('\n', newline))
        }
        EditOp::Raw(value) => Some(value.expose().to_owned()),
        EditOp::Unset | EditOp::Whole(_) => None,
    }
}

/// The text with a line for each variable in `edits`. The document has none of them yet.
fn with_additions(document: &Document, edits: &[KeyEdit]) -> Option<String> {
    let newline = line_ending_of(document.text.expose());
    let assignments = edits.iter().map(|(key, op)| Some((*key, raw_value_for(op, None, newline)?)));
    with_new_lines(document, &assignments.collect::<Option<Vec<_>>>()?)
}

/// The text with each variable in `edits` changed or removed. The document has all of them.
fn with_replacements(document: &Document, edits: &[KeyEdit]) -> Option<String> {
    let text = document.text.expose();
    let newline = line_ending_of(text);
    let mut splices = Vec::new();
    for (key, op) in edits {
        if *op == &EditOp::Unset {
            // Remove every assignment, so that an earlier duplicate does not become effective.
            splices
                .extend(document.entries_of(key).map(|entry| (entry.span.clone(), String::new())));
            continue;
        }
        let value = document.get(key)?.value.clone();
        let mut raw_value = raw_value_for(op, unquote(&text[value.clone()]).0, newline)?;
        let after = &text[value.end..];
        // Some loaders read the comment after an empty value as the value.
        if raw_value.is_empty() && after.trim_start_matches([' ', '\t']).starts_with('#') {
            raw_value.push_str("\"\"");
        }
        if after.starts_with('#') && unquote(&raw_value).0.is_none() {
            raw_value.push(' ');
        }
        splices.push((value, raw_value));
    }
    splices.sort_by_key(|(range, _)| range.start);
    let mut edited = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for (range, replacement) in splices {
        edited.extend([&text[copied_up_to..range.start], &replacement]);
        copied_up_to = range.end;
    }
    Some(edited + &text[copied_up_to..])
}
