//! Finds the sections, assignments and comments of an INI file.

use std::ops::Range;

use super::dialect::{Dialect, Interpolation, Style, is_read_raw};
use super::evidence::style_of;
use super::line::{
    BLANKS, COMMENT_MARKS, comment_offset, long_quoted_value, quoted_length, separator_offset,
    split_header, unquote,
};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::encoding::{Encoding, line_end};
use crate::format::flat::collector::{Collector, FoundValue};
use crate::format::flat::model::{Assignment, Block};
use crate::format::{Document, line_ranges};
use crate::fs::TreePath;
use crate::value::{MASK, Value};

/// Parses an INI file. Fails with a usage error if the file has another syntax, as many `.cfg`
/// files do.
pub fn parse(path: &TreePath, source: Value, encoding: Encoding) -> Result<Document> {
    let text = source.expose();
    let named = Style::of_name(path);
    let mut found = Parser::read(path, text, named)?;
    if named.named_reader.is_none() {
        let style = style_of(&found);
        if style.dialect != Dialect::Unknown {
            found = Parser::read(path, text, style)?;
        }
        found.flat.ini = Some(style);
    }
    Ok(found.finish(&source, encoding))
}

/// `document` as it is read with `style`.
pub fn parse_in_style(document: &Document, style: Style) -> Result<Document> {
    let found = Parser::read(&document.path, document.text.expose(), style)?;
    Ok(found.finish(&document.text, document.encoding))
}

struct Parser<'a> {
    found: Collector<'a>,
    text: &'a str,
    style: Style,
    /// The number of the current line.
    number: usize,
    /// The numbers of the lines before the first section that are not INI.
    foreign_lines: Vec<usize>,
    /// Many programs give the extension `.cfg` to a syntax of their own.
    is_cfg: bool,
}

/// A value as one dialect reads it.
struct Reading {
    raw: Range<usize>,
    text: String,
    assumes: Option<Dialect>,
}

impl<'a> Parser<'a> {
    fn read(path: &'a TreePath, text: &'a str, style: Style) -> Result<Collector<'a>> {
        let is_cfg = path.file_name().to_ascii_lowercase().contains(".cfg");
        let found = Collector::new(path, text, Some(style));
        let mut parser = Self { found, text, style, number: 1, foreign_lines: Vec::new(), is_cfg };
        let mut start = 0;
        while start < text.len() {
            let next = parser.read_line(start)?;
            parser.number += line_ranges(&text[start..next]).count();
            start = next;
        }
        let Self { mut found, foreign_lines, .. } = parser;
        let has_sections = found.current_block() > 0;
        if let Some(line) = foreign_lines.first()
            && (is_cfg || !has_sections && foreign_lines.len() > found.entries.len())
        {
            let cause = "this line is neither `name = value`, a [section] nor a comment, so the \
                         file is not INI";
            return Err(Error::at(Kind::Usage, path, *line, cause).hint(FormatHint::NotIni));
        }
        if !has_sections {
            found.extend_block(text.len());
        }
        Ok(found)
    }

    /// Reads the line at `start` with its continuations, and returns the start of the next line.
    fn read_line(&mut self, start: usize) -> Result<usize> {
        let (end, next) = line_end(self.text, start);
        let body = self.text[start..end].trim_start_matches(BLANKS);
        if body.trim().is_empty() {
            return Ok(next);
        }
        if body.starts_with(COMMENT_MARKS) {
            self.found.comments.push(end - body.len()..end);
        } else if let Some((section, rest)) = split_header(body) {
            if self.found.flat.blocks[0].end == 0 && self.found.current_block() == 0 {
                self.found.extend_block(start);
            }
            self.found.flat.blocks.push(Block {
                section: Some(section.to_owned()),
                start,
                end: next,
            });
            if rest.starts_with(COMMENT_MARKS) {
                self.found.comments.push(end - rest.len()..end);
            } else if !rest.is_empty() {
                self.found.unparsed_lines.push((self.number, end - rest.len()..end));
            }
        } else if !self.found.take_pasted_line(self.number, start..end, next) {
            return self.read_assignment(start, end - body.len()..end);
        }
        Ok(next)
    }

    fn read_assignment(&mut self, start: usize, body: Range<usize>) -> Result<usize> {
        let text = self.text;
        let line = &text[body.clone()];
        let separator = separator_offset(line, self.style.dialect);
        let name_length = separator.or_else(|| comment_offset(line, Dialect::Unknown));
        let name = line[..name_length.unwrap_or(line.len())].trim_end();
        let has_equals = separator.is_some_and(|at| line[at..].starts_with('='));
        let block = self.found.current_block();
        let is_valid = match separator {
            _ if name.is_empty() => false,
            _ if block == 0 && self.is_cfg => has_equals && !name.contains(BLANKS),
            // In `password some=thing`, the name would hold a part of the value.
            Some(at) => !name.contains(BLANKS) || line[..at].ends_with(BLANKS) || is_words(name),
            None => name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c)),
        };
        if !is_valid {
            // The line may be one that was masked because it did not parse.
            if block == 0 && line.trim() != MASK {
                self.foreign_lines.push(self.number);
            }
            self.found.unparsed_lines.push((self.number, body.clone()));
            return Ok(line_end(text, body.end).1);
        }

        let name_span = body.start..body.start + name.len();
        let mut reading =
            separator.map(|at| self.read_value(body.start + at + 1, body.start - start));
        let raw = reading.as_ref().map_or(name_span.end..name_span.end, |it| it.raw.clone());
        let (end, next) = line_end(text, raw.end);
        let comment = text[raw.end..end].trim_start();
        if comment.starts_with(COMMENT_MARKS) {
            self.found.comments.push(end - comment.len()..end);
        }
        let mut assumes = reading.as_ref().and_then(|reading| reading.assumes);
        if separator.is_some() && !has_equals && line.contains('=') {
            assumes = Some(Dialect::Python);
        }
        let assumes = assumes.filter(|dialect| *dialect != self.style.dialect);
        let assignment = Assignment { name: name.to_owned(), name_span, block, assumes };
        if let Some(reading) = &mut reading
            && self.style.dialect == Dialect::Python
            && self.style.interpolation == Some(Interpolation::Basic)
            && !is_read_raw(self.found.flat.section_of(&assignment))
        {
            reading.text = reading.text.replace("%%", "%");
        }
        let text = reading.map(|reading| reading.text);
        let value = FoundValue { line: self.number, span: start..next, raw, text };
        self.found.add_entry(assignment, value)?;
        Ok(next)
    }

    /// Reads the value at the offset `from`, which is just after the separator.
    fn read_value(&self, from: usize, indentation: usize) -> Reading {
        let Self { text, style, .. } = *self;
        let end = line_end(text, from).0;
        let start = end - text[from..end].trim_start_matches(BLANKS).len();
        if style.dialect == Dialect::Unknown
            && let Some((length, inside)) = long_quoted_value(&text[start..])
        {
            // As in PHP, and unlike in Python, the lines need no indentation.
            let assumes = Some(Dialect::Php);
            return Reading { raw: start..start + length, text: inside.into(), assumes };
        }
        if style.dialect != Dialect::Python
            && let Some(length) = quoted_length(&text[start..])
            && let after =
                text[start + length..line_end(text, start + length).0].trim_start_matches(BLANKS)
            && (after.is_empty() || after.starts_with(COMMENT_MARKS))
        {
            let raw = start..start + length;
            let assumes = (raw.end > end).then_some(Dialect::Php);
            return Reading { text: unquote(&text[raw.clone()]), raw, assumes };
        }
        let comment = comment_offset(&text[from..end], style.dialect);
        let value_end = comment.filter(|_| style.has_inline_comments()).map_or(end, |at| from + at);
        let first_line = text[start..value_end].trim_end_matches(BLANKS);
        let mut reading = Reading {
            raw: start..start + first_line.len(),
            text: first_line.into(),
            assumes: None,
        };
        // Python also removes blanks such as a no-break space.
        if style.dialect != Dialect::Php {
            reading.text = first_line.trim().into();
        }
        // Python reads no key outside a section.
        if style.dialect != Dialect::Php && self.found.current_block() > 0 {
            self.add_continuations(&mut reading, indentation);
        }
        reading
    }

    /// Adds the lines that are indented deeper than the key. Python skips the comments among them.
    fn add_continuations(&self, reading: &mut Reading, indentation: usize) {
        let text = self.text;
        let mut start = line_end(text, reading.raw.end).1;
        let mut line_breaks = 1;
        while start < text.len() {
            let (end, next) = line_end(text, start);
            let body = text[start..end].trim_start_matches(BLANKS);
            let body_start = end - body.len();
            let body = body.trim_end_matches(BLANKS);
            let is_header = self.style.dialect != Dialect::Python && split_header(body).is_some();
            if body.is_empty() {
                line_breaks += 1;
            } else if !body.starts_with(COMMENT_MARKS) {
                if body_start - start <= indentation || is_header {
                    return;
                }
                reading.text.extend(std::iter::repeat_n("\n", line_breaks).chain([body]));
                reading.raw.end = body_start + body.len();
                reading.assumes = Some(Dialect::Python);
                line_breaks = 1;
            }
            start = next;
        }
    }
}

/// Whether `name` is like `Max Connections`.
fn is_words(name: &str) -> bool {
    let is_word = |word: &str| {
        word.chars().skip(1).all(char::is_lowercase) || word.chars().all(char::is_uppercase)
    };
    name.split(BLANKS).all(|word| word.split(['_', '-']).all(is_word))
}
