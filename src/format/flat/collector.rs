//! Collects the entries, comments and sections that a parser finds, and makes the document.

use std::collections::HashMap;
use std::ops::Range;

use super::ini::Style;
use super::keys::{key_of, split_index};
use super::model::{Assignment, Block, FlatFile};
use crate::error::{Error, Kind, Result};
use crate::format::dotenv::{base64_at_end, is_pasted_line};
use crate::format::encoding::Encoding;
use crate::format::{Document, Entry, FileFormat, Label, Template, Type};
use crate::fs::TreePath;
use crate::value::{SIZE_LIMIT, Value};

/// The limit on the total length of all keys. Each key repeats the name of its section.
const KEYS_LIMIT: usize = 8 * SIZE_LIMIT;

/// A shorter value was not wrapped onto the next line.
const MIN_WRAPPED_LENGTH: usize = 8;

pub(super) struct Collector<'a> {
    pub path: &'a TreePath,
    pub text: &'a str,
    pub flat: FlatFile,
    pub entries: Vec<Entry>,
    pub comments: Vec<Range<usize>>,
    pub unparsed_lines: Vec<(usize, Range<usize>)>,
    /// The index of the next item of each PHP array.
    next_indexes: HashMap<String, usize>,
    keys_length: usize,
    /// Whether the lines are a PEM key that was pasted without continuation marks.
    is_in_pem_block: bool,
    /// The start of the line after the last entry or pasted line, if its value could go on there.
    wrapped_line_start: Option<usize>,
}

/// The value of an entry, and the position of its lines.
pub(super) struct FoundValue {
    pub line: usize,
    pub span: Range<usize>,
    pub raw: Range<usize>,
    /// `None` for a key without a value.
    pub text: Option<String>,
}

impl<'a> Collector<'a> {
    pub fn new(path: &'a TreePath, text: &'a str, ini: Option<Style>) -> Self {
        Self {
            path,
            text,
            flat: FlatFile { ini, assignments: Vec::new(), blocks: vec![Block::default()] },
            entries: Vec::new(),
            comments: Vec::new(),
            unparsed_lines: Vec::new(),
            next_indexes: HashMap::new(),
            keys_length: 0,
            is_in_pem_block: false,
            wrapped_line_start: None,
        }
    }

    pub fn current_block(&self) -> usize {
        self.flat.blocks.len() - 1
    }

    /// Makes the new keys of the current block go to the offset `end`.
    pub fn extend_block(&mut self, end: usize) {
        let block = self.current_block();
        self.flat.blocks[block].end = end;
    }

    pub fn add_entry(&mut self, assignment: Assignment, value: FoundValue) -> Result<()> {
        let is_ini = self.flat.ini.is_some();
        let section = self.flat.section_of(&assignment);
        let mut key = key_of(is_ini, section, &assignment.name);
        if is_ini && let Some(array) = assignment.name.strip_suffix("[]") {
            let next = self.next_indexes.entry(key_of(true, section, array)).or_default();
            key = key_of(true, section, &format!("{array}[{next}]"));
            *next = next.saturating_add(1);
        } else if is_ini && let Some((array, index)) = split_index(&assignment.name) {
            let next = self.next_indexes.entry(key_of(true, section, array)).or_default();
            *next = index.saturating_add(1).max(*next);
        }
        // In the config of Python's `logging`, `keys` lists the names of other sections.
        let lists_sections = matches!(&*key, "loggers.keys" | "handlers.keys" | "formatters.keys");
        self.keys_length += key.len();
        if self.keys_length > KEYS_LIMIT {
            let cause = "the keys with their sections are longer than the limit of 256 MB in total";
            return Err(Error::at(Kind::TooLarge, self.path, value.line, cause));
        }
        let raw = &self.text[value.raw.clone()];
        let text = value.text.as_deref().unwrap_or_default();
        self.is_in_pem_block = text.contains("-----BEGIN") && !text.contains("-----END");
        self.wrapped_line_start = (text.len() >= MIN_WRAPPED_LENGTH).then_some(value.span.end);
        let depends_on_dialect = is_ini && raw != text && !raw.contains(['\n', '\r']);
        self.extend_block(value.span.end);
        self.entries.push(Entry {
            key,
            line: value.line,
            template: Template::literal(text),
            span: value.span,
            value: value.raw,
            kind: Some(if value.text.is_some() { Type::String } else { Type::Null }),
            label: lists_sections.then_some(Label::IsName),
            via_alias: false,
            loader_dependent: depends_on_dialect.then(|| Value::new(raw)),
        });
        self.flat.assignments.push(assignment);
        Ok(())
    }

    /// Records the line as unparsed if it is the rest of a secret that was pasted with line breaks.
    /// It would otherwise be a key, and keys are printed. `next` is the start of the next line.
    pub fn take_pasted_line(&mut self, number: usize, line: Range<usize>, next: usize) -> bool {
        let body = self.text[line.clone()].trim();
        let (word, padding) = body.split_at(body.find('=').unwrap_or(body.len()));
        let is_base64 = word.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/".contains(&b))
            && padding.bytes().all(|byte| byte == b'=');
        // To Java, a no-break space after a separator is a value.
        let name = match self.flat.ini {
            Some(_) => word,
            None => self.text[line.clone()].trim_ascii().split('=').next().unwrap_or(word),
        };
        let is_pem_line = self.is_in_pem_block && (is_base64 || body.starts_with("-----END"));
        let may_continue_value = self.wrapped_line_start == Some(line.start)
            && !name.contains([' ', '\t', '\u{c}', ':']);
        let looks_like_a_secret = || match padding.strip_prefix('=') {
            Some(_) if is_base64 && word.contains(['+', '/']) => true,
            Some(rest) => is_pasted_line(word, rest, base64_at_end(&self.text[..line.start])),
            None => !could_be_bare_key(word),
        };
        let is_pasted = is_pem_line || may_continue_value && looks_like_a_secret();
        self.is_in_pem_block &= is_pasted && is_base64;
        if is_pasted {
            self.wrapped_line_start = Some(next);
            self.unparsed_lines.push((number, line));
            self.extend_block(next);
        }
        is_pasted
    }

    pub fn finish(self, source: &Value, encoding: Encoding) -> Document {
        Document {
            path: self.path.clone(),
            text: source.clone(),
            entries: self.entries,
            shadowed: Vec::new(),
            comments: self.comments,
            unparsed_lines: self.unparsed_lines,
            decryption_error: None,
            conflicts: None,
            format: FileFormat::of(self.path),
            encoding,
            tree: None,
            flat: Some(self.flat),
            index: Default::default(),
        }
    }
}

/// Whether `word`, alone on its line, looks like a key without a value, such as `skip-networking`.
fn could_be_bare_key(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let has_mixed_case = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let has_separator = word.contains(['-', '_', '.']);
    let is_random = if has(u8::is_ascii_digit) {
        has_mixed_case || !has_separator
    } else {
        has_mixed_case && !has_separator && word.len() > MIN_WRAPPED_LENGTH
    };
    !is_random && word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
}
