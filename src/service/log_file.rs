//! Reads and rotates the log file of a service. The file is stored exactly as the service wrote it,
//! so its text is redacted when it is read.

use anstream::adapter::strip_str;

use crate::error::Result;
use crate::fs;
use crate::project::Project;
use crate::secret::{Redacted, Redactor};
use crate::value::Value;

/// A log that is larger than this is rotated. It is also the limit for a single read.
pub const MAX_LOG_SIZE: u64 = 4 << 20;

/// If the log is too large, moves its end to NAME.log.old and returns true. The log is truncated
/// instead of renamed, because the service keeps appending to the file that it has open.
pub fn rotate_if_too_large(project: &Project, name: &str) -> Result<bool> {
    let path = project.store.log_path(name);
    if fs::size(&path)? <= MAX_LOG_SIZE {
        return Ok(false);
    }
    let old_path = path.with_extension("log.old");
    let (start, tail) = fs::read_tail(&path, 0, MAX_LOG_SIZE)?;
    let first_whole_line = after_first_line(&tail).unwrap_or(tail.len());
    fs::write_private(&old_path, &tail[first_whole_line..])?;
    // Also keep the output that the service wrote during the copy.
    let (_, newer) = fs::read_tail(&path, start + tail.len() as u64, MAX_LOG_SIZE)?;
    fs::truncate(&path, 0)?;
    fs::append(&old_path, &newer)?;
    Ok(true)
}

/// Rotates the log if it is nearly full, and returns the offset at which the output of the
/// service's next run will start.
pub fn prepare_for_run(project: &Project, name: &str) -> Result<u64> {
    let path = project.store.log_path(name);
    // Rotate early, so that no other command rotates the log while the readiness check reads it.
    if fs::size(&path)? > MAX_LOG_SIZE * 3 / 4 && !rotate_if_too_large(project, name)? {
        fs::rename(&path, &path.with_extension("log.old"))?;
    }
    fs::size(&path)
}

/// The last lines of a failed run, which started at the offset `from`. If consecutive lines differ
/// only in digits, only the last is kept. Otherwise a server that logs each readiness check would
/// show nothing else.
pub fn failure_excerpt(
    project: &Project,
    redactor: &Redactor,
    name: &str,
    from: u64,
) -> Result<Vec<Redacted>> {
    let mut lines = last_lines(project, redactor, name, Some(from), 1000)?;
    lines.reverse();
    lines.dedup_by_key(|line| line.as_str().replace(|c: char| c.is_ascii_digit(), ""));
    Ok(lines.into_iter().take(20).rev().collect())
}

/// The last `count` lines after the offset `from`, redacted. Without `from`, the rotated log is
/// read too.
pub fn last_lines(
    project: &Project,
    redactor: &Redactor,
    name: &str,
    from: Option<u64>,
    count: usize,
) -> Result<Vec<Redacted>> {
    // Redact more than is shown, because a multi-line secret may start in an earlier line.
    let limit = (count as u64).saturating_mul(1024).saturating_add(64 << 10).min(MAX_LOG_SIZE);
    let path = project.store.log_path(name);
    let (start, mut bytes) = fs::read_tail(&path, from.unwrap_or(0), limit)?;
    let mut starts_mid_line = start > from.unwrap_or(0);
    if from.is_none() && !starts_mid_line {
        let (start, older) =
            fs::read_tail(&path.with_extension("log.old"), 0, limit - bytes.len() as u64)?;
        starts_mid_line = start > 0;
        bytes = [older, bytes].concat();
    }
    // Drop an incomplete first line, because it could start in the middle of a secret.
    let first = if starts_mid_line { after_first_line(&bytes).unwrap_or(bytes.len()) } else { 0 };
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
