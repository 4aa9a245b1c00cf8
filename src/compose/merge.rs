//! Merges a service with its override, or with the service that it extends, by Compose's rules.

use serde_json::{Map, Value as Json};

use super::yaml::{OVERRIDE, RESET};

/// Lists that an override replaces. It adds to all other lists.
const REPLACED_LISTS: [&str; 3] = ["command", "entrypoint", "test"];

/// Merges `over` into `base`. The result has no tags.
pub fn merge(base: &mut Map<String, Json>, over: &Map<String, Json>) {
    for (key, value) in over {
        if value.get(RESET).is_some() {
            base.remove(key);
            continue;
        }
        let value = match value.get(OVERRIDE) {
            Some(replacement) => {
                base.remove(key);
                replacement
            }
            None => value,
        };
        let old = base.entry(key).or_insert(Json::Null);
        match value {
            Json::Object(members) => {
                let mut merged = into_map(old.take());
                merge(&mut merged, members);
                if key == "environment" {
                    // A name without a value replaces the value, and asks for the host's variable.
                    merged.extend(members.clone().into_iter().filter(|(_, it)| it.is_null()));
                }
                *old = merged.into();
            }
            Json::Array(items) if !REPLACED_LISTS.contains(&key.as_str()) => {
                let mut merged = old.as_array().cloned().unwrap_or_default();
                for item in items.iter().filter(|item| item.get(RESET).is_none()) {
                    match merged
                        .iter_mut()
                        .find(|other| identity(key, other) == identity(key, item))
                    {
                        Some(same) => *same = item.clone(),
                        None => merged.push(item.clone()),
                    }
                }
                *old = merged.into();
            }
            Json::Null => {}
            _ => *old = value.clone(),
        }
    }
}

pub fn into_map(value: Json) -> Map<String, Json> {
    match value {
        Json::Object(members) => members,
        _ => Map::new(),
    }
}

/// What makes two items of the list `key` the same item.
fn identity<'a>(key: &str, item: &'a Json) -> &'a Json {
    if key == "env_file" { &item["path"] } else { item }
}
