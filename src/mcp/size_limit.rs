//! Shortens a result that is too large for a model's context, and names the shortened fields.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::call::Call;
use crate::error::{Error, Kind, Result};

/// The largest result, in bytes of JSON. This is about 12,000 tokens.
const MAX_RESULT_BYTES: usize = 48_000;
/// The largest `content` field. It leaves a quarter of the result for the other fields.
const MAX_CONTENT_BYTES: usize = MAX_RESULT_BYTES / 4 * 3;
/// Strings up to this length are never shortened.
const SHORT_STRING_BYTES: usize = 200;

fn json_size(value: &Json) -> usize {
    value.to_string().len()
}

/// Shortens `result` until it fits the limit. The `content` field is never shortened, because the
/// agent may write it back to a file. Content that is too large is an error.
pub fn truncate(mut result: Json, call: &Call) -> Result<Json> {
    if json_size(&result["content"]) > MAX_CONTENT_BYTES {
        let limit = MAX_CONTENT_BYTES / 1000;
        let message =
            format!("the content is larger than the {limit} KB limit for a tool's result");
        return Err(Error::new(Kind::TooLarge, message).hint_text(
            "read parts of it with env_list and a filter, or export it to an output_file",
        ));
    }
    // In a service's output, the last lines matter most.
    let keep_end = result["lines"].is_array();
    let mut shortened_fields = BTreeSet::new();
    while json_size(&result) > MAX_RESULT_BYTES {
        let Some(field) = shorten_largest(&mut result, "", keep_end) else { break };
        shortened_fields.insert(field);
    }
    if !shortened_fields.is_empty() {
        result["truncated"] = true.into();
        call.note(format!(
            "these fields were cut short to keep the result under {} KB: {}",
            MAX_RESULT_BYTES / 1000,
            Vec::from_iter(shortened_fields).join(", ")
        ));
        call.hint("pass a `filter`, `pattern`, `file` or `service` to get a smaller result");
    }
    Ok(result)
}

/// Shortens the largest array or string in `value`, and returns the name of the field that holds
/// it. `field` is the name of `value` itself. Returns `None` if nothing can be shortened.
fn shorten_largest(value: &mut Json, field: &str, keep_end: bool) -> Option<String> {
    let size = json_size(value);
    // Remove an eighth, or more if the value is far over the limit.
    let new_length = |length: usize| {
        (length * 7 / 8).min(length * MAX_RESULT_BYTES / size.max(MAX_RESULT_BYTES))
    };
    match value {
        Json::Object(fields) => {
            let (name, largest) = fields
                .iter_mut()
                .filter(|(name, _)| *name != "content")
                .max_by_key(|(_, value)| json_size(value))?;
            return shorten_largest(largest, name, keep_end);
        }
        Json::Array(items) => {
            let count = items.len();
            let largest = items.iter_mut().max_by_key(|item| json_size(item))?;
            // If one item takes much of the space, shorten that item and keep the others.
            if json_size(largest) * 4 > size && json_size(largest) > MAX_RESULT_BYTES / 8 {
                return shorten_largest(largest, field, keep_end);
            }
            if keep_end {
                items.drain(..count - new_length(count));
            } else {
                items.truncate(new_length(count));
            }
        }
        Json::String(text) if text.len() > SHORT_STRING_BYTES => {
            text.truncate(text.floor_char_boundary(new_length(text.len())));
            text.push_str("[cut short]");
        }
        _ => return None,
    }
    Some(field.to_owned())
}
