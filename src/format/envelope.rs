//! Parses and edits the lines of an encrypted dotenv file, without decrypting them. `docs/teams.md`
//! describes this stored format.
//!
//! Git merges two changes only if an unchanged line lies between them. Each row therefore has a
//! comment with its name above it and an empty line below it, and the rows are sorted by name.

mod merge;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::merge::ConflictingRow;
use super::conflict_markers::marker_of;
use super::encoding::{Encoding, decode, line_end, line_ending_of, line_ranges, line_start};
use super::is_variable_name;
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{Content, SIZE_LIMIT, too_large};

/// The number of digits of the data key's id that precede each ciphertext. They distinguish a line
/// that was encrypted with an older key from a damaged line.
pub const SHORT_KEY_ID_LENGTH: usize = 8;
const VERSION: u32 = 1;
const HEADER_PREFIX: &str = "#:git-env ";
const ACCESS_PREFIX: &str = "#:access ";
const VOUCH_PREFIX: &str = "#:vouch ";
const VALUE_SEPARATOR: &str = "=encrypted:";
const END_MARKER: &str = "# --- end";

/// Whether `name` is a valid name for a reader, which is a teammate or a machine.
pub fn is_reader_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || "_-.@+".contains(c);
    (1..=64).contains(&name.len()) && !name.starts_with('-') && name.chars().all(allowed)
}

/// The two parts of an encrypted file: who can read it, and its variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Readers,
    Values,
}

/// A line of the file that holds data.
pub struct Row {
    pub name: String,
    /// The rest of the line after the name and its separator.
    pub data: String,
    pub line: usize,
    /// The position of the line, without its line ending.
    span: Range<usize>,
}

/// An encrypted dotenv file, split into rows.
pub struct Envelope {
    pub path: TreePath,
    /// The line that names the data key. The `name` of the row is the id of the key.
    pub key: Row,
    /// One row for each reader, with the data key encrypted for that reader.
    pub readers: Vec<Row>,
    pub values: Vec<Row>,
    /// The `#:vouch` lines, in which one data key endorses another. The `name` of each row is the
    /// id of the endorsed key.
    pub vouches: Vec<Row>,
    text: String,
    encoding: Encoding,
}

/// Changes to rows, by name: the new data, or `None` to remove every row with that name.
pub type RowChanges = BTreeMap<String, Option<String>>;

impl Section {
    fn line(self, name: &str, data: &str) -> String {
        match self {
            Self::Readers => format!("{ACCESS_PREFIX}{name} {data}"),
            Self::Values => format!("{name}{VALUE_SEPARATOR}{data}"),
        }
    }

    pub(super) fn title(self, name: &str) -> String {
        if self == Self::Readers {
            format!("# {name} can read this file")
        } else {
            format!("# {name}")
        }
    }
}

impl Envelope {
    /// A file with no readers and no values.
    pub fn empty_file(key_id: &str) -> Content {
        Content::new(format!(
            "# Encrypted by git env, and made to be committed. Change it with `git env set` and `git env key`.\n\
             {HEADER_PREFIX}{VERSION} {key_id}\n\n# --- values\n\n{END_MARKER}\n"
        ))
    }

    /// Splits the file into rows. Returns `None` if the file is empty or belongs to another
    /// program: Laravel also writes a file named `.env.encrypted`.
    pub fn parse(path: &TreePath, content: &Content) -> Result<Option<Self>> {
        let bytes = content.expose();
        let Some((text, encoding)) = decode(bytes).filter(|(text, _)| has_git_env_markers(text))
        else {
            if !has_git_env_markers(&String::from_utf8_lossy(bytes)) {
                return Ok(None);
            }
            let before_nul = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
            let line = 1 + memchr::memchr_iter(b'\n', before_nul).count();
            return Err(damaged_line_error(path, line, "this line is not valid text"));
        };
        let mut key = None;
        let mut readers = Vec::new();
        let mut values = Vec::new();
        let mut vouches = Vec::new();
        for (range, line) in line_ranges(&text).zip(1..) {
            let span = range.start..line_end(&text, range.start).0;
            let row = |(name, data): (&str, &str)| Row {
                name: name.to_owned(),
                data: data.to_owned(),
                line,
                span: span.clone(),
            };
            let body = text[span.clone()].trim();
            let damaged = |cause: &str| damaged_line_error(path, line, cause);
            if let Some(rest) = body.strip_prefix(HEADER_PREFIX) {
                let id = parse_key_id(rest, path, line)?;
                if key.is_some() {
                    return Err(damaged("the file names two encryption keys"));
                }
                key = Some(row((id, "")));
            } else if let Some(rest) = body.strip_prefix(ACCESS_PREFIX) {
                let parts = rest.split_once(' ').filter(|(name, _)| is_reader_name(name));
                readers.push(row(parts.ok_or_else(|| damaged("this `#:access` line is damaged"))?));
            } else if let Some(rest) = body.strip_prefix(VOUCH_PREFIX) {
                vouches.extend(rest.split_once(' ').map(row));
            } else if let Some(parts) =
                body.split_once(VALUE_SEPARATOR).filter(|(name, _)| is_variable_name(name))
            {
                values.push(row(parts));
            } else if marker_of(body).is_some() {
                return Err(
                    damaged("a merge left a conflict here").hint(FormatHint::ResolveMergeConflict)
                );
            } else if !body.is_empty() && !body.starts_with('#') {
                return Err(damaged("this line is not an encrypted value")
                    .hint(FormatHint::ReplaceUnencryptedLine));
            }
        }
        check_no_duplicates(path, &values)?;
        let key = key.ok_or_else(|| {
            damaged_line_error(path, 1, "the line that names the file's encryption key is missing")
        })?;
        Ok(Some(Self { path: path.clone(), key, readers, values, vouches, text, encoding }))
    }

    /// The content with the given rows changed, and with `key_id` as the id of its data key. All
    /// other bytes stay the same.
    pub fn edited(
        &self,
        key_id: &str,
        readers: &RowChanges,
        values: &RowChanges,
    ) -> Result<Content> {
        let mut splices = Vec::new();
        if key_id != self.key.name {
            splices.push((self.key.span.clone(), format!("{HEADER_PREFIX}{VERSION} {key_id}")));
            // Each `#:vouch` line was made for the old key or by the old key, so it is removed.
            let whole_line = |row: &Row| row.span.start..line_end(&self.text, row.span.end).1;
            splices.extend(self.vouches.iter().map(|row| (whole_line(row), String::new())));
        }
        splices.extend(self.splices(Section::Readers, readers));
        splices.extend(self.splices(Section::Values, values));
        self.apply_splices(splices)
    }

    /// The content with new `#:vouch` lines below the line that names the data key. Each pair holds
    /// the id of the endorsed key and the proof.
    pub fn with_vouches(&self, vouches: &[(String, String)]) -> Result<Content> {
        let newline = line_ending_of(&self.text);
        let lines =
            vouches.iter().map(|(id, proof)| format!("{VOUCH_PREFIX}{id} {proof}{newline}"));
        let at = line_end(&self.text, self.key.span.end).1;
        self.apply_splices(vec![(at..at, lines.collect())])
    }

    /// The content with each range replaced by its new text.
    fn apply_splices(&self, mut splices: Vec<(Range<usize>, String)>) -> Result<Content> {
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = String::new();
        let mut at = 0;
        for (span, new) in splices {
            text += &self.text[at..span.start.max(at)];
            let needs_newline =
                span.is_empty() && !text.is_empty() && !text.ends_with(['\n', '\r']);
            text.extend([if needs_newline { line_ending_of(&self.text) } else { "" }, &new]);
            at = span.end.max(at);
        }
        text += &self.text[at..];
        let bytes = self.encoding.encode(&text).unwrap_or_else(|| text.into_bytes());
        if bytes.len() > SIZE_LIMIT {
            return Err(too_large(format!("{} would grow", self.path)));
        }
        Ok(Content::new(bytes))
    }

    /// The replacements that apply `changes` to the rows of `section`.
    fn splices(&self, section: Section, changes: &RowChanges) -> Vec<(Range<usize>, String)> {
        let rows = if section == Section::Readers { &self.readers } else { &self.values };
        let mut splices = Vec::new();
        let mut remaining = changes.clone();
        for row in rows.iter().filter(|row| changes.contains_key(&row.name)) {
            splices.push(match remaining.remove(&row.name).flatten() {
                Some(data) => (row.span.clone(), section.line(&row.name, &data)),
                None => (self.row_with_padding(section, row), String::new()),
            });
        }
        let section_end = match (rows.last(), section) {
            (Some(row), _) => self.row_with_padding(section, row).end,
            (None, Section::Readers) => self.row_with_padding(section, &self.key).end,
            (None, Section::Values) => {
                self.text.rfind(END_MARKER).map_or(self.text.len(), |at| line_start(&self.text, at))
            }
        };
        let mut following_rows = rows.iter().peekable();
        for (name, data) in remaining.into_iter().filter_map(|(name, data)| Some((name, data?))) {
            while following_rows.next_if(|row| row.name < name).is_some() {}
            let at =
                following_rows.peek().map_or(section_end, |row| self.start_of_comments_above(row));
            let lines = [&section.title(&name), &section.line(&name, &data), "", ""];
            splices.push((at..at, lines.join(line_ending_of(&self.text))));
        }
        splices
    }

    /// The range of a row, including its title comment and the empty line after it.
    fn row_with_padding(&self, section: Section, row: &Row) -> Range<usize> {
        let above = self.line_above(row.span.start);
        let above = above.filter(|line| self.text[line.clone()].trim() == section.title(&row.name));
        let next = line_end(&self.text, row.span.end).1;
        let (end, after) = line_end(&self.text, next);
        let start = above.map_or(row.span.start, |line| line.start);
        let next_is_blank = self.text[next..end].trim().is_empty();
        if next_is_blank { start..after } else { start..next }
    }

    /// Where the comments that belong to a row start.
    fn start_of_comments_above(&self, row: &Row) -> usize {
        let is_comment = |line: &Range<usize>| self.text[line.clone()].starts_with("# ");
        let lines = std::iter::successors(Some(row.span.clone()), |line| {
            self.line_above(line.start).filter(is_comment)
        });
        lines.last().map_or(row.span.start, |line| line.start)
    }

    fn line_above(&self, start: usize) -> Option<Range<usize>> {
        let before = &self.text[..start];
        let end = before.strip_suffix("\r\n").or(before.strip_suffix(['\n', '\r']))?.len();
        Some(line_start(&self.text, end)..end)
    }
}

fn check_no_duplicates(path: &TreePath, values: &[Row]) -> Result<()> {
    let mut lines = BTreeMap::new();
    for Row { name, line, .. } in values {
        if let Some(first) = lines.insert(name, *line) {
            let cause = format!("{name} is also defined on line {first}");
            return Err(
                damaged_line_error(path, *line, &cause).hint(FormatHint::DeleteDuplicateLine)
            );
        }
    }
    Ok(())
}

/// Whether `text` contains a marker that only git env writes.
fn has_git_env_markers(text: &str) -> bool {
    let has_short_id =
        |rest: &str| rest.split_once(':').is_some_and(|(id, _)| id.len() == SHORT_KEY_ID_LENGTH);
    [HEADER_PREFIX, ACCESS_PREFIX].iter().any(|mark| text.contains(mark))
        || text.split(VALUE_SEPARATOR).skip(1).any(has_short_id)
}

/// The error for a damaged line of an encrypted file.
pub fn damaged_line_error(path: &TreePath, line: usize, cause: &str) -> Error {
    Error::at(Kind::Damaged, path, line, cause).hint(FormatHint::RestoreDamagedFileWithGit)
}

/// Reads the id of the data key from `rest`, which is the header line after its prefix.
fn parse_key_id<'a>(rest: &'a str, path: &TreePath, line: usize) -> Result<&'a str> {
    let (version, id) = rest.split_once(' ').unwrap_or((rest, ""));
    match version.parse::<u32>() {
        Ok(VERSION) if id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(id),
        Ok(newer) if newer > VERSION => {
            let message = format!("{path} was written by a newer git env, in format {newer}");
            Err(Error::new(Kind::NewerFormat, message).hint(FormatHint::Upgrade))
        }
        _ => Err(damaged_line_error(
            path,
            line,
            "the line that names the file's encryption key is damaged",
        )),
    }
}
