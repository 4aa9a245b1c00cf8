//! Bytes to text and back without loss, in the encodings that editors and shells save.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8 {
        bom: bool,
    },
    Utf16 {
        big_endian: bool,
        bom: bool,
    },
    /// Whatever is not Unicode. Each byte is one character, so nothing is lost on the way back.
    Latin1,
}

/// The text of a file without its byte order mark, or `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let utf16 = |body: &[u8], big_endian, bom| {
        let (pairs, []) = body.as_chunks() else { return None };
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let text = char::decode_utf16(pairs.iter().copied().map(unit));
        Some((text.collect::<Result<String, _>>().ok()?, Encoding::Utf16 { big_endian, bom }))
    };
    let decoded = match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, false, true)?,
        [0xfe, 0xff, body @ ..] => utf16(body, true, true)?,
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => utf16(bytes, false, false)?,
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => utf16(bytes, true, false)?,
        [0xef, 0xbb, 0xbf, body @ ..] => {
            (str::from_utf8(body).ok()?.to_owned(), Encoding::Utf8 { bom: true })
        }
        _ => match str::from_utf8(bytes) {
            Ok(text) => (text.to_owned(), Encoding::Utf8 { bom: false }),
            Err(_) => (bytes.iter().copied().map(char::from).collect(), Encoding::Latin1),
        },
    };
    (!decoded.0.contains('\0')).then_some(decoded)
}

impl Encoding {
    pub fn has_mark(self) -> bool {
        matches!(self, Self::Utf8 { bom: true } | Self::Utf16 { bom: true, .. })
    }

    /// `None` if the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let mark = |bom| if bom { "\u{feff}" } else { "" };
        match self {
            Self::Utf8 { bom } => Some([mark(bom), text].concat().into_bytes()),
            Self::Utf16 { big_endian, bom } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(mark(bom).encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect())
            }
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
        }
    }
}

/// Where the line that holds `from` ends, and where the next starts. LF, CRLF and CR all end one.
pub fn line_end(text: &str, from: usize) -> (usize, usize) {
    match memchr::memchr2(b'\n', b'\r', &text.as_bytes()[from..]).map(|at| from + at) {
        Some(end) if text[end..].starts_with("\r\n") => (end, end + 2),
        Some(end) => (end, end + 1),
        None => (text.len(), text.len()),
    }
}

/// Each line of `text`, with its line end.
pub fn line_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        next = line_end(text, start).1;
        (start < text.len()).then_some(start..next)
    })
}

/// Where the line that holds `at` starts.
pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}

/// Of the line that holds `at`, from 1.
pub fn line_number(text: &str, at: usize) -> usize {
    1 + line_ranges(text).take_while(|line| line.end <= at && line.end < text.len()).count()
}

/// The line end that the text starts with, which new lines get too.
pub fn newline_of(text: &str) -> &str {
    let (end, next) = line_end(text, 0);
    if end == next { "\n" } else { &text[end..next] }
}
