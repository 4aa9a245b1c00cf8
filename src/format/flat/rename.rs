//! Renames a key of a flat file, together with the references to it in the same file.

use std::collections::HashSet;

use super::ini::{Dialect, IniReader, Interpolation, Reference, references_in};
use super::keys::split_key;
use super::model::{Assignment, FlatFile};
use super::properties::escape;
use super::values::{check_new_key, is_same_in_python, refusal};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry};

/// The section whose keys every other section inherits.
const DEFAULTS: Option<&str> = Some("DEFAULT");

/// `document` with the key `old` named `new`. Both are in the form of `Entry::key`.
pub fn rename_key(
    document: &Document,
    flat: &FlatFile,
    old: &str,
    new: &str,
    in_project: &[IniReader],
) -> Result<Document> {
    document.check_readers_agree(old, in_project)?;
    document.check_readers_agree(new, in_project)?;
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
    let readers = flat.ini.map(|style| style.readers(in_project)).unwrap_or_default();
    if flat.ini.is_some() && !is_same_in_python(&old_name, &new_name) {
        check_new_key(flat, section, &new_name, &readers)
            .map_err(|reason| refusal(document, old, &reason))?;
    }
    let written_name = if flat.ini.is_some() { new_name.clone() } else { escape(&new_name, true) };
    let namesakes = flat.assignments.iter().filter(|it| is_same_in_python(&it.name, &old_name));
    let namesakes = namesakes.map(|it| (flat.section_of(it), it.name.as_str())).collect();
    let target = Target { flat, section, name: &old_name, namesakes, readers };

    let source = document.text.expose();
    let mut text = String::new();
    let mut at = 0;
    for (entry, assignment) in document.entries.iter().zip(&flat.assignments) {
        if entry.key == old {
            text.extend([&source[at..assignment.name_span.start], &written_name]);
            at = assignment.name_span.end;
        }
        let raw = target
            .with_references_renamed(&source[entry.value.clone()], assignment, &written_name)
            .map_err(|reason| refusal(document, old, reason))?;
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

/// The key that is renamed.
struct Target<'a> {
    flat: &'a FlatFile,
    section: Option<&'a str>,
    name: &'a str,
    /// The sections and names of the keys whose name is the same to Python, this key included.
    namesakes: HashSet<(Option<&'a str>, &'a str)>,
    readers: Vec<IniReader>,
}

impl Target<'_> {
    /// `raw`, the value of `holder`, with the name `new` in each reference to the key.
    fn with_references_renamed(
        &self,
        raw: &str,
        holder: &Assignment,
        new: &str,
    ) -> Result<String, &'static str> {
        if self.flat.ini.is_none() {
            let replace = |raw: &str, end: char| {
                raw.replace(&format!("${{{}{end}", self.name), &format!("${{{new}{end}"))
            };
            return Ok(replace(&replace(raw, '}'), ':'));
        }
        let from = self.flat.section_of(holder);
        let mut renamed = String::new();
        let mut at = 0;
        for reference in references_in(raw) {
            let name = &raw[reference.name.clone()];
            if !is_same_in_python(name, self.name) || !self.is_expanded(&reference, name, holder) {
                continue;
            }
            // Python expands a default value with the keys of the section that inherits it.
            if reference.section.is_none()
                && from == DEFAULTS
                && self.namesakes.iter().any(|(section, _)| *section != DEFAULTS)
            {
                return Err("a value in [DEFAULT] refers to this name for several sections");
            }
            if self.is_found_from(reference.section.or(from), name) {
                renamed.extend([&raw[at..reference.name.start], new]);
                at = reference.name.end;
            }
        }
        Ok(renamed + &raw[at..])
    }

    /// Whether a reader may take `reference`, which has this `name`, for a reference to a key.
    fn is_expanded(&self, reference: &Reference, name: &str, holder: &Assignment) -> bool {
        let has_reader = |test: fn(&IniReader) -> bool| self.readers.iter().any(test);
        if reference.interpolation == Interpolation::Basic || reference.section.is_some() {
            return has_reader(|reader| *reader != IniReader::Php);
        }
        // `${HOME}` usually names an environment variable, and so does `home = ${home}`.
        has_reader(|reader| reader.interpolation() == Interpolation::Extended)
            || has_reader(|reader| reader.dialect() == Dialect::Python)
                && name.contains(char::is_lowercase)
                && !is_same_in_python(name, &holder.name)
    }

    /// Whether looking for `name` in `section` finds the key.
    fn is_found_from(&self, section: Option<&str>, name: &str) -> bool {
        if section == self.section {
            // Other libraries than Python's allow two names that differ only in case.
            return name == self.name || !self.namesakes.contains(&(section, name));
        }
        self.section == DEFAULTS && !self.namesakes.iter().any(|(other, _)| *other == section)
    }
}
