//! Combines JSON values: applies and computes merge patches (RFC 7386), and fills in defaults.

use serde_json::{Map, Value as Json};

use super::json::members;

/// Applies a merge patch. A null in `patch` removes the field from `target`.
pub fn apply(target: &mut Json, patch: &Json) {
    let Some(changes) = patch.as_object() else {
        target.clone_from(patch);
        return;
    };
    let mut fields = if let Json::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            apply(fields.entry(name).or_insert(Json::Null), change);
        }
    }
    *target = fields.into();
}

/// The merge patch that turns `from` into `to`, or `None` if they are equal.
pub fn diff(from: &Json, to: &Json) -> Option<Json> {
    if !from.is_object() || !to.is_object() {
        return (from != to).then(|| to.clone());
    }
    let removed = members(from)
        .filter(|(name, _)| to.get(name).is_none())
        .map(|(name, _)| (name.clone(), Json::Null));
    let changed =
        members(to).filter_map(|(name, value)| Some((name.clone(), diff(&from[name], value)?)));
    let patch: Map<_, _> = removed.chain(changed).collect();
    if patch.is_empty() { None } else { Some(patch.into()) }
}

/// Copies each field of `defaults` that is missing or null in `target`, also in nested objects.
pub fn fill_missing(target: &mut Json, defaults: &Json) {
    match target {
        Json::Null => target.clone_from(defaults),
        Json::Object(fields) => {
            for (name, default) in members(defaults) {
                fill_missing(fields.entry(name).or_insert(Json::Null), default);
            }
        }
        _ => {}
    }
}
