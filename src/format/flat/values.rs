//! Decides which raw value an edit writes to a flat file, or why it cannot be written.

use std::collections::{HashMap, HashSet};

use super::ini::{
    Dialect, IniReader, Meaning, NewValue, check_new_name, check_new_section,
    is_keyword_in_place_of, is_read_raw, references_in,
};
use super::keys::split_key;
use super::model::FlatFile;
use super::properties::escape;
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Entry, Type, line_ending_of};
use crate::value::Value;

/// The raw value of an INI key that has no `=`. Its line ends where the separator would be.
pub(super) const NO_VALUE: &str = "\n";

/// An edit whose raw INI value starts with this mark writes `name: value`. That shows git env that
/// the file is Python's, where quotes and ` #` belong to a value. No other raw value starts so.
pub(super) const COLON_MARK: &str = " ";

/// The names that Alembic, PasteDeploy and Supervisor define for `%(name)s`.
#[rustfmt::skip]
const PREDEFINED_NAMES: &[&str] =
    &["here", "__file__", "program_name", "process_num", "group_name", "host_node_name", "numprocs"];

pub fn raw_value<'a>(document: &'a Document, entry: &Entry) -> &'a str {
    if entry.kind == Some(Type::Null) {
        NO_VALUE
    } else {
        &document.text.expose()[entry.value.clone()]
    }
}

pub(super) fn refusal(document: &Document, key: &str, reason: &str) -> Error {
    let path = document.path.to_string();
    Error::new(Kind::Refused, format!("cannot change {key} in {path}: {reason}"))
        .hint(FormatHint::EditWholeFile { path })
}

/// Whether `op` would leave `document` as it is.
pub fn already_satisfies(document: &Document, flat: &FlatFile, key: &str, op: &EditOp) -> bool {
    let Some(entry) = document.get(key) else { return *op == EditOp::Unset };
    let current = raw_value(document, entry);
    match op {
        EditOp::Raw(raw) if flat.ini.is_some_and(|style| style.dialect == Dialect::Python) => {
            raw.expose().trim_start_matches(COLON_MARK) == current
        }
        EditOp::Raw(raw) => raw.expose() == current,
        _ if op.text().is_none() || entry.template.as_literal() != op.text() => false,
        // The same text can mean something else in another form, as `${X}` does in PHP.
        _ => {
            flat.ini.is_none()
                || raw_for(document, flat, key, op, &[]).is_ok_and(|raw| raw == current)
        }
    }
}

/// The raw value that `op` writes. `in_project` are the readers that the file's project suggests.
pub(super) fn raw_for(
    document: &Document,
    flat: &FlatFile,
    key: &str,
    op: &EditOp,
    in_project: &[IniReader],
) -> Result<String> {
    if let EditOp::Raw(raw) = op {
        return Ok(raw.expose().to_owned());
    }
    let text = op.text().map_or("", Value::expose);
    let Some(style) = flat.ini else {
        return Ok(escape(text, false));
    };
    let readers = style.readers(in_project);
    let (section, name) = split_key(flat, key);
    let section = section.as_deref();
    let entry = document.get(key);
    match entry {
        Some(entry) => check_line(document, flat, entry, &readers),
        None => check_new_key(flat, section, &name, &readers),
    }
    .map_err(|reason| refusal(document, key, &reason))?;

    let old = entry.map(|entry| &document.text.expose()[entry.value.clone()]);
    let meaning = match op {
        EditOp::Template(_) => Meaning::Template,
        EditOp::Typed(Type::String, _) => Meaning::Text,
        EditOp::Typed(..) => Meaning::Keyword,
        _ if is_keyword_in_place_of(text, old) => Meaning::Keyword,
        _ => Meaning::Text,
    };
    let is_defined = |name: &str| {
        PREDEFINED_NAMES.contains(&name)
            || name.starts_with("ENV_")
            || flat.assignments.iter().any(|it| {
                is_same_in_python(&it.name, name)
                    && [section, Some("DEFAULT")].contains(&flat.section_of(it))
            })
    };
    let indentation = continuation_indentation(document, flat, entry, section);
    let line_break = (line_ending_of(document.text.expose()), indentation.as_str());
    let old = old.unwrap_or_default();
    let raw = NewValue { text, meaning, section, old, line_break, is_defined: &is_defined }
        .raw_for(&readers)
        .map_err(|reason| refusal(document, key, &reason))?;
    if refers_to_itself(document, flat, section, &name, &raw, &readers) {
        let reason = "the value would refer to itself, which is an error in Python's configparser";
        return Err(refusal(document, key, reason));
    }
    Ok(raw)
}

/// Python compares names in lower case.
pub(super) fn is_same_in_python(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// Whether the references in `raw`, the new value of `name`, lead back to that key.
fn refers_to_itself(
    document: &Document,
    flat: &FlatFile,
    section: Option<&str>,
    name: &str,
    raw: &str,
    readers: &[IniReader],
) -> bool {
    if is_read_raw(section) || references_in(raw).is_empty() {
        return false;
    }
    let mut raw_values = HashMap::new();
    for (entry, assignment) in document.entries.iter().zip(&flat.assignments) {
        let key = (flat.section_of(assignment), assignment.name.to_lowercase());
        raw_values.insert(key, raw_value(document, entry));
    }
    let own_key = (section, name.to_lowercase());
    raw_values.insert(own_key.clone(), raw);
    let mut seen = HashSet::new();
    let mut pending = vec![(section, raw)];
    while let Some((from, raw)) = pending.pop() {
        for reference in references_in(raw) {
            if !readers.iter().any(|reader| reader.interpolation() == reference.interpolation) {
                continue;
            }
            let from = reference.section.or(from);
            let find = |section| {
                raw_values.get_key_value(&(section, raw[reference.name.clone()].to_lowercase()))
            };
            match find(from).or_else(|| find(Some("DEFAULT"))) {
                Some((key, _)) if *key == own_key => return true,
                Some((key, raw)) if seen.insert(key) => pending.push((from, *raw)),
                _ => {}
            }
        }
    }
    false
}

/// The indentation of the old value's last line, or else four spaces more than the key has.
fn continuation_indentation(
    document: &Document,
    flat: &FlatFile,
    entry: Option<&Entry>,
    section: Option<&str>,
) -> String {
    let text = document.text.expose();
    if let Some((_, last)) = entry.and_then(|it| text[it.value.clone()].rsplit_once(['\n', '\r'])) {
        return indentation_of(last).to_owned();
    }
    let of_key = match entry {
        Some(entry) => indentation_of(&text[entry.span.clone()]),
        None => new_key_indentation(document, flat, flat.block_for(section)),
    };
    format!("{of_key}    ")
}

fn indentation_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t', '\u{c}']).len()]
}

/// The indentation of the last key in `block`. The first key of a section is indented like the next
/// header, which Python would otherwise read as the rest of its value.
pub(super) fn new_key_indentation<'a>(
    document: &'a Document,
    flat: &FlatFile,
    block: Option<usize>,
) -> &'a str {
    let Some(block) = block else { return "" };
    let start = match last_entry_in(document, flat, block) {
        Some(entry) => Some(entry.span.start),
        None => flat.blocks.get(block + 1).map(|next| next.start),
    };
    start.map_or("", |start| indentation_of(&document.text.expose()[start..]))
}

fn last_entry_in<'a>(document: &'a Document, flat: &FlatFile, block: usize) -> Option<&'a Entry> {
    let count = flat.assignments.partition_point(|it| it.block <= block);
    let last = count.checked_sub(1).filter(|last| flat.assignments[*last].block == block)?;
    document.entries.get(last)
}

pub(super) const DISPUTED_LINES: &str =
    "PHP and Python disagree about where its name or its value ends";

/// Gives the reason if one of `readers` would misread the line of `entry`, whatever its value is.
fn check_line(
    document: &Document,
    flat: &FlatFile,
    entry: &Entry,
    readers: &[IniReader],
) -> Result<(), String> {
    let text = document.text.expose();
    let assignment = flat.assignment_of(entry);
    if assignment.assumes.is_some_and(|it| readers.iter().any(|reader| reader.dialect() != it)) {
        return Err(DISPUTED_LINES.into());
    }
    let comment = text[entry.value.end..entry.span.end].trim();
    let keeps_comment = |reader: &&IniReader| match reader {
        IniReader::Php => comment.starts_with('#'),
        IniReader::Python { has_inline_comments, .. } => {
            !has_inline_comments && !comment.is_empty()
        }
        IniReader::Other => false,
    };
    if let Some(reader) = readers.iter().find(keeps_comment) {
        return Err(format!(
            "{} would read the comment on its line as a part of the value",
            reader.title()
        ));
    }
    if !readers.contains(&IniReader::Php) {
        return Ok(());
    }
    if readers.len() == 1 && text[assignment.name_span.end..entry.value.start].contains(':') {
        return Err("PHP skips a line that has `:` in place of `=`".into());
    }
    let is_replaced = flat.block_for(flat.section_of(assignment)) != Some(assignment.block);
    if is_replaced && !flat.ini.is_some_and(|style| style.ignores_sections) {
        return Err("its section occurs again later, and PHP reads only the last one".into());
    }
    Ok(())
}

/// Gives the reason if one of `readers` would not find the new key, or would reject the file.
pub(super) fn check_new_key(
    flat: &FlatFile,
    section: Option<&str>,
    name: &str,
    readers: &[IniReader],
) -> Result<(), String> {
    check_new_name(name, readers)?;
    if let Some(section) = section.filter(|_| flat.block_for(section).is_none()) {
        check_new_section(section, readers)?;
    }
    if !readers.iter().any(|reader| reader.dialect() == Dialect::Python) {
        return Ok(());
    }
    let has_keys_outside = flat.has_keys_outside_sections();
    let is_for_python = readers.iter().all(|reader| reader.dialect() == Dialect::Python);
    if section.is_none() && !has_keys_outside && (is_for_python || flat.blocks.len() > 1) {
        return Err(
            "Python's configparser rejects a key outside a section; name it as SECTION.NAME".into(),
        );
    }
    let differs_in_case = flat.assignments.iter().any(|it| {
        it.name != name && is_same_in_python(&it.name, name) && flat.section_of(it) == section
    });
    if differs_in_case {
        return Err("the section has this name in another case, and Python's configparser would \
                    reject the file"
            .into());
    }
    Ok(())
}
