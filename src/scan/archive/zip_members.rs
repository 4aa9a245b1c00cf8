//! Reads the members of a zip archive from front to back, by the header before each member.
//!
//! The `zip` crate needs the directory at the end of the file for a member whose size follows its
//! content, as in every jar. It would have to hold the whole archive in memory.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::DeflateDecoder;

use super::limits::Origin;
use super::lookahead::Lookahead;
use super::part::{OnPart, Part};
use super::unopened::Unopened;

const MEMBER_HEADER: &[u8] = b"PK\x03\x04";
const MEMBER_HEADER_SIZE: usize = 30;
/// Follows a member whose checksum and size were not known when its header was written.
const DESCRIPTOR: &[u8] = b"PK\x07\x08";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const DIRECTORY_ENTRY_SIZE: usize = 46;
pub const END_RECORD: &[u8] = b"PK\x05\x06";
pub const END_RECORD_SIZE: usize = 22;

/// The entries of the directory are scanned in pieces of about this size.
const DIRECTORY_PIECE_SIZE: usize = 256 << 10;
/// The ids of the usual extra fields that have only padding, sizes, times or numbers of owners.
const NUMERIC_FIELDS: [u16; 9] = [0, 1, 0xa, 0x5455, 0x5855, 0x7855, 0x7875, 0xcafe, 0xd935];

const STORED: u16 = 0;
const DEFLATED: u16 = 8;

/// Fails if the archive is damaged.
pub fn read_zip(input: &mut Lookahead, on_part: OnPart) -> io::Result<()> {
    let mut members = 0;
    let mut stated_members = None;
    loop {
        let next = input.peek(MEMBER_HEADER_SIZE)?;
        if next.is_empty() {
            break;
        } else if is_member_header(next) {
            read_member(input, on_part)?;
            members += 1;
            stated_members = None;
        } else if is_end_record(next) {
            stated_members = Some(u16_at(next, 10));
            input.consume(END_RECORD_SIZE);
        } else if members > 0 && next.starts_with(DIRECTORY_ENTRY) {
            read_directory(input, on_part)?;
        } else {
            // A program before the first member may contain the signature of the directory.
            let is_end: fn(&[u8], u64) -> bool = match members {
                0 => |bytes, _| is_member_header(bytes) || is_end_record(bytes),
                _ => |bytes, _| {
                    is_member_header(bytes)
                        || is_end_record(bytes)
                        || bytes.starts_with(DIRECTORY_ENTRY)
                },
            };
            let mut other = Until { input, position: 0, is_end };
            on_part(Part::Other(&mut other));
            io::copy(&mut other, &mut io::sink())?;
        }
    }
    // A member with a damaged header was passed over. `u16::MAX` means that zip64 has the number.
    match stated_members {
        Some(stated) if stated == u16::MAX || usize::from(stated) <= members => Ok(()),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

/// Passes on the names, extra fields and comments of the next entries of the directory. The archive
/// has nothing between them, so a secret would run into the text beside it.
fn read_directory(input: &mut Lookahead, on_part: OnPart) -> io::Result<()> {
    let mut texts = Vec::new();
    while texts.len() < DIRECTORY_PIECE_SIZE && input.peek(4)?.starts_with(DIRECTORY_ENTRY) {
        let mut read = |length: usize| {
            let mut bytes = Vec::with_capacity(length);
            input.by_ref().take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        let fixed = read(DIRECTORY_ENTRY_SIZE)?;
        if fixed.len() < DIRECTORY_ENTRY_SIZE {
            break;
        }
        let [name, extra, comment] = [28, 30, 32].map(|at| read(u16_at(&fixed, at).into()));
        texts.extend([name?, texts_in_extra(&extra?), comment?, Vec::new()].join(&0));
    }
    on_part(Part::Other(&mut texts.as_slice()));
    Ok(())
}

/// Takes the first field from `extra`, and returns its id and data.
fn next_extra_field<'a>(extra: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let (start, rest) = extra.split_at_checked(4)?;
    let (data, rest) = rest.split_at_checked(u16_at(start, 2).into())?;
    *extra = rest;
    Some((u16_at(start, 0), data))
}

/// The extra fields that may have text, with a zero byte after each.
fn texts_in_extra(mut extra: &[u8]) -> Vec<u8> {
    let mut texts = Vec::new();
    while let Some((id, data)) = next_extra_field(&mut extra) {
        if !NUMERIC_FIELDS.contains(&id) {
            texts.extend(data.iter().chain(&[0]));
        }
    }
    texts.extend(extra);
    texts
}

/// A program that unpacks zip files contains the signature too, so the method is also checked.
pub fn is_member_header(bytes: &[u8]) -> bool {
    bytes.len() >= MEMBER_HEADER_SIZE && bytes.starts_with(MEMBER_HEADER) && u16_at(bytes, 8) < 100
}

fn is_end_record(bytes: &[u8]) -> bool {
    bytes.len() >= END_RECORD_SIZE && bytes.starts_with(END_RECORD)
}

struct Header {
    name: Vec<u8>,
    extra: Vec<u8>,
    method: u16,
    is_encrypted: bool,
    checksum: u32,
    /// `None` if a descriptor follows the content.
    packed_size: Option<u64>,
}

impl Header {
    fn read(input: &mut Lookahead) -> io::Result<Self> {
        let mut fixed = [0; MEMBER_HEADER_SIZE];
        input.read_exact(&mut fixed)?;
        let mut name = vec![0; u16_at(&fixed, 26).into()];
        input.read_exact(&mut name)?;
        let mut extra = vec![0; u16_at(&fixed, 28).into()];
        input.read_exact(&mut extra)?;
        let flags = u16_at(&fixed, 6);
        let packed_size = match u32_at(&fixed, 18) {
            _ if flags & 8 != 0 => None,
            u32::MAX => Some(zip64_packed_size(&extra).ok_or(ErrorKind::InvalidData)?),
            size => Some(size.into()),
        };
        let (method, checksum) = (u16_at(&fixed, 8), u32_at(&fixed, 14));
        Ok(Self { name, extra, method, is_encrypted: flags & 1 != 0, checksum, packed_size })
    }

    fn obstacle(&self) -> Option<Unopened> {
        Some(Unopened::Unsupported(match self.method {
            _ if self.is_encrypted => return Some(Unopened::Encrypted),
            STORED | DEFLATED => return None,
            9 => "deflate64",
            12 => "bzip2",
            14 => "lzma",
            20 | 93 => "zstd",
            95 => "xz",
            98 => "ppmd",
            _ => "an unusual zip method",
        }))
    }
}

/// The extra field with id 1 has the unpacked and packed sizes.
fn zip64_packed_size(mut extra: &[u8]) -> Option<u64> {
    let (_, field) =
        std::iter::from_fn(|| next_extra_field(&mut extra)).find(|(id, _)| *id == 1)?;
    Some(u64::from_le_bytes(*field[..field.len().min(16)].last_chunk()?))
}

fn read_member(input: &mut Lookahead, on_part: OnPart) -> io::Result<()> {
    let header = Header::read(input)?;
    on_part(Part::Other(&mut texts_in_extra(&header.extra).as_slice()));
    let name = &header.name;
    let obstacle = header.obstacle();
    let is_deflated = obstacle.is_none() && header.method == DEFLATED;
    let mut checksum = crc32fast::Hasher::new();
    let mut scan = |source: &mut dyn Read| {
        if let Some(reason) = obstacle {
            on_part(Part::Unopened { name, reason });
            return io::copy(source, &mut io::sink()).map(drop);
        }
        let origin = if is_deflated { Origin::Unpacked } else { Origin::Stored };
        let content = &mut Checksummed { source, checksum: &mut checksum };
        on_part(Part::Member { name, content, origin });
        Ok(())
    };
    match header.packed_size {
        Some(0) if header.checksum == 0 => return Ok(()),
        Some(size) if is_deflated => scan(&mut DeflateDecoder::new(input.take(size)))?,
        Some(size) => scan(&mut input.take(size))?,
        // Deflated data marks its own end.
        None if is_deflated => scan(&mut DeflateDecoder::new(&mut *input))?,
        None => scan(&mut Until { input, position: 0, is_end: is_descriptor })?,
    }
    let stated_checksum = match header.packed_size {
        Some(_) => Some(header.checksum),
        None => read_descriptor(input)?,
    };
    if obstacle.is_none() && stated_checksum != Some(checksum.finalize()) {
        on_part(Part::Unopened { name, reason: Unopened::Damaged });
    }
    Ok(())
}

/// Whether `bytes` start with the descriptor of a member of `size` bytes. The size tells it from
/// the descriptors of an archive that is stored inside the member.
fn is_descriptor(bytes: &[u8], size: u64) -> bool {
    bytes.len() >= 12 && bytes.starts_with(DESCRIPTOR) && u32_at(bytes, 8) == size as u32
}

/// Returns the member's checksum. The signature is optional, and the two sizes after the checksum
/// have 4 or 8 bytes each. `None` if the file ends before that.
fn read_descriptor(input: &mut Lookahead) -> io::Result<Option<u32>> {
    let bytes = input.peek(32)?;
    let start = if bytes.starts_with(DESCRIPTOR) { DESCRIPTOR.len() } else { 0 };
    if bytes.len() < start + 12 {
        return Ok(None);
    }
    let checksum = u32_at(bytes, start);
    let is_header_at = |at: usize| bytes.get(at..).is_some_and(|rest| rest.starts_with(b"PK"));
    let is_zip64 = !is_header_at(start + 12) && is_header_at(start + 20);
    input.consume(start + if is_zip64 { 20 } else { 12 });
    Ok(Some(checksum))
}

/// Reads up to the first signature for which `is_end(bytes from there, its position)` is true.
struct Until<'a, 'source> {
    input: &'a mut Lookahead<'source>,
    position: u64,
    is_end: fn(&[u8], u64) -> bool,
}

impl Read for Until<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.peek(2 * MEMBER_HEADER_SIZE)?;
        // A header that starts in the last bytes can be recognised only after the next read.
        let is_last = bytes.len() < 2 * MEMBER_HEADER_SIZE;
        let limit = out.len().min(bytes.len() - if is_last { 0 } else { MEMBER_HEADER_SIZE });
        let count = memchr::memchr_iter(b'P', &bytes[..limit])
            .find(|at| (self.is_end)(&bytes[*at..], self.position + *at as u64))
            .unwrap_or(limit);
        out[..count].copy_from_slice(&bytes[..count]);
        self.input.consume(count);
        self.position += count as u64;
        Ok(count)
    }
}

struct Checksummed<'a> {
    source: &'a mut dyn Read,
    checksum: &'a mut crc32fast::Hasher,
}

impl Read for Checksummed<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        self.checksum.update(&out[..count]);
        Ok(count)
    }
}

fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}
