//! Reads the body of a private key in PEM, and tells a real key from a dummy.
//!
//! The body is the long runs of base64 after the first line. Whatever stands between the runs is
//! skipped, so that a log's prefixes and a language's quotes need no rules of their own.

use std::collections::HashSet;
use std::ops::Range;

use super::filler::has_filler;
use crate::secret::base64_text::decode;
use crate::secret::randomness::count_random_chars;

/// The most text between two lines of the body. A log in JSON has many fields on each line.
const LONGEST_GAP: usize = 600;
/// The most line breaks between two lines of the body, and before the first, where headers can be.
const MOST_LINE_BREAKS: [usize; 2] = [3, 10];
/// A shorter run is part of the body only if the first line is as short.
const SHORTEST_LINE: usize = 40;
/// This many characters show the structure of a key.
const SHORTEST_FIRST_LINE: usize = 16;

/// The labels before `PRIVATE KEY` of the formats whose first bytes are known.
const KNOWN_LABELS: &[&str] =
    &["", "DSA", "EC", "ENCRYPTED", "OPENSSH", "PGP", "RSA", "SSH2 ENCRYPTED"];

/// The body of a private key, or of a dummy.
#[derive(Default)]
pub struct Body {
    /// The end of the last line that was read, or of the end marker. It is 0 if there is no body.
    pub end: usize,
    /// Whether the text ends before the key does.
    pub is_unfinished: bool,
    /// The base64 of the lines that are not filler.
    characters: Vec<u8>,
    /// How many characters reach into the secret part of this kind of key.
    needed_length: usize,
}

impl Body {
    /// Reads the key whose first line starts `text`. `None` if that is not a private key's line.
    pub fn read(text: &[u8]) -> Option<Self> {
        let (label, mut at) = first_line(text)?;
        let mut body = Self::default();
        let mut has_structure = KNOWN_LABELS.contains(&label);
        let mut shortest_line = SHORTEST_FIRST_LINE;
        let (mut gap_start, mut line_breaks) = (at, 0);
        let mut run = Vec::new();
        while at - gap_start <= LONGEST_GAP
            && line_breaks <= MOST_LINE_BREAKS[usize::from(body.end == 0)]
        {
            let rest = &text[at..];
            if rest.is_empty() {
                body.is_unfinished = body.end > 0 && line_breaks <= 1;
                break;
            }
            if let Some(length) = end_marker_length(rest) {
                body.end = if body.end > 0 { at + length } else { 0 };
                break;
            }
            if rest.starts_with(b"-BEGIN ") || rest.starts_with(b"- BEGIN ") {
                break;
            }
            // The body of a key with a passphrase in OpenSSL's old format is all ciphertext.
            has_structure &= !rest.starts_with(b"4,ENCRYPTED");
            line_breaks += usize::from(rest[0] == b'\n');
            at += read_run(rest, &mut run);
            // An id in a log's prefix is usually hex.
            if run.len() < shortest_line || run.iter().all(u8::is_ascii_hexdigit) {
                continue;
            }
            if body.end == 0 {
                let Some((start, needed_length)) = first_characters(&run, has_structure) else {
                    continue;
                };
                run.drain(..start);
                body.needed_length = needed_length;
                shortest_line = run.len().min(SHORTEST_LINE);
            }
            if !has_filler(&run) && (body.end == 0 || is_key_material(&run)) {
                body.characters.extend(&run);
            }
            (body.end, gap_start, line_breaks) = (at, at, 0);
        }
        Some(body)
    }

    /// Whether the body holds at least a part of a real key's secret.
    pub fn is_real(&self) -> bool {
        let start = &self.characters[..self.characters.len().min(1024)];
        let distinct_pieces = HashSet::<&[u8]>::from_iter(start.windows(6)).len();
        self.end > 0
            && self.characters.len() >= self.needed_length
            && is_key_material(start)
            && distinct_pieces * 5 >= start.len() * 3
    }
}

/// The label before `PRIVATE KEY`, and the offset after those words.
fn first_line(text: &[u8]) -> Option<(&str, usize)> {
    const WORDS: &str = "PRIVATE KEY";
    let start = "-----BEGIN ".len();
    let in_label = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    let length = text.get(start..)?.iter().take(80).take_while(in_label).count();
    let (label, _) = str::from_utf8(&text[start..start + length]).ok()?.split_once(WORDS)?;
    Some((label.trim(), start + label.len() + WORDS.len()))
}

/// The length of the rest of an end marker, if `text` starts at the last dash before its `END`.
fn end_marker_length(text: &[u8]) -> Option<usize> {
    let label = text.strip_prefix(b"-END").or(text.strip_prefix(b"- END "))?;
    let in_label = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    let length = label.iter().take_while(in_label).count();
    let dashes = label[length..].iter().take(5).take_while(|byte| **byte == b'-').count();
    (dashes > 0 || text.starts_with(b"-END ")).then_some(text.len() - label.len() + length + dashes)
}

/// Puts the base64 at the start of `text` into `run`, and returns how many bytes to skip. If there
/// is no base64, one character or escape sequence is skipped.
fn read_run(text: &[u8], run: &mut Vec<u8>) -> usize {
    run.clear();
    let mut at = 0;
    loop {
        // PHP escapes `/` in JSON, and .NET escapes `+`.
        let (character, length) = match text[at..] {
            [b'\\', b'/', ..] => (b'/', 2),
            [b'\\', b'u', b'0', b'0', b'2', b'B' | b'b', ..] => (b'+', 6),
            [byte, ..] if byte.is_ascii_alphanumeric() || b"+/".contains(&byte) => (byte, 1),
            [b'\\', b'n' | b'r' | b't', ..] if at == 0 => return 2,
            _ if at == 0 => return 1,
            _ => return at + text[at..].iter().take(2).take_while(|byte| **byte == b'=').count(),
        };
        run.push(character);
        at += length;
    }
}

/// If a body can start in `run`, the offset where it does and its `needed_length`.
fn first_characters(run: &[u8], has_structure: bool) -> Option<(usize, usize)> {
    if !has_structure {
        return (run.len() >= SHORTEST_LINE && is_key_material(run)).then_some((0, 64));
    }
    // A diff's `+`, a comment's `//` or the end of a colour code may stand directly before it.
    const STARTS: Range<usize> = 0..4;
    STARTS.into_iter().find_map(|start| {
        let bytes = decode(run.get(start..start + SHORTEST_FIRST_LINE)?);
        Some((start, needed_length(&bytes)?))
    })
}

/// How many base64 characters reach into the secret of the key that starts with `bytes`. `None` if
/// no key starts like that.
fn needed_length(bytes: &[u8]) -> Option<usize> {
    // The first line of an elliptic curve key has its secret. That of other keys has only a header
    // and public numbers, and documentation often shows it.
    const ONE_LINE: usize = 64;
    const MORE_THAN_ONE_LINE: usize = 100;
    // In DER, a version number or the description of the encryption comes first.
    let starts_key =
        |content: &[u8]| matches!(content, [2, 1, 0 | 1, 2 | 4 | 0x30, ..] | [0x30, ..]);
    match bytes {
        [0x30, 0x82, _, _, content @ ..] if starts_key(content) => Some(MORE_THAN_ONE_LINE),
        [0x30, 0x81, _, content @ ..] | [0x30, 0x20..=0x7f, content @ ..]
            if starts_key(content) =>
        {
            Some(ONE_LINE)
        }
        // OpenPGP's packet of a secret key in the old and the new format, and ssh.com's format.
        [0x94..=0x96 | 0xc5, ..] | [0x3f, 0x6f, 0xf9, 0xeb, ..] => Some(ONE_LINE),
        _ => bytes.starts_with(b"openssh-key").then_some(MORE_THAN_ONE_LINE),
    }
}

/// Whether `text` can be base64 of a key, because at least a third of it is outside words.
fn is_key_material(text: &[u8]) -> bool {
    count_random_chars(text) * 3 >= text.len()
}
