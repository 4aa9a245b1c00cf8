//! Splices changes into the text of a dotenv file, and checks that the result reads back right.

use std::collections::HashSet;

use super::insert::with_new_lines;
use super::parse::unquote;
use super::spell;
use crate::error::{Error, Kind, Result};
use crate::format::document::KeyEdit;
use crate::format::encoding::newline_of;
use crate::format::{Document, Entry, Setting, Template};

/// `document` with one key changed.
pub fn edit(document: &Document, key: &str, setting: &Setting) -> Result<Document> {
    let edits = [(key, setting)];
    let text = if is_addition(document, &edits[0]) {
        with_additions(document, &edits)
    } else {
        with_replacements(document, &edits)
    };
    match text.map(|text| document.with_text(&text)) {
        Some(Ok(edited)) if reads_back(document, &edited, &edits) => Ok(edited),
        Some(Err(error)) if error.kind == Kind::TooLarge => Err(error),
        _ => {
            let message = format!(
                "{key} cannot be written to {} so that it reads back the same",
                document.path
            );
            Err(Error::new(Kind::Refused, message).hint("edit the file by hand"))
        }
    }
}

/// `document` with many keys changed, or `None` if the edits cannot be made together.
pub fn edit_batch(document: &Document, edits: &[KeyEdit]) -> Option<Document> {
    let mut keys = HashSet::new();
    if !edits.iter().all(|(key, _)| keys.insert(*key)) {
        return None;
    }
    let needed: Vec<_> =
        edits.iter().copied().filter(|(key, setting)| !document.holds(key, setting)).collect();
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
    edited.filter(|edited| reads_back(document, edited, &needed))
}

fn is_addition(document: &Document, (key, setting): &KeyEdit) -> bool {
    *setting != &Setting::Unset && document.get(key).is_none()
}

/// Whether the edited keys read as asked in `new`, and all other keys as they do in `old`.
fn reads_back(old: &Document, new: &Document, edits: &[KeyEdit]) -> bool {
    fn key_and_value(entry: &Entry) -> (&str, &Template) {
        (&entry.key, &entry.template)
    }
    let mut keys: Vec<_> = edits.iter().map(|(key, _)| *key).collect();
    keys.sort_unstable();
    let is_other = |entry: &&Entry| keys.binary_search(&entry.key.as_str()).is_err();
    let [old_others, new_others] =
        [old, new].map(|document| document.entries.iter().filter(is_other).map(key_and_value));
    edits.iter().all(|(key, setting)| new.holds(key, setting)) && new_others.eq(old_others)
}

/// The text of a value, in `quote` if that can hold it. `None` if `setting` is not a value.
fn spelling(setting: &Setting, quote: Option<char>, newline: &str) -> Option<String> {
    match setting {
        Setting::Literal(value) | Setting::Typed(_, value) => {
            Some(spell::literal(value.expose(), quote).replace('\n', newline))
        }
        Setting::Template(value) => Some(spell::template(value.expose()).replace('\n', newline)),
        Setting::Spelled(value) => Some(value.expose().to_owned()),
        Setting::Unset | Setting::Whole(_) => None,
    }
}

/// The text with a line for each of these keys, which the document does not have.
fn with_additions(document: &Document, edits: &[KeyEdit]) -> Option<String> {
    let newline = newline_of(document.text.expose());
    let assignments =
        edits.iter().map(|(key, setting)| Some((*key, spelling(setting, None, newline)?)));
    with_new_lines(document, &assignments.collect::<Option<Vec<_>>>()?)
}

/// The text with these keys, which the document has, changed or removed.
fn with_replacements(document: &Document, edits: &[KeyEdit]) -> Option<String> {
    let text = document.text.expose();
    let (newline, mut splices) = (newline_of(text), Vec::new());
    for (key, setting) in edits {
        if *setting == &Setting::Unset {
            // Every assignment goes, so that no earlier duplicate takes over.
            splices.extend(document.entries_of(key).map(|it| (it.span.clone(), String::new())));
            continue;
        }
        let value = document.get(key)?.value.clone();
        let mut spelled = spelling(setting, unquote(&text[value.clone()]).0, newline)?;
        let after = &text[value.end..];
        // Some loaders take the comment after an empty value for the value.
        if spelled.is_empty() && after.trim_start_matches([' ', '\t']).starts_with('#') {
            spelled.push_str("\"\"");
        }
        if after.starts_with('#') && unquote(&spelled).0.is_none() {
            spelled.push(' ');
        }
        splices.push((value, spelled));
    }
    splices.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in splices {
        edited.extend([&text[copied..range.start], &replacement]);
        copied = range.end;
    }
    Some(edited + &text[copied..])
}
