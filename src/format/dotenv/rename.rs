//! Renames a variable in the text of a dotenv file. Only the bytes of the name change.

use super::parse::{parse_raw_value, split_assignment, unquote};
use crate::error::{Error, Kind, Result};
use crate::format::word::{mark, replace_at, unmark, word_offsets};
use crate::format::{Document, Entry, Template};
use crate::value::Value;

/// The offsets of `name` in `text` where it is a reference, if `parse` reads the text.
pub fn reference_offsets(text: &str, name: &str, parse: fn(&str) -> Template) -> Vec<usize> {
    let candidates: Vec<_> =
        word_offsets(text, name).filter(|at| text[..*at].ends_with(['$', '{'])).collect();
    if candidates.is_empty() {
        return candidates;
    }
    let template = parse(&mark(text, name, &candidates));
    let names = template.referenced_names().into_iter();
    let marks = names.flat_map(|marked| unmark(marked, name, &candidates).1);
    marks.map(|found| found.in_text).collect()
}

impl Document {
    /// Where each assignment of `name` has that name.
    pub fn assignment_offsets(&self, name: &str) -> Vec<usize> {
        let text = self.text.expose();
        let offset = |entry: &Entry| {
            Some(entry.span.start + text[entry.span.start..entry.value.start].rfind(name)?)
        };
        self.entries_of(name).filter_map(offset).collect()
    }

    /// Where the value of `entry` refers to `name`.
    pub fn reference_offsets(&self, entry: &Entry, name: &str) -> Vec<usize> {
        let raw_value = &self.text.expose()[entry.value.clone()];
        let offsets = reference_offsets(raw_value, name, parse_raw_value);
        offsets.into_iter().map(|at| entry.value.start + at).collect()
    }

    /// Where a line such as `# KEY=value` has `name` as its key, or refers to `name`.
    pub fn commented_offsets(&self, name: &str) -> Vec<usize> {
        let text = self.text.expose();
        let mut offsets = Vec::new();
        for comment in &self.comments {
            let line = text[comment.clone()].trim_start_matches(['#', ' ', '\t']);
            let Some((key, rest)) = split_assignment(line) else { continue };
            let raw_value = rest.trim_start();
            if key == name {
                let before_value = &line[..line.len() - rest.len()];
                offsets.extend(before_value.rfind(name).map(|at| comment.end - line.len() + at));
            }
            let references = reference_offsets(raw_value.trim_end(), name, parse_raw_value);
            offsets.extend(references.into_iter().map(|at| comment.end - raw_value.len() + at));
        }
        offsets
    }

    /// This document with `new` in place of `old` at each of the `offsets`.
    pub fn with_name_replaced(&self, offsets: &[usize], old: &str, new: &str) -> Result<Self> {
        let mut offsets = offsets.to_vec();
        offsets.sort_unstable();
        offsets.dedup();
        let renamed = self.with_text(&replace_at(self.text.expose(), &offsets, old, |_| new))?;
        // The parser takes some names for a part of a pasted secret, and would skip the line.
        if renamed.entries.len() != self.entries.len() {
            let message = format!(
                "with the name {new}, {} would have other values; nothing was changed",
                self.path
            );
            return Err(Error::new(Kind::Refused, message));
        }
        Ok(renamed)
    }

    /// This document with another KEY in each `$file:PATH:KEY` for which `new_key` gives one, or
    /// `None` if there is no such reference. `new_key` receives the text after `$file:`.
    pub fn with_file_references_changed(
        &self,
        new_key: impl Fn(&Value) -> Option<String>,
    ) -> Result<Option<Self>> {
        let text = self.text.expose();
        let mut result = String::new();
        let mut copied_up_to = 0;
        for entry in &self.entries {
            let Some(key) = entry.template.as_file().and_then(&new_key) else { continue };
            let raw_value = &text[entry.value.clone()];
            let Some((colon, _)) = raw_value.match_indices(':').nth(1) else { continue };
            let is_quoted = unquote(raw_value).0.is_some();
            let key = if is_quoted { key.replace('"', "\\\"") } else { key };
            result.extend([&text[copied_up_to..=entry.value.start + colon], &key]);
            copied_up_to = entry.value.end - usize::from(is_quoted);
        }
        if copied_up_to == 0 {
            return Ok(None);
        }
        self.with_text(&(result + &text[copied_up_to..])).map(Some)
    }
}
