//! Recognises archives and compressed files by their first bytes.

use super::gzip::is_gzip;
use super::zip_members::{END_RECORD, END_RECORD_SIZE, is_member_header};
use crate::scan::detect::WINDOW_SIZE;

#[derive(Clone, Copy)]
pub enum Packing {
    Zip,
    Tar,
    Gzip,
    /// It has the name of the format.
    Unsupported(&'static str),
}

impl Packing {
    /// The format of the file that begins with `start`. `None` for an ordinary file.
    pub fn of(start: &[u8]) -> Option<Self> {
        // A tar file begins with the name of a member, which can look like any other format.
        if is_tar(start) {
            return Some(Self::Tar);
        }
        let format = match start {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 7, 8, ..] => return Some(Self::Zip),
            _ if is_gzip(start) => return Some(Self::Gzip),
            [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => "7z",
            [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => "rar",
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => "xz",
            [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => "bzip2",
            [0x04, 0x22, 0x4d, 0x18, ..] => "lz4",
            [b'L', b'Z', b'I', b'P', 1, ..] => "lzip",
            [0x5d, 0, 0, 0x80, 0, ..] => "lzma",
            [0x1f, 0x9d, 0x8c..=0x90, ..] => "compress",
            [b'M', b'S', b'C', b'F', 0, 0, 0, 0, ..] => "cab",
            [0xed, 0xab, 0xee, 0xdb, ..] => "rpm",
            _ if start.starts_with(b"!<arch>\ndebian-binary") => "dpkg",
            _ => return None,
        };
        Some(Self::Unsupported(format))
    }

    /// Recognises a zip archive that follows a script or a program, as in an executable jar. The
    /// first `window` of the file is searched only if a cheap test gives a reason for that.
    pub fn after_prefix(path: &str, window: &[u8]) -> Option<Self> {
        let is_likely = ends_like_zip(window)
            || window.len() >= WINDOW_SIZE && window.starts_with(b"#!")
            || [".zip", ".jar", ".war"].iter().any(|extension| path.ends_with(extension));
        let has_member =
            || memchr::memmem::find_iter(window, b"PK").any(|at| is_member_header(&window[at..]));
        (is_likely && has_member()).then_some(Self::Zip)
    }
}

/// Whether `bytes` end as a zip archive that has members. A comment may follow its last record.
pub fn ends_like_zip(bytes: &[u8]) -> bool {
    let tail = &bytes[bytes.len().saturating_sub(END_RECORD_SIZE + usize::from(u16::MAX))..];
    let is_end = |rest: &[u8]| {
        rest.split_first_chunk::<END_RECORD_SIZE>().is_some_and(|(record, comment)| {
            record.starts_with(END_RECORD)
                && record[10..12] != [0, 0]
                && usize::from(u16::from_le_bytes([record[20], record[21]])) == comment.len()
        })
    };
    // No text has the third byte of the signature, so this search rarely stops.
    memchr::memchr_iter(END_RECORD[2], tail).any(|at| at >= 2 && is_end(&tail[at - 2..]))
}

/// The oldest tar format has no signature, so the checksum of the first header decides.
fn is_tar(start: &[u8]) -> bool {
    const CHECKSUM: std::ops::Range<usize> = 148..156;
    let Some(block) = start.first_chunk::<512>() else { return false };
    // No text has a zero byte at the end of the checksum's field.
    if !block[CHECKSUM].contains(&0) && !block[257..].starts_with(b"ustar") {
        return false;
    }
    let counted = |(at, byte): (usize, &u8)| if CHECKSUM.contains(&at) { b' ' } else { *byte };
    let sum: u32 = block.iter().enumerate().map(counted).map(u32::from).sum();
    tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == sum)
}
