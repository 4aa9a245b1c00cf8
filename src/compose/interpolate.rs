//! Expands `${NAME}` in the values of a Compose file.

use serde_json::Value as Json;

use crate::value::Value;

pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<Value>;

/// Defaults that are nested more deeply are left as they are.
const DEPTH_LIMIT: usize = 32;

pub fn interpolate_all(value: &Json, lookup: Lookup) -> Json {
    match value {
        Json::String(text) => interpolate(text, lookup).into(),
        Json::Array(items) => items.iter().map(|item| interpolate_all(item, lookup)).collect(),
        Json::Object(members) => {
            members.iter().map(|(key, value)| (key, interpolate_all(value, lookup))).collect()
        }
        other => other.clone(),
    }
}

/// A required variable that is missing becomes empty. Compose itself reports it before a start.
pub fn interpolate(text: &str, lookup: Lookup) -> String {
    expand(text, lookup, 0)
}

fn expand(text: &str, lookup: Lookup, depth: usize) -> String {
    // Searching for the end of each of these would read the rest of the text again and again.
    let unclosed = unclosed_braces(text);
    let mut rest = text;
    let mut result = String::new();
    while depth < DEPTH_LIMIT
        && let Some((before, after)) = rest.split_once('$')
    {
        result += before;
        let (name, after_name) = split_name(after);
        if let Some(inside) = after.strip_prefix('{')
            && unclosed.binary_search(&(text.len() - after.len())).is_err()
            && let Some(end) = closing_brace(inside)
        {
            result += &expand_braces(&inside[..end], lookup, depth);
            rest = &inside[end + 1..];
        } else if name.is_empty() {
            result.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        } else {
            result += lookup(name).unwrap_or_default().expose();
            rest = after_name;
        }
    }
    result + rest
}

fn expand_braces(inside: &str, lookup: Lookup, depth: usize) -> String {
    let (name, operation) = split_name(inside);
    let mut value = lookup(name);
    if operation.starts_with(':') {
        value = value.filter(|value| !value.expose().is_empty());
    }
    match (operation.strip_prefix(':').unwrap_or(operation).split_at_checked(1), value) {
        (Some(("-", text)), None) | (Some(("+", text)), Some(_)) => expand(text, lookup, depth + 1),
        (_, value) => value.unwrap_or_default().expose().to_owned(),
    }
}

fn split_name(text: &str) -> (&str, &str) {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return ("", text);
    }
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// The positions of the opening braces that are never closed, in ascending order.
fn unclosed_braces(text: &str) -> Vec<usize> {
    let mut open = Vec::new();
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => open.push(index),
            b'}' => _ = open.pop(),
            _ => {}
        }
    }
    open
}

fn closing_brace(inside: &str) -> Option<usize> {
    let mut open = 0_usize;
    for (index, character) in inside.char_indices() {
        match character {
            '{' => open += 1,
            '}' if open == 0 => return Some(index),
            '}' => open -= 1,
            _ => {}
        }
    }
    None
}
