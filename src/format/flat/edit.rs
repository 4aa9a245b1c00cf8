//! Sets and removes the keys of a flat file. The result is parsed again, and is refused unless it
//! has the intended entries and no others.

use std::collections::HashSet;
use std::ops::Range;

use super::ini::IniReader;
use super::keys::{key_of, split_index, split_key};
use super::model::FlatFile;
use super::properties::{escape, is_continued};
use super::values::{
    COLON_MARK, DISPUTED_LINES, NO_VALUE, already_satisfies, new_key_indentation, raw_for,
    raw_value, refusal,
};
use crate::error::{Kind, Result};
use crate::format::edit_op::KeyEdit;
use crate::format::{Document, EditOp, Entry, line_ending_of};
use crate::value::Value;

pub(super) const OTHER_READING: &str =
    "the file would not read back with this value and all others unchanged";

pub fn edit(document: &Document, flat: &FlatFile, key: &str, op: &EditOp) -> Result<Document> {
    let mut editor = Editor::new(document, flat);
    editor.add(key, op)?;
    editor.finish()?.ok_or_else(|| refusal(document, key, OTHER_READING))
}

/// Makes all `edits` with one parse. `None` if one of them fails, or depends on another.
pub fn edit_batch(document: &Document, flat: &FlatFile, edits: &[KeyEdit]) -> Option<Document> {
    let mut editor = Editor::new(document, flat);
    let mut keys = HashSet::new();
    for (key, op) in edits {
        if !keys.insert(key.to_lowercase()) {
            return None;
        }
        if !already_satisfies(document, flat, key, op) {
            editor.add(key, op).ok()?;
        }
    }
    editor.finish().ok()?
}

/// One change of the text.
struct Splice<'a> {
    range: Range<usize>,
    text: String,
    /// The entry that the new text must parse to.
    written: Option<Written<'a>>,
}

struct Written<'a> {
    section: Option<String>,
    name: String,
    raw: String,
    value: Option<&'a Value>,
}

struct Editor<'a> {
    document: &'a Document,
    flat: &'a FlatFile,
    newline: &'a str,
    splices: Vec<Splice<'a>>,
    /// The new sections, each with the splices that add its keys.
    new_sections: Vec<(String, Vec<Splice<'a>>)>,
    /// The lines of the entries that are changed or removed.
    touched_lines: HashSet<usize>,
}

impl<'a> Editor<'a> {
    fn new(document: &'a Document, flat: &'a FlatFile) -> Self {
        let newline = line_ending_of(document.text.expose());
        let (splices, new_sections) = (Vec::new(), Vec::new());
        Self { document, flat, newline, splices, new_sections, touched_lines: HashSet::new() }
    }

    fn add(&mut self, key: &str, op: &'a EditOp) -> Result<()> {
        let Self { document, flat, .. } = *self;
        let blocks: HashSet<_> =
            document.entries_of(key).map(|it| flat.assignment_of(it).block).collect();
        if flat.ini.is_none() && blocks.len() > 1 {
            return Err(refusal(
                document,
                key,
                "several of the documents that `#---` separates have it",
            ));
        }
        if matches!(op, EditOp::Unset | EditOp::Whole(_)) {
            for entry in document.entries_of(key) {
                if flat.assignment_of(entry).assumes.is_some() {
                    return Err(refusal(document, key, DISPUTED_LINES));
                }
                self.touched_lines.insert(entry.line);
                self.splices.push(Splice {
                    range: entry.span.clone(),
                    text: String::new(),
                    written: None,
                });
            }
            return Ok(());
        }
        let (section, name) = split_key(flat, key);
        let raw = raw_for(document, flat, key, op, &[])?;
        let written = Written { section, name, raw, value: op.text() };
        match document.get(key) {
            Some(entry) => self.replace(entry, written),
            None => self.insert(key, written)?,
        }
        Ok(())
    }

    fn separator_of(&self, entry: &Entry) -> &'a str {
        &self.document.text.expose()
            [self.flat.assignment_of(entry).name_span.end..entry.value.start]
    }

    /// The separator for a new value in `block`, in the style of the entries before it.
    fn usual_separator(&self, block: usize) -> &'a str {
        let count = self.flat.assignments.partition_point(|it| it.block <= block);
        let nearest = self.document.entries.iter().take(count.max(1)).rev();
        let is_ini = self.flat.ini.is_some();
        let found = nearest
            .take(16)
            .filter(|it| !it.value.is_empty())
            .map(|it| self.separator_of(it))
            .find(|it| ["=", " = "].contains(it) || !is_ini && [": ", ":"].contains(it));
        found.unwrap_or(if is_ini { " = " } else { "=" })
    }

    fn replace(&mut self, entry: &Entry, mut written: Written<'a>) {
        let assignment = self.flat.assignment_of(entry);
        let old_separator = self.separator_of(entry);
        let raw = written.raw.as_str();
        let needs_space =
            old_separator == " =" && !raw.is_empty() && !raw.starts_with(['\n', '\r']);
        // A continuation mark before an empty value would join the next line to it.
        // A name with only a space after it could be taken for the rest of the value above it.
        let lacks_separator = old_separator.is_empty()
            || raw.is_empty() && !old_separator.contains(['=', ':'])
            || old_separator.contains('\\') && (entry.value.is_empty() || raw.is_empty());
        let mut text = if raw == NO_VALUE {
            String::new()
        } else if raw.starts_with(COLON_MARK) {
            [":", raw].concat()
        } else if lacks_separator {
            [self.usual_separator(assignment.block), raw].concat()
        } else {
            [old_separator, if needs_space { " " } else { "" }, raw].concat()
        };
        let precedes_comment =
            self.document.text.expose()[entry.value.end..].starts_with([';', '#']);
        if precedes_comment && entry.value.is_empty() {
            text.push(' ');
        }
        written.name.clone_from(&assignment.name);
        self.touched_lines.insert(entry.line);
        let range = assignment.name_span.end..entry.value.end;
        self.splices.push(Splice { range, text, written: Some(written) });
    }

    fn insert(&mut self, key: &str, mut written: Written<'a>) -> Result<()> {
        let Self { document, flat, newline, .. } = *self;
        let source = document.text.expose();
        let section = written.section.clone();
        let block = flat.block_for(section.as_deref());
        let mut at = block.map_or(source.len(), |block| flat.blocks[block].end);
        if flat.ini.is_some()
            && let Some((array, index)) = split_index(&written.name)
        {
            let item = |index| {
                document.get(&key_of(true, section.as_deref(), &format!("{array}[{index}]")))
            };
            let previous = index.checked_sub(1).and_then(item);
            if index > 0 && previous.is_none() {
                return Err(refusal(document, key, "the array has no item before this index"));
            }
            let previous = previous.filter(|it| Some(flat.assignment_of(it).block) == block);
            at = previous.map_or(at, |previous| previous.span.end);
            if previous.is_some_and(|it| flat.assignment_of(it).name.ends_with("[]"))
                || index == 0
                    && flat.ini.is_some_and(|style| style.readers(&[]) == [IniReader::Php])
            {
                written.name = format!("{array}[]");
            }
        }
        let indentation = new_key_indentation(document, flat, block);
        let name =
            if flat.ini.is_some() { written.name.clone() } else { escape(&written.name, true) };
        let separator = self.usual_separator(block.unwrap_or(flat.blocks.len()));
        let assignment = match written.raw.as_str() {
            NO_VALUE => String::new(),
            raw if raw.starts_with(COLON_MARK) => [":", raw].concat(),
            raw if raw.is_empty() || raw.starts_with(['\n', '\r']) => {
                [separator.trim_end(), raw].concat()
            }
            raw => [separator, raw].concat(),
        };
        let text = [indentation, &name, &assignment, newline].concat();
        let splice = Splice { range: at..at, text, written: Some(written) };
        match section.filter(|_| block.is_none()) {
            None => self.splices.push(splice),
            Some(section) => {
                match self.new_sections.iter_mut().find(|(name, _)| *name == section) {
                    Some((_, splices)) => splices.push(splice),
                    None => self.new_sections.push((section, vec![splice])),
                }
            }
        }
        Ok(())
    }

    /// The edited document, or `None` if it does not have the intended entries.
    fn finish(mut self) -> Result<Option<Document>> {
        let source = self.document.text.expose();
        self.splices.sort_by_key(|splice| splice.range.start);
        let mut text = String::new();
        let mut at = 0;
        for splice in &self.splices {
            text.push_str(&source[at.min(splice.range.start)..splice.range.start]);
            if splice.range.is_empty() && splice.text.ends_with(self.newline) {
                self.end_line(&mut text);
            }
            text.push_str(&splice.text);
            at = at.max(splice.range.end);
        }
        text.push_str(&source[at..]);
        for (section, splices) in std::mem::take(&mut self.new_sections) {
            self.end_line(&mut text);
            if !text.is_empty() && !text.ends_with(&self.newline.repeat(2)) {
                text.push_str(self.newline);
            }
            text.extend(["[", &section, "]", self.newline]);
            text.extend(splices.iter().map(|splice| splice.text.as_str()));
            self.splices.extend(splices);
        }
        let mut text = text.as_str();
        if !source.is_empty() && !source.ends_with(['\n', '\r']) {
            text = text.strip_suffix(self.newline).unwrap_or(text);
        }
        let edited = match self.document.with_text(text) {
            Err(error) if error.kind != Kind::TooLarge => return Ok(None),
            edited => edited?,
        };
        Ok(self.has_intended_entries(&edited).then_some(edited))
    }

    /// Makes what follows `text` start a line of its own.
    fn end_line(&self, text: &mut String) {
        let is_properties = self.flat.ini.is_none();
        // Java reads a byte order mark as a part of the first line.
        let follows_bom = text.is_empty() && is_properties && self.document.encoding.has_bom();
        if follows_bom || !text.is_empty() && !text.ends_with(['\n', '\r']) {
            text.push_str(self.newline);
        }
        // The last line may end in another way than the others.
        let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| text.ends_with(ending));
        if let Some(ending) = ending
            && is_properties
            && is_continued(&text[..text.len() - ending.len()])
        {
            text.push_str(ending);
        }
    }

    fn has_intended_entries(&self, edited: &Document) -> bool {
        let Self { document, flat, .. } = *self;
        let Some(edited_flat) = &edited.flat else { return false };
        let mut found = edited.entries.iter().zip(&edited_flat.assignments);
        let mut next_named = |section: Option<&str>, name: &str| {
            let (entry, assignment) = found.next()?;
            (edited_flat.section_of(assignment) == section && assignment.name == name)
                .then_some(entry)
        };
        let kept = document.entries.iter().zip(&flat.assignments);
        let mut kept =
            kept.filter(|(entry, _)| !self.touched_lines.contains(&entry.line)).peekable();
        let written =
            self.splices.iter().map(|splice| (splice.range.start, splice.written.as_ref()));
        for (offset, written) in written.chain([(usize::MAX, None)]) {
            while let Some((old, assignment)) = kept.next_if(|(entry, _)| entry.span.start < offset)
            {
                // The same lines count as unchanged even if the edit shows another dialect.
                let is_same = |new: &Entry| {
                    old.template == new.template
                        || document.text.expose()[old.span.clone()].trim_end()
                            == edited.text.expose()[new.span.clone()].trim_end()
                };
                if !next_named(flat.section_of(assignment), &assignment.name).is_some_and(is_same) {
                    return false;
                }
            }
            let Some(Written { section, name, raw, value }) = written else { continue };
            let is_as_written = |new: &Entry| {
                raw_value(edited, new) == raw.trim_start_matches(COLON_MARK)
                    && value.is_none_or(|value| new.template.as_literal() == Some(value))
            };
            if !next_named(section.as_deref(), name).is_some_and(is_as_written) {
                return false;
            }
        }
        found.next().is_none() && edited.unparsed_lines.len() == document.unparsed_lines.len()
    }
}
