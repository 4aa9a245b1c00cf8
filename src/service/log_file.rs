//! Reads the log of a service. Its supervisor has masked the secrets that were known at its start.
//! The text is redacted again when it is read, because a value can become a secret later.

use anstream::adapter::strip_str;

use crate::error::Result;
use crate::fs::{LogPosition, MAX_LOG_SIZE};
use crate::secret::{Redacted, Redactor};
use crate::value::Value;

/// The last `count` lines after `position`, redacted. Moves `position` to the end of the log.
pub fn last_lines(
    redactor: &Redactor,
    position: &mut LogPosition,
    count: usize,
) -> Result<Vec<Redacted>> {
    // Redact more than is shown, because a multi-line secret may start in an earlier line.
    let limit = (count as u64).saturating_mul(1024).saturating_add(64 << 10).min(MAX_LOG_SIZE);
    let read = position.read(limit)?;
    let bytes = &read.bytes;
    // Drop an incomplete first line, because it could start in the middle of a secret.
    let first = if read.is_cut { after_first_line(bytes).unwrap_or(bytes.len()) } else { 0 };
    let mut lines = redactor.output_so_far(&Value::new(plain_text(&bytes[first..]))).lines();
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}

/// Where the second line starts.
pub fn after_first_line(bytes: &[u8]) -> Option<usize> {
    memchr::memchr(b'\n', bytes).map(|line_break| line_break + 1)
}

/// A log's bytes as text, without colours and other terminal codes.
pub fn plain_text(bytes: &[u8]) -> String {
    strip_str(&String::from_utf8_lossy(bytes)).to_string()
}
