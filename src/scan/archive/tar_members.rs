//! Reads the members of a tar archive.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};

use super::limits::Origin;
use super::part::{OnPart, Part};

/// The most bytes between the contents of two members. The `tar` crate loads a long name and other
/// extended headers into memory, whatever their size.
const MAX_HEADER_SIZE: usize = 2 << 20;

/// Fails if the archive is damaged.
pub fn read_tar(source: &mut dyn Read, on_part: OnPart) -> io::Result<()> {
    let headers = RefCell::new(Some(Headers::default()));
    let result = read_members(Recorder { source, headers: &headers }, on_part);
    if let Some(rest) = headers.take() {
        on_part(Part::Other(&mut rest.bytes.as_slice()));
    }
    result
}

fn read_members(source: Recorder, on_part: OnPart) -> io::Result<()> {
    let headers = source.headers;
    let mut archive = tar::Archive::new(source);
    // Zeros end an archive, but another archive may follow them.
    archive.set_ignore_zeros(true);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let raw = headers.take().unwrap_or_default().bytes;
        let name = entry.path_bytes().into_owned();
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        // A name that fills its field runs into the next one, so both names are given again. The
        // zero bytes make all this count as binary data, as it is in the archive.
        on_part(Part::Other(&mut [&name[..], &link, &raw].join(&0).as_slice()));
        // The holes of a sparse file are read as zeros, which the archive does not contain.
        let is_sparse = entry.header().entry_type().is_gnu_sparse();
        let origin = if is_sparse { Origin::Unpacked } else { Origin::Stored };
        on_part(Part::Member { name: &name, content: &mut entry, origin });
        headers.replace(Some(Headers::default()));
    }
    Ok(())
}

/// What is between the contents of two members: names, owners, PAX records and padding.
#[derive(Default)]
struct Headers {
    /// Most of a header is zeros, so each run of them is kept as one.
    bytes: Vec<u8>,
    size: usize,
}

/// Keeps the headers that the `tar` crate reads, and fails if they are too long.
struct Recorder<'a> {
    source: &'a mut dyn Read,
    /// `None` while the content of a member is read.
    headers: &'a RefCell<Option<Headers>>,
}

impl Read for Recorder<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        if let Some(Headers { bytes, size }) = &mut *self.headers.borrow_mut() {
            for &byte in &out[..count] {
                if byte != 0 || bytes.last() != Some(&0) {
                    bytes.push(byte);
                }
            }
            *size += count;
            if *size > MAX_HEADER_SIZE {
                return Err(ErrorKind::InvalidData.into());
            }
        }
        Ok(count)
    }
}
