//! Reads one log as it grows, and gives its lines once they are safe to show.

use super::logs;
use crate::error::Result;
use crate::fs;
use crate::secret::{LONGEST_TOKEN, Redactor, Shown};
use crate::value::Value;
use crate::workspace::Workspace;

/// One service's log, and what has been read of it but not shown.
#[derive(Default)]
pub(super) struct Tail {
    pub name: String,
    /// How much of the file has been read.
    offset: u64,
    /// The last line, until its line break comes. A part of a line could be a part of a secret.
    partial_line: Vec<u8>,
    /// Whether the start of `partial_line` was skipped, so that the line must not be shown.
    is_cut: bool,
    /// The last lines that were shown, because a secret can start in them, and then the lines that wait.
    text: String,
    /// The length of the lines in `text` that were shown.
    shown: usize,
}

impl Tail {
    /// Follows the log from `offset`.
    pub fn open(workspace: &Workspace, name: &str, offset: u64) -> Result<Self> {
        let from = offset.saturating_sub(LONGEST_TOKEN as u64);
        let (start, mut above) =
            fs::read_tail(&workspace.store.log_path(name), from, logs::LOG_SIZE)?;
        above.truncate(offset.saturating_sub(start) as usize);
        let text = logs::plain_text(&above);
        Ok(Self { name: name.to_owned(), offset, shown: text.len(), text, ..Self::default() })
    }

    /// Reads what is new in the file, and says whether that completes a line.
    pub fn read(&mut self, workspace: &Workspace) -> Result<bool> {
        let path = workspace.store.log_path(&self.name);
        if fs::size(&path)? < self.offset {
            self.offset = 0;
        }
        let (start, bytes) = fs::read_tail(&path, self.offset, logs::LOG_SIZE)?;
        if start > self.offset || self.partial_line.len() as u64 > logs::LOG_SIZE {
            (self.partial_line, self.is_cut) = (Vec::new(), true);
        }
        self.offset = start + bytes.len() as u64;
        if logs::trim(workspace, &self.name)? {
            self.offset = 0;
        }
        let Some(last_break) = memchr::memrchr(b'\n', &bytes) else {
            self.partial_line.extend(bytes);
            return Ok(false);
        };
        let (end, rest) = bytes.split_at(last_break + 1);
        let mut lines = std::mem::replace(&mut self.partial_line, rest.to_vec());
        lines.extend(end);
        let first = if self.is_cut { logs::after_first_line(&lines).unwrap_or(0) } else { 0 };
        self.text.push_str(&logs::plain_text(&lines[first..]));
        self.is_cut = false;
        Ok(true)
    }

    /// The lines that can be shown now. Unless this `is_last`, a line waits if a secret starts in it
    /// and may go on in the next one.
    pub fn take_lines(&mut self, redactor: &Redactor, is_last: bool) -> Vec<Shown> {
        let text = Value::new(&self.text);
        let end = match redactor.unfinished_secret(&text).filter(|_| !is_last) {
            Some(start) => self.text[..start].rfind('\n').map_or(0, |at| at + 1).max(self.shown),
            None => self.text.len(),
        };
        let lines = redactor.output(&text, self.shown..end).lines();
        let dropped = self.text.floor_char_boundary(end.saturating_sub(LONGEST_TOKEN));
        self.text.drain(..dropped);
        self.shown = end - dropped;
        lines
    }
}
