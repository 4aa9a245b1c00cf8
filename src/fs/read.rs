//! Reads files. A missing file is not an error, and reading a config file never waits for a FIFO.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result};
use crate::value::{Content, SIZE_LIMIT, sealed, too_large};

/// The content and mode of a config file. It is serialized only into encrypted records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileData {
    #[serde(with = "sealed")]
    pub content: Content,
    /// The mode for a copy of the file. It gives nobody more access than the original did.
    pub mode: u32,
}

/// The result of `read_config`.
pub enum FileLookup {
    Missing,
    /// The path is not a regular file. The text says what it is, for use in a message.
    NotRegular(&'static str),
    File(FileData),
}

impl FileLookup {
    pub fn into_file(self) -> Option<FileData> {
        match self {
            Self::File(file) => Some(file),
            Self::Missing | Self::NotRegular(_) => None,
        }
    }
}

fn none_if_missing<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}

/// Reads one of the program's own files. `None` if the file is missing.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    none_if_missing(path, std::fs::read(path))
}

/// Reads one of the user's files, and follows symlinks. A file above `SIZE_LIMIT` is an error.
pub fn read_config(path: &Path) -> Result<FileLookup> {
    let Some(metadata) = none_if_missing(path, std::fs::metadata(path))? else {
        return Ok(FileLookup::Missing);
    };
    if !metadata.is_file() {
        return Ok(FileLookup::NotRegular(if metadata.is_dir() {
            "a directory"
        } else {
            "a pipe or device"
        }));
    }
    if metadata.len() > SIZE_LIMIT as u64 {
        let message =
            format!("{} is larger than the limit of {} MB", path.display(), SIZE_LIMIT >> 20);
        return Err(Error::new(Kind::TooLarge, message));
    }
    let mode = super::attributes::mode_without_acl(path, metadata.mode() & 0o7777);
    let file = |bytes| FileLookup::File(FileData { content: Content::new(bytes), mode });
    Ok(read(path)?.map_or(FileLookup::Missing, file))
}

/// Reads a file or a pipe that the user has named, and waits for the writer of a pipe. `name` is
/// for messages.
pub fn read_to_end(path: &Path, name: &str) -> Result<Content> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", Path::new(name), cause))?;
    if bytes.len() > SIZE_LIMIT {
        return Err(too_large(format!("{name} is")));
    }
    Ok(Content::new(bytes))
}

/// Opens a regular file for streaming. Fails for a symlink or a pipe, without blocking.
pub fn open_regular(path: &Path) -> io::Result<impl Read + use<>> {
    // Even an open that reads nothing wakes the writer of a pipe, which may then prompt the user.
    if path.symlink_metadata()?.file_type().is_fifo() {
        return Err(ErrorKind::Unsupported.into());
    }
    let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
    let file = std::fs::File::options().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    match metadata.file_type() {
        // The size limit saves the last `read` call, which would only find the end of the file.
        kind if kind.is_file() => Ok(file.take(metadata.len())),
        kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

/// Reads the end of a file: at most `max_bytes`, and nothing before the offset `from`. Returns the
/// offset of the first byte, and the bytes.
pub fn read_tail(path: &Path, from: u64, max_bytes: u64) -> Result<(u64, Vec<u8>)> {
    let tail = || {
        let mut file = std::fs::File::open(path)?;
        let start = file.metadata()?.len().saturating_sub(max_bytes).max(from);
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok((start, bytes))
    };
    Ok(none_if_missing(path, tail())?.unwrap_or_default())
}

/// Passes each non-empty line to `visit`, last line first, until `visit` returns false.
pub fn read_lines_backwards(
    path: &Path,
    mut visit: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<()> {
    let Some(file) = none_if_missing(path, std::fs::File::open(path))? else { return Ok(()) };
    let read_error = |cause| Error::io("read", path, cause);
    let mut end = file.metadata().map_err(read_error)?.len();
    let mut buffer = vec![0; 1 << 16];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let length =
            file.read_at(&mut buffer[..(end - start) as usize], start).map_err(read_error)?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let line_start = match memchr::memrchr(b'\n', rest) {
                Some(newline) => newline,
                None if start == 0 => 0,
                None => break,
            };
            let line = rest[line_start..].strip_prefix(b"\n").unwrap_or(&rest[line_start..]);
            if !line.is_empty() && !visit(line)? {
                return Ok(());
            }
            rest = &rest[..line_start];
        }
        // `rest` is the end of a line that starts earlier in the file, so it is read again.
        end = start + rest.len() as u64;
        if rest.len() == buffer.len() {
            buffer.resize(buffer.len() * 4, 0);
        }
    }
    Ok(())
}

/// When a file's content was last written. A program can set this to any time.
pub fn modified_at(path: &Path) -> Option<jiff::Timestamp> {
    std::fs::metadata(path).ok()?.modified().ok()?.try_into().ok()
}

/// When a file was last written, replaced or moved into place.
pub fn changed_at(path: &Path) -> Option<jiff::Timestamp> {
    let metadata = std::fs::metadata(path).ok()?;
    jiff::Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).ok()
}

/// The UTF-8 names in a directory, sorted. A missing directory is empty.
pub fn list_directory(directory: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = none_if_missing(directory, entries)?.unwrap_or_default();
    let mut names: Vec<_> =
        entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_of_any_length_are_read_whole_in_reverse_order() {
        let lengths = (0..3000).map(|n| n % 97).chain([65_535, 65_536, 300_000, 1]);
        let lines: Vec<_> =
            lengths.zip(b"abc".iter().cycle()).map(|(n, byte)| vec![*byte; n]).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        for (skipped, ending) in [(0, &b""[..]), (1, b"\n"), (3002, b"\n")] {
            std::fs::write(&file, [&lines[skipped..].join(&b'\n'), ending].concat()).unwrap();
            let mut read = Vec::new();
            super::read_lines_backwards(file.path(), |line| {
                read.push(line.to_vec());
                Ok(true)
            })
            .unwrap();
            assert!(read.iter().rev().eq(lines[skipped..].iter().filter(|line| !line.is_empty())));
        }
    }
}
