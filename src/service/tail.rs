//! Reads one log as it grows, and returns its lines when they are safe to show.

use std::time::{Duration, Instant};

use super::log_file;
use crate::error::Result;
use crate::fs::{LogPosition, MAX_LOG_SIZE};
use crate::secret::{LONGEST_TOKEN, Redacted, Redactor};
use crate::value::Value;

/// A line without a line break is shown after this time without new output.
const PARTIAL_LINE_DELAY: Duration = Duration::from_millis(300);
/// A longer line is shown in parts.
const MAX_LINE_LENGTH: usize = 1 << 20;

/// The read position in one service's log, and the text that was read but not yet shown.
pub(super) struct Tail {
    /// The name of the service.
    pub name: String,
    position: LogPosition,
    last_output: Instant,
    /// The last line, held back while the rest of it may still arrive.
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
    /// Follows the log from `position`.
    pub fn open(name: &str, position: LogPosition) -> Self {
        let text = log_file::plain_text(&position.bytes_before(LONGEST_TOKEN as u64));
        Self {
            name: name.to_owned(),
            position,
            last_output: Instant::now(),
            partial_line: Vec::new(),
            starts_mid_line: false,
            shown_len: text.len(),
            text,
        }
    }

    /// Reads the new bytes of the log. Returns true if there may be new lines to take.
    pub fn read(&mut self) -> Result<bool> {
        let new = self.position.read(2 * MAX_LOG_SIZE)?;
        let mut bytes = &new.bytes[..];
        if new.is_cut {
            self.partial_line.clear();
            self.starts_mid_line = true;
        }
        if self.starts_mid_line {
            let Some(second_line) = log_file::after_first_line(bytes) else { return Ok(false) };
            bytes = &bytes[second_line..];
            self.starts_mid_line = false;
        }
        if !bytes.is_empty() {
            self.last_output = Instant::now();
        }
        self.partial_line.extend(bytes);
        let length = match memchr::memrchr(b'\n', &self.partial_line) {
            Some(last_break) => last_break + 1,
            None if self.partial_line.len() > MAX_LINE_LENGTH
                || self.last_output.elapsed() >= PARTIAL_LINE_DELAY =>
            {
                without_unfinished_character(&self.partial_line).len()
            }
            None => 0,
        };
        self.move_to_text(length);
        Ok(length > 0)
    }

    fn move_to_text(&mut self, length: usize) {
        self.text.push_str(&log_file::plain_text(&self.partial_line[..length]));
        self.partial_line.drain(..length);
    }

    /// Returns the lines that can be shown now, redacted. Unless `is_last` is true, a line is held
    /// back if a secret may start in it and continue in the next line.
    pub fn take_lines(&mut self, redactor: &Redactor, is_last: bool) -> Vec<Redacted> {
        if is_last {
            self.move_to_text(self.partial_line.len());
        }
        self.skip_late_line_break();
        let text = Value::new(&self.text);
        let end = match redactor.unfinished_secret(&text) {
            Some(start) if !self.text[start..].contains('\n') => start,
            Some(start) if !is_last => self.text[..start].rfind('\n').map_or(0, |at| at + 1),
            _ => self.text.len(),
        };
        let end = end.max(self.shown_len);
        let lines = redactor.output(&text, self.shown_len..end).lines();
        let dropped = self.text.floor_char_boundary(end.saturating_sub(LONGEST_TOKEN));
        self.text.drain(..dropped);
        self.shown_len = end - dropped;
        lines
    }

    /// The line break of a line that was already shown must not appear as an empty line.
    fn skip_late_line_break(&mut self) {
        let (shown, rest) = self.text.split_at(self.shown_len);
        if !shown.is_empty()
            && !shown.ends_with('\n')
            && let Some(line_break) = ["\n", "\r\n"].iter().find(|it| rest.starts_with(**it))
        {
            self.shown_len += line_break.len();
        }
    }
}

fn without_unfinished_character(bytes: &[u8]) -> &[u8] {
    let invalid_end = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    &bytes[..bytes.len() - invalid_end]
}
