//! Parses durations such as `500ms`, `30s`, `1h 30m` and `7d`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Returns `None` for invalid text or a negative duration. A day is always 24 hours.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let span: Span = text.trim().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}
