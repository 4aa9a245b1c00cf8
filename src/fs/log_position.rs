//! Reads a log that is rotated while it is being read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::metadata::is_same_stream;
use super::rotating_log::rotated_path;
use crate::error::{Error, Result};

/// A place in a log. It keeps its file open, so it stays valid when the log is rotated or deleted.
#[derive(Clone, Debug)]
pub struct LogPosition {
    path: PathBuf,
    /// `None` if the log did not exist.
    file: Option<Arc<File>>,
    offset: u64,
    /// Without a file, the position is before everything that was written from this time on.
    since: SystemTime,
}

/// The bytes that `LogPosition::read` returns.
pub struct LogBytes {
    pub bytes: Vec<u8>,
    /// Earlier bytes were left out, so the first line may be incomplete.
    pub is_cut: bool,
}

impl LogPosition {
    /// The position before the oldest output that is still kept.
    pub fn start(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None, offset: 0, since: SystemTime::UNIX_EPOCH }
    }

    /// The position after the output so far.
    pub fn end(path: &Path) -> Self {
        let since = SystemTime::now();
        let file = File::open(path).ok().map(Arc::new);
        let offset = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |it| it.len());
        Self { path: path.to_owned(), file, offset, since }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Up to `count` bytes that precede this position in its file.
    pub fn bytes_before(&self, count: u64) -> Vec<u8> {
        let start = self.offset.saturating_sub(count);
        let read = |file: &Arc<File>| read_range(file, start, self.offset).ok();
        self.file.as_ref().and_then(read).unwrap_or_default()
    }

    /// Moves to the end of the log, and returns the last `max_bytes` of what it has passed.
    pub fn read(&mut self, max_bytes: u64) -> Result<LogBytes> {
        self.read_files(max_bytes).map_err(|cause| Error::io("read", &self.path, cause))
    }

    fn read_files(&mut self, max_bytes: u64) -> io::Result<LogBytes> {
        let later_files = self.later_files()?;
        let mut ranges = Vec::new();
        if let Some(file) = &self.file {
            let end = file.metadata()?.len();
            let was_truncated = end < self.offset;
            ranges.push((Arc::clone(file), if was_truncated { 0 } else { self.offset }, end));
        }
        for file in later_files {
            let end = file.metadata()?.len();
            ranges.push((Arc::new(file), 0, end));
        }
        let total: u64 = ranges.iter().map(|(_, start, end)| end - start).sum();
        let mut to_skip = total.saturating_sub(max_bytes);
        let mut bytes = Vec::new();
        for (file, start, end) in ranges {
            let skipped = to_skip.min(end - start);
            to_skip -= skipped;
            bytes.extend(read_range(&file, start + skipped, end)?);
            self.file = Some(file);
            self.offset = end;
        }
        Ok(LogBytes { bytes, is_cut: total > max_bytes })
    }

    /// The files of the log that follow this position's file, oldest first.
    fn later_files(&self) -> io::Result<Vec<File>> {
        let is_own = |file: &File| self.file.as_ref().is_some_and(|own| is_same_stream(own, file));
        let current = open_if_present(&self.path)?;
        if current.as_ref().is_some_and(is_own) {
            return Ok(Vec::new());
        }
        let since = match &self.file {
            Some(own) => own.metadata()?.modified()?,
            None => self.since,
        };
        let mut files = Vec::new();
        // The log may have been rotated between the two calls, which then open the same file.
        if let Some(rotated) = open_if_present(&rotated_path(&self.path))?
            && !is_own(&rotated)
            && !current.as_ref().is_some_and(|current| is_same_stream(current, &rotated))
            && rotated.metadata()?.modified()? >= since
        {
            files.push(rotated);
        }
        files.extend(current);
        Ok(files)
    }
}

fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// Returns fewer bytes if the file has been truncated.
fn read_range(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    let mut filled = 0;
    while filled < bytes.len() {
        match file.read_at(&mut bytes[filled..], start + filled as u64)? {
            0 => break,
            count => filled += count,
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}
