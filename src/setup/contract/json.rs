//! Reads and builds JSON values. A value of the wrong type is treated as empty.

use serde_json::Value as Json;

/// The keys and values of an object. Any other value has none.
pub fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// The items of an array. Any other value has none.
pub fn items(array: &Json) -> &[Json] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// An object with the given fields, except for the fields that are null.
pub fn object<const N: usize>(fields: [(&str, Json); N]) -> Json {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// A port as a JSON number, or as a string if it is a reference such as `${PORT}`.
pub fn port_value(port: &str) -> Json {
    port.parse::<u16>().map_or_else(|_| port.into(), Json::from)
}
