//! Finds a name in the keys and strings of a JSON, YAML or TOML file, and renames a key in place.

use super::path::{Path, Step, key_of};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::word::{mark, unmark, word_offsets};
use crate::format::{Document, Entry, flat};
use crate::value::Value;

/// One place where a key or a string has a word.
pub struct Occurrence {
    /// Where the word starts in the text of the file.
    pub offset: usize,
    /// The path of the string, or the path whose last step has the word.
    pub path: Vec<Step>,
    /// The string, and where the word starts in it. `None` if the word is in a key.
    pub in_string: Option<(Value, usize)>,
}

impl Document {
    /// Each place where a key or a string has `word`. A key is listed once for each value in it.
    pub fn occurrences_of(&self, word: &str) -> Result<Vec<Occurrence>> {
        let text = self.text.expose();
        // A YAML anchor and its aliases must keep the same name.
        let is_anchor = |at: &usize| text[..*at].ends_with(['&', '*']);
        let offsets: Vec<_> = word_offsets(text, word).filter(|at| !is_anchor(at)).collect();
        let marked =
            self.with_text(&mark(text, word, &offsets)).map_err(|_| self.rename_error())?;

        let mut found = Vec::new();
        for entry in &marked.entries {
            let mut path = Vec::new();
            for step in Path::parse(&entry.key).unwrap_or_default().0 {
                let Step::Name(name) = step else {
                    path.push(step);
                    continue;
                };
                let (name, marks) = unmark(&name, word, &offsets);
                path.push(Step::Name(name));
                for offset in marks.iter().map(|mark| mark.in_text) {
                    found.push(Occurrence { offset, path: path.clone(), in_string: None });
                }
            }
            let (string, marks) = unmark(marked.unexpanded_value(entry).expose(), word, &offsets);
            let string = Value::new(string);
            for mark in marks {
                let in_string = Some((string.clone(), mark.in_part));
                found.push(Occurrence { offset: mark.in_text, path: path.clone(), in_string });
            }
        }
        Ok(found)
    }

    /// This document with the key `old` named `new`. Both are in the form of `Entry::key`, and may
    /// differ only in their last step.
    pub fn with_key_renamed(
        &self,
        old: &str,
        new: &str,
        ini_readers: &[flat::IniReader],
    ) -> Result<Self> {
        if let Some(flat) = &self.flat {
            return flat::rename_key(self, flat, old, new, ini_readers);
        }
        let [old_path, new_path] = [old, new].map(|key| Path::parse(key).unwrap_or_default().0);
        let (old_name, new_name) = match (old_path.split_last(), new_path.split_last()) {
            (Some((Step::Name(old), old_parent)), Some((Step::Name(new), new_parent)))
                if old_parent == new_parent =>
            {
                (old, new)
            }
            _ => {
                let message = format!(
                    "only the last name in a key can change, as in `db.host` to `db.server`; \
                     {} was not changed",
                    self.path
                );
                return Err(Error::new(Kind::Usage, message));
            }
        };
        let occurrences = self.occurrences_of(old_name)?.into_iter();
        let keys = occurrences.filter(|found| found.in_string.is_none() && found.path == old_path);
        let offsets: Vec<_> = keys.map(|found| found.offset).collect();

        let is_as_intended = |(before, after): (&Entry, &Entry)| {
            let path = Path::parse(&before.key).unwrap_or_default().0;
            let expected = match path.strip_prefix(&old_path[..]) {
                Some(rest) => key_of(&[&new_path[..], rest].concat()),
                None => before.key.clone(),
            };
            after.key == expected && Entry::have_same_value(Some(before), Some(after))
        };
        match self.with_name_replaced(&offsets, old_name, new_name) {
            Ok(renamed) if self.entries.iter().zip(&renamed.entries).all(is_as_intended) => {
                Ok(renamed)
            }
            _ => Err(self.rename_error()),
        }
    }

    fn rename_error(&self) -> Error {
        let message = format!(
            "cannot rename the key in {} without changing other keys; nothing was changed",
            self.path
        );
        Error::new(Kind::Refused, message).hint(FormatHint::EditByHand)
    }
}
