//! Renames a key of a flat file, together with the references to it in the same file.

use super::ini::Dialect;
use super::keys::split_key;
use super::model::FlatFile;
use super::properties::escape;
use super::values::{check_new_key, refusal};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry};

/// `document` with the key `old` named `new`. Both are in the form of `Entry::key`.
pub fn rename_key(document: &Document, flat: &FlatFile, old: &str, new: &str) -> Result<Document> {
    let (section, old_name) = split_key(flat, old);
    let (new_section, new_name) = split_key(flat, new);
    let section = section.as_deref();
    if section != new_section.as_deref() {
        let message = format!(
            "a key can be renamed only within its section, as in `db.host` to `db.server`; {} was \
             not changed",
            document.path
        );
        return Err(Error::new(Kind::Usage, message));
    }
    if let Some(style) = flat.ini.filter(|_| !old_name.eq_ignore_ascii_case(&new_name)) {
        check_new_key(flat, section, &new_name, &style.readers(&[]))
            .map_err(|reason| refusal(document, old, &reason))?;
    }
    let written_name = if flat.ini.is_some() { new_name.clone() } else { escape(&new_name, true) };

    let source = document.text.expose();
    let mut text = String::new();
    let mut at = 0;
    for (entry, assignment) in document.entries.iter().zip(&flat.assignments) {
        if entry.key == old {
            text.extend([&source[at..assignment.name_span.start], &written_name]);
            at = assignment.name_span.end;
        }
        let mut raw = source[entry.value.clone()].to_owned();
        let from = flat.section_of(assignment);
        let forms =
            raw.contains(&old_name).then(|| reference_forms(flat, section, from, &old_name));
        for (before, after) in forms.unwrap_or_default() {
            raw = raw.replace(
                &[&before, &*old_name, after].concat(),
                &[&before, &*written_name, after].concat(),
            );
        }
        text.extend([&source[at..entry.value.start], &raw]);
        at = entry.value.end;
    }
    let is_as_intended = |(before, after): (&Entry, &Entry)| {
        after.key == if before.key == old { new } else { &before.key }
    };
    match document.with_text(&(text + &source[at..])) {
        Ok(renamed)
            if renamed.entries.len() == document.entries.len()
                && document.entries.iter().zip(&renamed.entries).all(is_as_intended) =>
        {
            Ok(renamed)
        }
        _ => Err(refusal(document, old, "the new name would change other keys")),
    }
}

/// The text before and after `name` in each kind of reference to it. The key is in `section`, and
/// the referring value is in `from`.
fn reference_forms(
    flat: &FlatFile,
    section: Option<&str>,
    from: Option<&str>,
    name: &str,
) -> Vec<(String, &'static str)> {
    let Some(style) = flat.ini else {
        return vec![("${".into(), "}"), ("${".into(), ":")];
    };
    let Some(section) = section.filter(|_| style.dialect != Dialect::Php) else {
        return Vec::new();
    };
    let has_own_key =
        || flat.assignments.iter().any(|it| it.name == name && flat.section_of(it) == from);
    let mut forms = vec![(format!("${{{section}:"), "}")];
    if from == Some(section) || section == "DEFAULT" && !has_own_key() {
        forms.push(("%(".into(), ")s"));
    }
    forms
}
