//! The keys of flat files. In INI a key is `section.name`. A section with a dot is in quotes, and so
//! is a name with a dot that is outside all sections. A key therefore says where its line belongs,
//! also in a version of the file that does not have it.

use super::model::{Assignment, FlatFile};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::Document;

fn quoted_if(needs_quotes: bool, text: &str) -> String {
    let is_unusual = text.is_empty()
        || text.trim() != text
        || text.starts_with(['"', '\'', '-'])
        || text.contains(|c: char| c == '=' || c.is_control());
    if needs_quotes || is_unusual { serde_json::Value::from(text).to_string() } else { text.into() }
}

/// The text in the quotes that `text` starts with, and the text after them.
fn split_quoted(text: &str) -> Option<(String, &str)> {
    text.strip_prefix('"')?;
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let inside = strings.next()?.ok()?;
    Some((inside, &text[strings.byte_offset()..]))
}

fn unquoted(text: &str) -> String {
    split_quoted(text).filter(|(_, rest)| rest.is_empty()).map_or(text.into(), |(inside, _)| inside)
}

/// The form of a key that listings, the stage and the log use.
pub(super) fn key_of(is_ini: bool, section: Option<&str>, name: &str) -> String {
    match section {
        None => quoted_if(is_ini && name.contains('.'), name),
        Some(section) => {
            let section = quoted_if(section.contains(['.', '"', '[', ']']), section);
            format!("{section}.{}", quoted_if(false, name))
        }
    }
}

/// The section and the name of a key. This is the reverse of `key_of`.
pub(super) fn split_key(flat: &FlatFile, key: &str) -> (Option<String>, String) {
    let parts = match split_quoted(key) {
        _ if flat.ini.is_none() => None,
        Some((section, rest)) => rest.strip_prefix('.').map(|name| (section, name)),
        None => key.split_once('.').map(|(section, name)| (section.to_owned(), name)),
    };
    parts.map_or_else(|| (None, unquoted(key)), |(section, name)| (Some(section), unquoted(name)))
}

/// The array and the index in a name such as `hosts[2]`.
pub(super) fn split_index(name: &str) -> Option<(&str, usize)> {
    let (array, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((array, index.parse().ok()?))
}

/// Converts a key that the user typed to the form of `key_of`.
pub fn normalize_key(document: &Document, flat: &FlatFile, typed: &str) -> Result<String> {
    if document.get(typed).is_some() {
        return Ok(typed.to_owned());
    }
    let is_ini = flat.ini.is_some();
    let (mut section, mut name) = split_key(flat, typed);
    if is_ini && !typed.starts_with('"') {
        if let Some(key) = existing_key(document, flat, typed)? {
            return Ok(key);
        }
        if let Some((found, rest)) = place_of_new_key(flat, typed) {
            (section, name) = (found.map(str::to_owned), unquoted(rest));
        }
    }
    // The user may have typed a value in place of the key, so the messages do not repeat it.
    if name.is_empty() || section.as_deref() == Some("") || typed.contains(char::is_control) {
        return Err(Error::new(Kind::Usage, "the key is not valid").hint(FormatHint::FlatKeySyntax));
    }
    if is_ini && name.ends_with("[]") {
        let message = "an item of an array needs its index, as in `hosts[0]`; the index after \
                       the last item adds an item";
        return Err(Error::new(Kind::Usage, message));
    }
    Ok(key_of(is_ini, section.as_deref(), &name))
}

/// The key in the file that `typed` spells without quotes, or without its section.
fn existing_key(document: &Document, flat: &FlatFile, typed: &str) -> Result<Option<String>> {
    let may_omit_section = typed.contains('.') || flat.ini.is_some_and(|it| it.ignores_sections);
    let is_full_key = |assignment: &Assignment| {
        let name = assignment.name.as_str();
        let Some(section) = flat.section_of(assignment) else { return typed == name };
        // git spells `[remote "origin"]` as `remote.origin`.
        typed.strip_suffix(name).and_then(|rest| rest.strip_suffix('.')).is_some_and(|typed| {
            typed == section || typed == section.replace(" \"", ".").trim_end_matches('"')
        })
    };
    let is_name = |assignment: &Assignment| may_omit_section && assignment.name == typed;
    // If `typed` starts with a section, it means a new key there, and not a name in another one.
    let starts_with_section = place_of_new_key(flat, typed).is_some_and(|(_, name)| name != typed);
    let find = |matches: &dyn Fn(&Assignment) -> bool| -> Vec<&str> {
        let entries = document.entries.iter().filter(|entry| {
            let assignment = flat.assignment_of(entry);
            !assignment.name.ends_with("[]") && matches(assignment)
        });
        entries.map(|entry| entry.key.as_str()).collect()
    };
    let mut keys = find(&is_full_key);
    if keys.is_empty() && !starts_with_section {
        keys = find(&is_name);
    }
    if keys.iter().any(|key| *key != keys[0]) {
        let message = format!("the key fits several sections of {}", document.path);
        return Err(Error::new(Kind::Usage, message).hint(FormatHint::FlatKeySyntax));
    }
    Ok(keys.first().map(|key| (*key).to_owned()))
}

/// The section and the name of a new key, if the file shows where such keys go.
fn place_of_new_key<'a>(flat: &'a FlatFile, typed: &'a str) -> Option<(Option<&'a str>, &'a str)> {
    let after = |section: &str| typed.strip_prefix(section)?.strip_prefix('.');
    let named = flat.sections().filter(|it| after(it).is_some()).max_by_key(|it| it.len());
    // Beside `xdebug.mode`, `xdebug.log` is a whole name, even in the section `[xdebug]`.
    let prefix = typed.find('.').map(|dot| &typed[..=dot]);
    let sibling = flat.assignments.iter().rev().find(|it| {
        prefix.is_some_and(|prefix| it.name.starts_with(prefix))
            && (named.is_none() || flat.section_of(it) == named)
    });
    if let Some(sibling) = sibling {
        return Some((flat.section_of(sibling), typed));
    }
    if !flat.ini.is_some_and(|style| style.ignores_sections) {
        return named.and_then(|section| Some((Some(section), after(section)?)));
    }
    // PHP's own settings have lower-case names, and their sections are only headings.
    if let Some(section) = named
        && let Some(name) = after(section)
        && (name.contains('.') || section.contains(|c: char| c.is_ascii_uppercase()))
    {
        return Some((Some(section), name));
    }
    let first_word = typed.split('.').next().unwrap_or(typed);
    let heading = |wanted: &str| flat.sections().find(|it| it.eq_ignore_ascii_case(wanted));
    Some((heading(first_word).or_else(|| heading("PHP")), typed))
}
