//! Finds a log entry by the id that the user typed.

use crate::diagnostic::HistoryHint;
use crate::error::{Error, Kind, Result};
use crate::secret::Redactor;
use crate::store::AuditEntry;
use crate::value::Value;

/// Returns the index of the only entry whose id starts with `prefix`, or ends with it as its
/// random part.
pub fn index_of(entries: &[AuditEntry], prefix: &str) -> Result<usize> {
    let matches = |entry: &AuditEntry| {
        (!prefix.is_empty() && entry.id.starts_with(prefix))
            || entry.id.rsplit('-').next() == Some(prefix)
    };
    let mut matching = entries.iter().enumerate().filter(|(_, entry)| matches(entry));
    let cause = match (matching.next(), matching.next()) {
        (Some((index, _)), None) => return Ok(index),
        (None, _) => "no change has an id that starts with",
        _ => "several changes have an id that starts with",
    };
    let redacted_prefix = Redactor::by_shape().text(&Value::new(prefix));
    Err(Error::new(Kind::UnknownKey, format!("{cause} {redacted_prefix}"))
        .hint(HistoryHint::ListChangeIds))
}
