//! Reading files, where a missing one is an answer and a FIFO never blocks.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result};
use crate::value::{Content, SIZE_LIMIT, sealed};

/// A config file as it was read. Serialised only into encrypted records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    #[serde(with = "sealed")]
    pub content: Content,
    /// The mode to create it with, which gives nobody more access than the file did.
    pub mode: u32,
}

pub enum Found {
    Missing,
    /// Something that is not a regular file, described for a message.
    Other(&'static str),
    File(File),
}

impl Found {
    pub fn into_file(self) -> Option<File> {
        match self {
            Self::File(file) => Some(file),
            Self::Missing | Self::Other(_) => None,
        }
    }
}

fn optional<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}

/// Reads one of the program's own files.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(path, std::fs::read(path))
}

/// Reads one of the user's files, through any symlink.
pub fn read_config(path: &Path) -> Result<Found> {
    let Some(metadata) = optional(path, std::fs::metadata(path))? else {
        return Ok(Found::Missing);
    };
    if !metadata.is_file() {
        return Ok(Found::Other(if metadata.is_dir() { "a folder" } else { "a pipe or device" }));
    }
    if metadata.len() > SIZE_LIMIT as u64 {
        let message =
            format!("{} is larger than the limit of {} MB", path.display(), SIZE_LIMIT >> 20);
        return Err(Error::new(Kind::TooLarge, message));
    }
    let mode = super::attributes::mode_without_acl(path, metadata.mode() & 0o7777);
    let file = |bytes| Found::File(File { content: Content::new(bytes), mode });
    Ok(read(path)?.map_or(Found::Missing, file))
}

/// Opens a file to stream it. A symlink is not followed, and a pipe is not waited for.
pub fn open_regular(path: &Path) -> io::Result<impl Read + use<>> {
    let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
    let file = std::fs::File::options().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    match metadata.file_type() {
        // Knowing the size spares the read that would only find the end.
        kind if kind.is_file() => Ok(file.take(metadata.len())),
        kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

/// The last `most` bytes that lie at or after `from`, and the offset at which they start.
pub fn read_tail(path: &Path, from: u64, most: u64) -> Result<(u64, Vec<u8>)> {
    let tail = || {
        let mut file = std::fs::File::open(path)?;
        let start = file.metadata()?.len().saturating_sub(most).max(from);
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(most).read_to_end(&mut bytes)?;
        Ok((start, bytes))
    };
    Ok(optional(path, tail())?.unwrap_or_default())
}

/// Passes each line that is not empty to `visit`, from the last, for as long as it says to go on.
pub fn lines_backwards(path: &Path, mut visit: impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    let Some(file) = optional(path, std::fs::File::open(path))? else { return Ok(()) };
    let failed = |cause| Error::io("read", path, cause);
    let (mut end, mut buffer) = (file.metadata().map_err(failed)?.len(), vec![0; 1 << 16]);
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let length = file.read_at(&mut buffer[..(end - start) as usize], start).map_err(failed)?;
        let mut rest = &buffer[..length];
        while let Some(cut) =
            memchr::memrchr(b'\n', rest).or((start == 0 && !rest.is_empty()).then_some(0))
        {
            let line = rest[cut..].strip_prefix(b"\n").unwrap_or(&rest[cut..]);
            if !line.is_empty() && !visit(line)? {
                return Ok(());
            }
            rest = &rest[..cut];
        }
        // The start of the line that is left lies further up.
        end = start + rest.len() as u64;
        if rest.len() == buffer.len() {
            buffer.resize(buffer.len() * 4, 0);
        }
    }
    Ok(())
}

/// A missing file has none.
pub fn size(path: &Path) -> Result<u64> {
    Ok(optional(path, std::fs::metadata(path))?.map_or(0, |metadata| metadata.len()))
}

/// When a file was last written, replaced or moved into place.
pub fn changed_at(path: &Path) -> Option<jiff::Timestamp> {
    let metadata = std::fs::metadata(path).ok()?;
    jiff::Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).ok()
}

/// The UTF-8 names in a folder, sorted. A missing folder is empty.
pub fn list(folder: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = optional(folder, entries)?.unwrap_or_default();
    let mut names: Vec<_> =
        entries.iter().filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_of_any_length_come_whole_and_from_the_last() {
        let lengths = (0..3000).map(|n| n % 97).chain([65_535, 65_536, 300_000, 1]);
        let lines: Vec<_> =
            lengths.zip(b"abc".iter().cycle()).map(|(n, byte)| vec![*byte; n]).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        for (skipped, ending) in [(0, &b""[..]), (1, b"\n"), (3002, b"\n")] {
            std::fs::write(&file, [&lines[skipped..].join(&b'\n'), ending].concat()).unwrap();
            let mut read = Vec::new();
            super::lines_backwards(file.path(), |line| {
                read.push(line.to_vec());
                Ok(true)
            })
            .unwrap();
            assert!(read.iter().rev().eq(lines[skipped..].iter().filter(|line| !line.is_empty())));
        }
    }
}
