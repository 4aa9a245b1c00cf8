//! The lines of an encrypted dotenv file, apart from what they say. `docs/teams.md` describes them.
//!
//! Git merges two changes only if a line that neither touches lies between them. So each row has a
//! comment with its name above it and an empty line below, and the rows are kept in order of name.

use std::collections::BTreeMap;
use std::ops::Range;

use super::encoding::{Encoding, decode, line_end, line_ranges, line_start, newline_of};
use super::is_key;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{Content, SIZE_LIMIT, too_large};

/// Of a key's id, so many digits stand before what it seals, to tell a stale line from a damaged one.
pub const SHORT_ID: usize = 8;
const VERSION: u32 = 1;
const FORMAT: &str = "#:git-env ";
const ACCESS: &str = "#:access ";
const VOUCH: &str = "#:vouch ";
const VALUE: &str = "=encrypted:";
const END: &str = "# --- end";

/// By its name alone.
pub fn is_encrypted(path: &TreePath) -> bool {
    path.name().starts_with(".env.") && path.name().ends_with(".encrypted")
}

/// Whether `name` can stand for a teammate, or for a machine.
pub fn is_reader_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || "_-.@+".contains(c);
    (1..=64).contains(&name.len()) && !name.starts_with('-') && name.chars().all(allowed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Readers,
    Values,
}

pub struct Row {
    pub name: String,
    /// All that follows the name.
    pub data: String,
    pub line: usize,
    /// Without the line's end.
    span: Range<usize>,
}

pub struct Envelope {
    pub path: TreePath,
    /// The id of the data key stands for its name.
    pub key: Row,
    pub readers: Vec<Row>,
    pub values: Vec<Row>,
    /// The id of the key that is vouched for stands for the name.
    pub vouches: Vec<Row>,
    text: String,
    encoding: Encoding,
}

/// New data by name, or `None` to remove every row of that name.
pub type Rows = BTreeMap<String, Option<String>>;

impl Section {
    fn line(self, name: &str, data: &str) -> String {
        match self {
            Self::Readers => format!("{ACCESS}{name} {data}"),
            Self::Values => format!("{name}{VALUE}{data}"),
        }
    }

    fn title(self, name: &str) -> String {
        if self == Self::Readers {
            format!("# {name} can read this file")
        } else {
            format!("# {name}")
        }
    }
}

impl Envelope {
    /// A file with no readers and no values.
    pub fn blank(key_id: &str) -> Content {
        Content::new(format!(
            "# Encrypted by git env, and made to be committed. Change it with `git env set` and `git env key`.\n\
             {FORMAT}{VERSION} {key_id}\n\n# --- values\n\n{END}\n"
        ))
    }

    /// `None` if it is empty, or another program's: Laravel has a file of the same name.
    pub fn parse(path: &TreePath, content: &Content) -> Result<Option<Self>> {
        let (bytes, decoded) = (content.expose(), decode(content.expose()));
        let Some((text, encoding)) = decoded.filter(|(text, _)| has_marks(text)) else {
            let clean = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
            let line = 1 + memchr::memchr_iter(b'\n', clean).count();
            let is_ours = has_marks(&String::from_utf8_lossy(bytes));
            return if is_ours { Err(damage(path, line, "this is not text")) } else { Ok(None) };
        };
        let (mut key, mut readers, mut values) = (None, Vec::new(), Vec::new());
        let mut vouches = Vec::new();
        for (range, line) in line_ranges(&text).zip(1..) {
            let span = range.start..line_end(&text, range.start).0;
            let row = |(name, data): (&str, &str)| Row {
                name: name.to_owned(),
                data: data.to_owned(),
                line,
                span: span.clone(),
            };
            let (body, fault) =
                (text[span.clone()].trim(), |cause: &str| damage(path, line, cause));
            if let Some(rest) = body.strip_prefix(FORMAT) {
                let found = key_id(rest, path, line)?;
                key.replace(row((found, "")))
                    .map_or(Ok(()), |_| Err(fault("the file has two keys")))?;
            } else if let Some(rest) = body.strip_prefix(ACCESS) {
                let parts = rest.split_once(' ').filter(|(name, _)| is_reader_name(name));
                readers.push(row(parts.ok_or_else(|| fault("this line of access is damaged"))?));
            } else if let Some(rest) = body.strip_prefix(VOUCH) {
                vouches.extend(rest.split_once(' ').map(row));
            } else if let Some(parts) = body.split_once(VALUE).filter(|(name, _)| is_key(name)) {
                values.push(row(parts));
            } else if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"]
                .iter()
                .any(|mark| body.starts_with(mark))
            {
                return Err(fault("a merge left a conflict here").hint(
                    "keep one line for each name, delete git's markers, and `git add` the file",
                ));
            } else if !body.is_empty() && !body.starts_with('#') {
                return Err(fault("this line is not an encrypted value")
                    .hint("delete it, and add the value with `git env set -f FILE KEY`"));
            }
        }
        let mut lines = BTreeMap::new();
        for Row { name, line, .. } in &values {
            if let Some(first) = lines.insert(name, *line) {
                return Err(damage(path, *line, &format!("{name} is on line {first} as well"))
                    .hint("delete the line that is not meant"));
            }
        }
        let key =
            key.ok_or_else(|| damage(path, 1, "the line that names the file's key is missing"))?;
        Ok(Some(Self { path: path.clone(), key, readers, values, vouches, text, encoding }))
    }

    /// The file with these rows changed, and every other byte as it is.
    pub fn edited(&self, key_id: &str, readers: &Rows, values: &Rows) -> Result<Content> {
        let mut splices = Vec::new();
        if key_id != self.key.name {
            splices.push((self.key.span.clone(), format!("{FORMAT}{VERSION} {key_id}")));
            // Each vouch here is for the old key, or by it.
            let whole_line = |row: &Row| row.span.start..line_end(&self.text, row.span.end).1;
            splices.extend(self.vouches.iter().map(|row| (whole_line(row), String::new())));
        }
        splices.extend(self.splices(Section::Readers, readers));
        splices.extend(self.splices(Section::Values, values));
        self.spliced(splices)
    }

    /// The file with these vouches, each a key's id and a seal, below the line that names its key.
    pub fn with_vouches(&self, vouches: &[(String, String)]) -> Result<Content> {
        let newline = newline_of(&self.text);
        let lines = vouches.iter().map(|(id, seal)| format!("{VOUCH}{id} {seal}{newline}"));
        let at = line_end(&self.text, self.key.span.end).1;
        self.spliced(vec![(at..at, lines.collect())])
    }

    fn spliced(&self, mut splices: Vec<(Range<usize>, String)>) -> Result<Content> {
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut text, mut at) = (String::new(), 0);
        for (span, new) in splices {
            text += &self.text[at..span.start.max(at)];
            let is_open = span.is_empty() && !text.is_empty() && !text.ends_with(['\n', '\r']);
            text.extend([if is_open { newline_of(&self.text) } else { "" }, &new]);
            at = span.end.max(at);
        }
        text += &self.text[at..];
        let bytes = self.encoding.encode(&text).unwrap_or_else(|| text.into_bytes());
        if bytes.len() > SIZE_LIMIT {
            return Err(too_large(format!("{} would grow", self.path)));
        }
        Ok(Content::new(bytes))
    }

    fn splices(&self, section: Section, changes: &Rows) -> Vec<(Range<usize>, String)> {
        let rows = if section == Section::Readers { &self.readers } else { &self.values };
        let (mut splices, mut left) = (Vec::new(), changes.clone());
        for row in rows.iter().filter(|row| changes.contains_key(&row.name)) {
            splices.push(match left.remove(&row.name).flatten() {
                Some(data) => (row.span.clone(), section.line(&row.name, &data)),
                None => (self.block(section, row), String::new()),
            });
        }
        let last = match (rows.last(), section) {
            (Some(row), _) => self.block(section, row).end,
            (None, Section::Readers) => self.block(section, &self.key).end,
            (None, Section::Values) => {
                self.text.rfind(END).map_or(self.text.len(), |at| line_start(&self.text, at))
            }
        };
        let mut later = rows.iter().peekable();
        for (name, data) in left.into_iter().filter_map(|(name, data)| Some((name, data?))) {
            while later.next_if(|row| row.name < name).is_some() {}
            let at = later.peek().map_or(last, |row| self.comments_above(row));
            let lines = [&section.title(&name), &section.line(&name, &data), "", ""];
            splices.push((at..at, lines.join(newline_of(&self.text))));
        }
        splices
    }

    /// A row with its title and the empty line after it.
    fn block(&self, section: Section, row: &Row) -> Range<usize> {
        let above = self.line_above(row.span.start);
        let above = above.filter(|line| self.text[line.clone()].trim() == section.title(&row.name));
        let next = line_end(&self.text, row.span.end).1;
        let (end, after) = line_end(&self.text, next);
        above.map_or(row.span.start, |line| line.start)..if self.text[next..end].trim().is_empty() {
            after
        } else {
            next
        }
    }

    /// Where the comments that belong to a row start.
    fn comments_above(&self, row: &Row) -> usize {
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

/// Whether any line is one that only git env writes.
fn has_marks(text: &str) -> bool {
    let has_short_id =
        |rest: &str| rest.split_once(':').is_some_and(|(id, _)| id.len() == SHORT_ID);
    [FORMAT, ACCESS].iter().any(|mark| text.contains(mark))
        || text.split(VALUE).skip(1).any(has_short_id)
}

pub fn damage(path: &TreePath, line: usize, cause: &str) -> Error {
    Error::at(Kind::Damaged, path, line, cause)
        .hint("`git diff` and `git log -p` show who changed the file, and git can bring it back")
}

fn key_id<'a>(rest: &'a str, path: &TreePath, line: usize) -> Result<&'a str> {
    let (version, id) = rest.split_once(' ').unwrap_or((rest, ""));
    match version.parse::<u32>() {
        Ok(VERSION) if id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(id),
        Ok(newer) if newer > VERSION => {
            let message = format!("{path} was written by a newer git env, in format {newer}");
            Err(Error::new(Kind::NewerFormat, message).hint("upgrade git env; nothing was changed"))
        }
        _ => Err(damage(path, line, "the line that names the file's key is damaged")),
    }
}
