//! Runs the detector over a file of any size, a window at a time, and keeps what a finding needs.

use std::io::{self, Read};
use std::ops::Range;

use super::detector::{Detector, Hit, Origin};
use super::kind::{FileKind, Strictness};
use super::logins::key_store;
use crate::secret::LONGEST_TOKEN;
use crate::value::{Content, Value};

/// A file up to this size is read in one piece.
pub const WINDOW: usize = 4 << 20;
/// Windows overlap by this much on either side, so that each secret lies whole in one.
const MARGIN: usize = 2 * LONGEST_TOKEN;

const ALLOW_COMMENTS: [&[u8]; 3] =
    [b"git-env:allow", b"gitleaks:allow", b"pragma: allowlist secret"];

/// One secret at one place.
#[derive(Clone)]
pub struct Sighting {
    pub line: usize,
    pub rule: String,
    pub description: String,
    pub name: Option<String>,
    pub origin: Origin,
    pub secret: Content,
    /// What comes before it on its line.
    pub lead: Value,
}

impl Detector {
    /// `buffer` is only there to be used again.
    pub fn read(
        &self,
        path: &str,
        mut source: impl Read,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Vec<Sighting>> {
        buffer.clear();
        // With room to spare, a small file takes one read.
        buffer.reserve(WINDOW);
        source.by_ref().take(WINDOW as u64).read_to_end(buffer)?;
        if buffer.len() < WINDOW || key_store(buffer).is_some() {
            return Ok(self.read_whole(path, buffer));
        }
        let start = io::Cursor::new(std::mem::take(buffer));
        match byte_order(start.get_ref()) {
            Some(unit) => self.read_windows(
                path,
                Utf16 { source: start.chain(source), unit, ready: io::Cursor::default() },
                buffer,
            ),
            None => self.read_windows(path, start.chain(source), buffer),
        }
    }

    pub fn read_whole(&self, path: &str, bytes: &[u8]) -> Vec<Sighting> {
        if let Some(description) = key_store(bytes) {
            let (rule, description, secret) =
                ("key-store".into(), description.into(), Content::new(bytes));
            return vec![Sighting {
                line: 1,
                rule,
                description,
                name: None,
                origin: Origin::Token,
                secret,
                lead: Value::default(),
            }];
        }
        let decoded = byte_order(bytes).map(|unit| to_utf8(bytes, unit));
        let text = decoded.as_deref().unwrap_or(bytes);
        sightings(text, &self.find(text, kind_of(path, text)), 0..text.len(), 1)
    }

    fn read_windows(
        &self,
        path: &str,
        mut source: impl Read,
        window: &mut Vec<u8>,
    ) -> io::Result<Vec<Sighting>> {
        let (mut found, mut kind, mut from, mut line) = (Vec::new(), None, 0, 1);
        loop {
            let is_last = source.by_ref().take(WINDOW as u64).read_to_end(window)? < WINDOW;
            let kind = *kind.get_or_insert_with(|| kind_of(path, window));
            let to = if is_last { window.len() } else { window.len() - MARGIN };
            found.extend(sightings(window, &self.find(window, kind), from..to, line));
            if is_last {
                return Ok(found);
            }
            line += memchr::memchr_iter(b'\n', &window[from..to]).count();
            window.drain(..to - MARGIN);
            from = MARGIN;
        }
    }
}

/// In a binary file or a bundle, what looks like an assignment is not one that a person wrote.
fn kind_of(path: &str, text: &[u8]) -> FileKind {
    let (kind, start) = (FileKind::of(path), &text[..text.len().min(8 << 10)]);
    match memchr::memchr(0, start) {
        Some(_) => FileKind { strictness: Strictness::Generated, logins: None, ..kind },
        None => kind,
    }
}

/// The hits that start in `span`, whose first line is `line`, less those that a comment allows.
fn sightings(text: &[u8], hits: &[Hit], span: Range<usize>, mut line: usize) -> Vec<Sighting> {
    let (mut found, mut counted_to, mut last_end) = (Vec::new(), span.start, 0);
    // The line that was last looked at, and whether it is allowed. A bundle is one long line.
    let mut known: (Range<usize>, bool) = (0..0, false);
    for hit in hits {
        let (at, previous_end) = (hit.range.start, std::mem::replace(&mut last_end, hit.range.end));
        if !span.contains(&at) {
            continue;
        }
        line += memchr::memchr_iter(b'\n', &text[counted_to..at]).count();
        counted_to = at;
        if !known.0.contains(&at) {
            let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
            let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end);
            let says = |comment: &&[u8]| memchr::memmem::find(&text[start..end], comment).is_some();
            known = (start..end, ALLOW_COMMENTS.iter().any(says));
        }
        if known.1 {
            continue;
        }
        // A lead that was cut could start inside another secret, where nothing would recognise it.
        let lead =
            Some(known.0.start..at).filter(|lead| lead.len() <= 160 && previous_end <= lead.start);
        found.push(Sighting {
            line,
            rule: hit.rule.to_owned(),
            description: hit.description.to_owned(),
            name: hit.name.clone(),
            origin: hit.origin,
            secret: Content::new(&text[hit.range.clone()]),
            lead: introduction(&String::from_utf8_lossy(&text[lead.unwrap_or_default()])),
        });
    }
    found
}

/// The end of `lead` that introduces the secret. Other arguments, columns and commands on the line
/// may be passwords that nothing recognises, and so may any word that is not plain.
fn introduction(lead: &str) -> Value {
    let is_plain = |c: char| c.is_alphabetic() || " \t_-./:=\"'`()[]{}<>$?\\".contains(c);
    let rest = lead.rsplit(|c| !is_plain(c)).next().unwrap_or_default();
    // What was cut may have been the start of a word.
    let rest = if rest.len() < lead.len() {
        rest.trim_start_matches(|c: char| c.is_alphabetic() || "_-.".contains(c))
    } else {
        rest
    };
    Value::new(rest.trim_start())
}

type Unit = fn([u8; 2]) -> u16;

/// How to read the text if it is UTF-16, with or without a byte order mark.
fn byte_order(start: &[u8]) -> Option<Unit> {
    match start {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

fn to_utf8(bytes: &[u8], unit: Unit) -> Vec<u8> {
    let chars = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
    chars.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect::<String>().into_bytes()
}

struct Utf16<R> {
    source: R,
    unit: Unit,
    ready: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            let mut bytes = Vec::new();
            self.source.by_ref().take(1 << 20).read_to_end(&mut bytes)?;
            self.ready = io::Cursor::new(to_utf8(&bytes, self.unit));
        }
        self.ready.read(out)
    }
}
