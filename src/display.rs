//! Formats names, times, lists and the user's text in the same way for every front end.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

/// Escapes the characters that could control a terminal or reorder the text on it.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let is_control = character.is_control() && character != '\t';
        let changes_direction =
            matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if is_control || changes_direction {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The JSON name of an enum variant, with spaces instead of underscores.
pub fn variant_name(variant: &impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().replace('_', " ")
}

/// The date and time in the local time zone.
pub fn local_time(timestamp: Timestamp) -> String {
    timestamp.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The start of a commit's id, as git usually shows it.
pub fn short_commit(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

/// A count with its noun: `1 change`, `2 changes`.
pub fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins items with commas: `a, b, c`. After 12 items, the rest are only counted.
pub fn comma_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(12).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// `name` as one key of a TOML table. Without quotes, a name with a dot would be several keys.
pub fn toml_key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}
