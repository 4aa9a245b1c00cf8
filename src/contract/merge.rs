//! JSON merge patches (RFC 7386): applying one, and finding the one between two values.

use serde_json::{Map, Value as Json};

use super::members;

pub fn apply(target: &mut Json, patch: &Json) {
    let Some(changes) = patch.as_object() else { return target.clone_from(patch) };
    let mut fields = if let Json::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, change) in changes {
        match change {
            Json::Null => _ = fields.remove(name),
            change => apply(fields.entry(name).or_insert(Json::Null), change),
        }
    }
    *target = fields.into();
}

/// `None` if they are the same.
pub fn between(from: &Json, to: &Json) -> Option<Json> {
    if !from.is_object() || !to.is_object() {
        return (from != to).then(|| to.clone());
    }
    let removed = members(from)
        .filter(|(name, _)| to.get(name).is_none())
        .map(|(name, _)| (name.clone(), Json::Null));
    let changed =
        members(to).filter_map(|(name, value)| Some((name.clone(), between(&from[name], value)?)));
    Some(removed.chain(changed).collect::<Map<_, _>>())
        .filter(|patch| !patch.is_empty())
        .map(Json::from)
}

/// Gives `target` each field of `other` that it lacks, at every depth.
pub fn fill(target: &mut Json, other: &Json) {
    match target {
        Json::Null => target.clone_from(other),
        Json::Object(fields) => members(other)
            .for_each(|(name, value)| fill(fields.entry(name).or_insert(Json::Null), value)),
        _ => {}
    }
}
