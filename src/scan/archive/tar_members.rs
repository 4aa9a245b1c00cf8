//! Reads the members of a tar archive.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

use super::limits::Origin;
use super::part::{OnPart, Part};

/// The most bytes between the contents of two members. The `tar` crate loads a long name and other
/// extended headers into memory, whatever their size.
const MAX_HEADER_SIZE: u64 = 2 << 20;

/// Fails if the archive is damaged.
pub fn read_tar(source: &mut dyn Read, on_part: OnPart) -> io::Result<()> {
    let allowance = Cell::new(MAX_HEADER_SIZE);
    let mut archive = tar::Archive::new(Rationed { source, allowance: &allowance });
    // Zeros end an archive, but another archive may follow them.
    archive.set_ignore_zeros(true);
    for entry in archive.entries()? {
        let mut entry = entry?;
        allowance.set(u64::MAX);
        let name = entry.path_bytes().into_owned();
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        // The zero bytes make these count as binary data, as they are in the archive.
        on_part(Part::Other(&mut [&name[..], &link, b""].join(&0).as_slice()));
        // The holes of a sparse file are read as zeros, which the archive does not contain.
        let is_sparse = entry.header().entry_type().is_gnu_sparse();
        let origin = if is_sparse { Origin::Unpacked } else { Origin::Stored };
        on_part(Part::Member { name: &name, content: &mut entry, origin });
        allowance.set(MAX_HEADER_SIZE);
    }
    Ok(())
}

/// Fails after a number of bytes. That number can be changed while the `tar` crate owns the reader.
struct Rationed<'a> {
    source: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or(ErrorKind::InvalidData)?);
        Ok(count)
    }
}
