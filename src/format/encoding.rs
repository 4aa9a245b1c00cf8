//! Converts the bytes of a file to text and back without loss, and finds the lines of the text.

use std::ops::Range;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, mem};

/// How the text of a file is stored as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8 or UTF-16, with or without a byte order mark.
    Unicode { form: &'static encoding_rs::Encoding, has_bom: bool },
    /// Any bytes that are not Unicode. Each byte is one character, so no byte is lost on writing.
    Latin1,
}

/// The text of a file without its byte order mark, or `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let (form, bom_length) =
        encoding_rs::Encoding::for_bom(bytes).unwrap_or_else(|| (form_without_bom(bytes), 0));
    let encoding = Encoding::Unicode { form, has_bom: bom_length > 0 };
    let (text, encoding) = match form
        .decode_without_bom_handling_and_without_replacement(&bytes[bom_length..])
    {
        Some(text) => (text, encoding),
        None if encoding == Encoding::PLAIN_UTF_8 => (mem::decode_latin1(bytes), Encoding::Latin1),
        None => return None,
    };
    if text.contains('\0') {
        return None;
    }
    Some((text.into_owned(), encoding))
}

/// Recognises UTF-16 by two ASCII characters at the start. encoding_rs can detect UTF-16 only by
/// its byte order mark.
fn form_without_bom(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    match bytes {
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

impl Encoding {
    /// UTF-8 without a byte order mark, which is the encoding of new files.
    pub const PLAIN_UTF_8: Self = Self::Unicode { form: &encoding_rs::UTF_8_INIT, has_bom: false };

    /// Whether the file starts with a byte order mark.
    pub fn has_bom(self) -> bool {
        matches!(self, Self::Unicode { has_bom: true, .. })
    }

    /// The bytes to store for `text`, or `None` if the encoding lacks one of its characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let Self::Unicode { form, has_bom } = self else {
            return mem::is_str_latin1(text).then(|| mem::encode_latin1_lossy(text).into_owned());
        };
        let text = [if has_bom { "\u{feff}" } else { "" }, text].concat();
        if form == UTF_8 {
            return Some(text.into_bytes());
        }
        // encoding_rs has no encoder for UTF-16.
        let to_bytes = if form == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        Some(text.encode_utf16().flat_map(to_bytes).collect())
    }
}

/// Returns two offsets: the end of the line that contains `from`, and the start of the next line.
/// LF, CRLF and CR each end a line.
pub fn line_end(text: &str, from: usize) -> (usize, usize) {
    match memchr::memchr2(b'\n', b'\r', &text.as_bytes()[from..]).map(|at| from + at) {
        Some(end) if text[end..].starts_with("\r\n") => (end, end + 2),
        Some(end) => (end, end + 1),
        None => (text.len(), text.len()),
    }
}

/// The byte range of each line of `text`, including its line ending.
pub fn line_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        next = line_end(text, start).1;
        (start < text.len()).then_some(start..next)
    })
}

/// The start of the line that contains the offset `at`.
pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}

/// The number of the line that contains the offset `at`. The first line is 1.
pub fn line_number(text: &str, at: usize) -> usize {
    1 + line_ranges(text).take_while(|line| line.end <= at && line.end < text.len()).count()
}

/// The line ending of the first line, or LF if there is none. New lines get the same ending.
pub fn line_ending_of(text: &str) -> &str {
    let (end, next) = line_end(text, 0);
    if end == next { "\n" } else { &text[end..next] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_written_back_in_the_same_bytes() {
        let files: [(&[u8], &str); 9] = [
            (b"", ""),
            (b"A=\xc3\xa9", "A=\u{e9}"),
            (b"\xef\xbb\xbf\xef\xbb\xbfA", "\u{feff}A"),
            (b"\xff\xfeA\0\x3d\xd8\x00\xde", "A\u{1f600}"),
            (b"\xfe\xff\0A\0\xe9", "A\u{e9}"),
            (b"A\0=\0", "A="),
            (b"\0A\0=", "A="),
            (b"A=\xe9", "A=\u{e9}"),
            (b"A=\x80\x81\xff", "A=\u{80}\u{81}\u{ff}"),
        ];
        for (bytes, expected) in files {
            let (text, encoding) = decode(bytes).unwrap();
            assert_eq!(text, expected);
            assert_eq!(encoding.encode(&text).unwrap(), bytes);
        }
        assert_eq!(Encoding::Latin1.encode("\u{20ac}"), None);
    }

    #[test]
    fn damaged_unicode_and_binary_data_are_not_text() {
        let files: [&[u8]; 5] =
            [b"\xef\xbb\xbf\xe9", b"\xff\xfeA", b"\xff\xfe\x3d\xd8", b"A\0=\0B", b"AB\0"];
        for bytes in files {
            assert_eq!(decode(bytes), None);
        }
    }
}
