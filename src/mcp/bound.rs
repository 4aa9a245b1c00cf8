//! Keeps a result small enough for a model's context, and says where it did.

use serde_json::Value as Json;

use crate::error::{Error, Kind, Result};
use crate::notes::Notes;

/// Of JSON, about 12,000 tokens.
const LIMIT: usize = 48_000;

fn size(value: &Json) -> usize {
    value.to_string().len()
}

/// A file's `content` is never cut, since it may be written back.
pub fn bound(mut result: Json, notes: &Notes) -> Result<Json> {
    if size(&result["content"]) > LIMIT / 4 * 3 {
        return Err(Error::new(
            Kind::TooLarge,
            format!("the content is past the limit of {} KB for a tool's result", LIMIT / 4000 * 3),
        )
        .hint("read parts of it with env_list and a filter, or export it to an output_file"));
    }
    // Of a log, the end counts.
    let keeps_end = result["lines"].is_array();
    let mut cut = std::collections::BTreeSet::new();
    while size(&result) > LIMIT {
        let Some(field) = shorten(&mut result, "", keeps_end) else { break };
        cut.insert(field);
    }
    if !cut.is_empty() {
        result["truncated"] = true.into();
        notes.note(format!(
            "cut short, to keep the result under {} KB: {}",
            LIMIT / 1000,
            Vec::from_iter(cut).join(", ")
        ));
        notes.hint("a filter, a file or a service narrows what is returned");
    }
    Ok(result)
}

/// Shortens the largest list or text in `value`, and gives the name of its field.
fn shorten(value: &mut Json, field: &str, keeps_end: bool) -> Option<String> {
    let whole = size(value);
    // Far past the limit there is no use in small steps.
    let kept = |length: usize| (length * 7 / 8).min(length * LIMIT / whole.max(LIMIT));
    match value {
        Json::Object(fields) => {
            let (name, largest) = fields
                .iter_mut()
                .filter(|(name, _)| *name != "content")
                .max_by_key(|(_, it)| size(it))?;
            return shorten(largest, name, keeps_end);
        }
        Json::Array(items) => {
            let (count, largest) = (items.len(), items.iter_mut().max_by_key(|item| size(item))?);
            if size(largest) * 4 > whole && size(largest) > LIMIT / 8 {
                return shorten(largest, field, keeps_end);
            }
            if keeps_end {
                drop(items.drain(..count - kept(count)))
            } else {
                items.truncate(kept(count))
            }
        }
        Json::String(text) if text.len() > 200 => {
            text.truncate(text.floor_char_boundary(kept(text.len())));
            text.push_str("[cut short]");
        }
        _ => return None,
    }
    Some(field.to_owned())
}
