//! How names, times and a user's text read, in every front end.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

/// Escapes what could steer a terminal.
pub fn visible(text: &str) -> String {
    let steers = |c: char| {
        c.is_control() && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        if steers(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// An enum's name in JSON, as words.
pub fn name(variant: &impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().replace('_', " ")
}

pub fn time(timestamp: Timestamp) -> String {
    timestamp.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
