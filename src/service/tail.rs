//! Reads one log file as it grows, and returns its lines when they are safe to show.

use super::log_file;
use crate::error::Result;
use crate::fs;
use crate::project::Project;
use crate::secret::{LONGEST_TOKEN, Redacted, Redactor};
use crate::value::Value;

/// The read position in one service's log, and the text that was read but not yet shown.
#[derive(Default)]
pub(super) struct Tail {
    /// The name of the service.
    pub name: String,
    /// How much of the file has been read.
    offset: u64,
    /// The last line, held back until it is complete, because it could end in part of a secret.
    partial_line: Vec<u8>,
    /// Whether the start of `partial_line` was skipped, so that the line must not be shown.
    starts_mid_line: bool,
    /// The end of the text that was already shown (a secret can start there), followed by the lines
    /// that were not shown yet.
    text: String,
    /// The number of bytes at the start of `text` that were already shown.
    shown_len: usize,
}

impl Tail {
    /// Follows the log from `offset`.
    pub fn open(project: &Project, name: &str, offset: u64) -> Result<Self> {
        let from = offset.saturating_sub(LONGEST_TOKEN as u64);
        let (start, mut context) =
            fs::read_tail(&project.store.log_path(name), from, log_file::MAX_LOG_SIZE)?;
        context.truncate(offset.saturating_sub(start) as usize);
        let text = log_file::plain_text(&context);
        Ok(Self { name: name.to_owned(), offset, shown_len: text.len(), text, ..Self::default() })
    }

    /// Reads the new bytes of the file. Returns true if they complete at least one line.
    pub fn read(&mut self, project: &Project) -> Result<bool> {
        let path = project.store.log_path(&self.name);
        if fs::size(&path)? < self.offset {
            self.offset = 0;
        }
        let (start, bytes) = fs::read_tail(&path, self.offset, log_file::MAX_LOG_SIZE)?;
        if start > self.offset || self.partial_line.len() as u64 > log_file::MAX_LOG_SIZE {
            self.partial_line = Vec::new();
            self.starts_mid_line = true;
        }
        self.offset = start + bytes.len() as u64;
        if log_file::rotate_if_too_large(project, &self.name)? {
            self.offset = 0;
        }
        let Some(last_break) = memchr::memrchr(b'\n', &bytes) else {
            self.partial_line.extend(bytes);
            return Ok(false);
        };
        let (end, rest) = bytes.split_at(last_break + 1);
        let mut lines = std::mem::replace(&mut self.partial_line, rest.to_vec());
        lines.extend(end);
        let first =
            if self.starts_mid_line { log_file::after_first_line(&lines).unwrap_or(0) } else { 0 };
        self.text.push_str(&log_file::plain_text(&lines[first..]));
        self.starts_mid_line = false;
        Ok(true)
    }

    /// Returns the lines that can be shown now, redacted. Unless `is_last` is true, a line is held
    /// back if a secret may start in it and continue in the next line.
    pub fn take_lines(&mut self, redactor: &Redactor, is_last: bool) -> Vec<Redacted> {
        let text = Value::new(&self.text);
        let end = match redactor.unfinished_secret(&text) {
            Some(start) if !is_last => {
                self.text[..start].rfind('\n').map_or(0, |at| at + 1).max(self.shown_len)
            }
            _ => self.text.len(),
        };
        let lines = redactor.output(&text, self.shown_len..end).lines();
        let dropped = self.text.floor_char_boundary(end.saturating_sub(LONGEST_TOKEN));
        self.text.drain(..dropped);
        self.shown_len = end - dropped;
        lines
    }
}
