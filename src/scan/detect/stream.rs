//! Runs the detector over a file of any size, one window at a time, and adds line numbers.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::detector::{Detector, Evidence, Hit};
use super::file_kind::{FileKind, Strictness};
use super::logins::key_store_type;
use super::position::{Position, column_after};
use crate::secret::LONGEST_TOKEN;
use crate::value::{Content, Value};

/// A file up to this size is read in one piece.
pub const WINDOW_SIZE: usize = 4 << 20;
/// Windows overlap by this many bytes on either side, so that no secret is cut in two.
const MARGIN: usize = 2 * LONGEST_TOKEN;

/// The text before a secret is shown only if it has at most this many bytes.
const MAX_PREFIX_LENGTH: usize = 160;

/// A secret is not reported if its line contains one of these comments.
const ALLOW_COMMENTS: [&[u8]; 3] =
    [b"git-env:allow", b"gitleaks:allow", b"pragma: allowlist secret"];

/// detect-secrets has this comment for the line below it.
const ALLOW_NEXT_LINE: &[u8] = b"pragma: allowlist nextline secret";

/// One secret at one position in a file. Unlike a `Hit`, it does not refer to the scanned text.
#[derive(Clone)]
pub struct Occurrence {
    /// The path inside the file, if the file is an archive. It is not redacted yet.
    pub member: Option<Arc<str>>,
    pub line: usize,
    pub rule: String,
    pub description: String,
    pub name: Option<String>,
    pub evidence: Evidence,
    pub secret: Content,
    /// The text before the secret on its line. It is not redacted yet.
    pub prefix: Value,
    pub position: Position,
}

/// Receives each secret as it is found, so that the caller can limit how many it keeps.
type OnFound<'a> = &'a mut dyn FnMut(Occurrence);

impl Detector {
    /// Finds the secrets in a file, without unpacking it. `buffer` has the file's first window at
    /// the start, and its last window at the end.
    pub fn read_text(
        &self,
        path: &str,
        rest: impl Read,
        buffer: &mut Vec<u8>,
        on_found: OnFound,
    ) -> io::Result<()> {
        if buffer.len() < WINDOW_SIZE || key_store_type(buffer).is_some() {
            self.read_one_window(path, buffer, on_found);
            return Ok(());
        }
        let order = utf16_byte_order(buffer);
        let source = io::Cursor::new(std::mem::take(buffer)).chain(rest);
        match order {
            Some(order) => {
                let source = Utf16Reader { source, order, converted: io::Cursor::default() };
                self.read_windows(path, source, buffer, on_found)
            }
            None => self.read_windows(path, source, buffer, on_found),
        }
    }

    /// Finds the secrets in a file that is completely in memory.
    pub fn read_whole(&self, path: &str, bytes: &[u8]) -> Vec<Occurrence> {
        let mut found = Vec::new();
        self.read_one_window(path, bytes, &mut |occurrence| found.push(occurrence));
        found
    }

    fn read_one_window(&self, path: &str, bytes: &[u8], on_found: OnFound) {
        if let Some(description) = key_store_type(bytes) {
            return on_found(Occurrence {
                member: None,
                line: 1,
                rule: "key-store".into(),
                description: description.into(),
                name: None,
                evidence: Evidence::Token,
                secret: Content::new(bytes),
                prefix: Value::default(),
                position: Position::default(),
            });
        }
        let decoded = utf16_byte_order(bytes).map(|order| to_utf8(bytes, order));
        let text = decoded.as_deref().unwrap_or(bytes);
        let converted = has_only_carriage_returns(text).then(|| with_line_feeds(text));
        let text = converted.as_deref().unwrap_or(text);
        to_occurrences(
            text,
            &self.find(text, file_kind(path, text)),
            0..text.len(),
            1,
            1,
            on_found,
        );
    }

    fn read_windows(
        &self,
        path: &str,
        mut source: impl Read,
        window: &mut Vec<u8>,
        on_found: OnFound,
    ) -> io::Result<()> {
        let mut kind = None;
        // Each window reports the hits in `from..to`. Its margins belong to the windows next to it.
        let mut from = 0;
        let mut line = 1;
        let mut column = 1;
        loop {
            let unread = window.len();
            let is_last =
                source.by_ref().take(WINDOW_SIZE as u64).read_to_end(window)? < WINDOW_SIZE;
            if has_only_carriage_returns(&window[unread..]) {
                *window = with_line_feeds(window);
            }
            let kind = *kind.get_or_insert_with(|| file_kind(path, window));
            let to = if is_last { window.len() } else { window.len() - MARGIN };
            to_occurrences(window, &self.find(window, kind), from..to, line, column, on_found);
            if is_last {
                return Ok(());
            }
            line += memchr::memchr_iter(b'\n', &window[from..to]).count();
            column = column_after(column, &window[from..to]);
            window.drain(..to - MARGIN);
            from = MARGIN;
        }
    }
}

/// Whether `text` ends its lines with CR alone, as old Mac programs do. The rules expect LF.
pub fn has_only_carriage_returns(text: &[u8]) -> bool {
    memchr::memchr2(b'\n', 0, text).is_none() && text.contains(&b'\r')
}

fn with_line_feeds(text: &[u8]) -> Vec<u8> {
    text.iter().map(|byte| if *byte == b'\r' { b'\n' } else { *byte }).collect()
}

/// The rules for the file at `path` that starts with `text`. A binary file counts as generated,
/// because no person wrote the parts of it that look like assignments.
fn file_kind(path: &str, text: &[u8]) -> FileKind {
    let kind = FileKind::from_path(path);
    let start = &text[..text.len().min(8 << 10)];
    match memchr::memchr(0, start) {
        Some(_) => FileKind { strictness: Strictness::Generated, login_format: None, ..kind },
        None => kind,
    }
}

/// One line of the scanned text.
#[derive(Default)]
struct Line {
    range: Range<usize>,
    has_allow_comment: bool,
}

impl Line {
    fn containing(text: &[u8], at: usize) -> Self {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
        let has = |comment: &&[u8]| memchr::memmem::find(&text[start..end], comment).is_some();
        let above = &text[..start.saturating_sub(1)];
        let above = &above[memchr::memrchr(b'\n', above).map_or(0, |newline| newline + 1)..];
        let is_allowed_above = above.trim_ascii_end().ends_with(ALLOW_NEXT_LINE);
        Self {
            range: start..end,
            has_allow_comment: is_allowed_above || ALLOW_COMMENTS.iter().any(has),
        }
    }
}

/// Converts the hits that start in `span`, except those on a line with an allow comment.
/// `span` starts at `line_number` and `column`.
fn to_occurrences(
    text: &[u8],
    hits: &[Hit],
    span: Range<usize>,
    mut line_number: usize,
    mut column: usize,
    on_found: OnFound,
) {
    let mut lines_counted_to = span.start;
    let mut last_hit_end = 0;
    // Reused for all hits on one line, because a minified bundle is a single long line.
    let mut line = Line::default();
    for hit in hits {
        let at = hit.range.start;
        let previous_hit_end = std::mem::replace(&mut last_hit_end, hit.range.end);
        if !span.contains(&at) {
            continue;
        }
        line_number += memchr::memchr_iter(b'\n', &text[lines_counted_to..at]).count();
        column = column_after(column, &text[lines_counted_to..at]);
        lines_counted_to = at;
        if !line.range.contains(&at) {
            line = Line::containing(text, at);
        }
        if line.has_allow_comment {
            continue;
        }
        // A prefix that is too long or overlaps another secret is dropped, not shortened. A
        // shortened prefix could start inside a secret, which the redactor would not recognise.
        let prefix = line.range.start.max(hit.excerpt_start).min(at)..at;
        let is_usable = prefix.len() <= MAX_PREFIX_LENGTH && previous_hit_end <= prefix.start;
        let prefix = if is_usable { &text[prefix] } else { &[] };
        on_found(Occurrence {
            member: None,
            line: line_number,
            rule: hit.rule.to_owned(),
            description: hit.description.to_owned(),
            name: hit.name.clone(),
            evidence: hit.evidence,
            secret: Content::new(&text[hit.range.clone()]),
            prefix: safe_prefix(&String::from_utf8_lossy(prefix)),
            position: Position::new(text, &line.range, &hit.range, column),
        });
    }
}

/// The end of `prefix` that is safe to show, such as `password = "`. It starts after the last digit
/// or unusual symbol, because earlier arguments or columns may be passwords that no rule detects.
fn safe_prefix(prefix: &str) -> Value {
    let is_plain = |c: char| c.is_alphabetic() || " \t_-./:=\"'`()[]{}<>$?\\".contains(c);
    let mut rest = prefix.rsplit(|c| !is_plain(c)).next().unwrap_or_default();
    if rest.len() < prefix.len() {
        // The cut may be in the middle of a word, so drop the rest of that word too.
        rest = rest.trim_start_matches(|c: char| c.is_alphabetic() || "_-.".contains(c));
    }
    Value::new(rest.trim_start())
}

/// Combines two bytes into a UTF-16 code unit.
type ByteOrder = fn([u8; 2]) -> u16;

/// The byte order of UTF-16 text, with or without a byte order mark. `None` for other text.
fn utf16_byte_order(start: &[u8]) -> Option<ByteOrder> {
    match start {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

fn to_utf8(bytes: &[u8], order: ByteOrder) -> Vec<u8> {
    let chars = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(order));
    chars.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect::<String>().into_bytes()
}

/// Converts UTF-16 to UTF-8 while it is read.
struct Utf16Reader<R> {
    source: R,
    order: ByteOrder,
    /// Converted bytes that the caller has not read yet.
    converted: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for Utf16Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.converted.position() == self.converted.get_ref().len() as u64 {
            let mut bytes = Vec::new();
            self.source.by_ref().take(1 << 20).read_to_end(&mut bytes)?;
            self.converted = io::Cursor::new(to_utf8(&bytes, self.order));
        }
        self.converted.read(out)
    }
}
