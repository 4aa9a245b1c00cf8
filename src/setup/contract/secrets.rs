//! Replaces the secrets in a contract with references such as `${NAME}`, because the contract is
//! committed.

use serde_json::{Map, Value as Json, json};

use crate::secret::{Redactor, find_tokens};
use crate::value::Value;

/// Replaces each value in `startup.env` that contains a secret with a reference to its own
/// variable, so that the start command can be copied to the settings. Returns the names of those
/// variables.
pub fn replace_startup_secrets(contract: &mut Json, redactor: &Redactor) -> Vec<String> {
    let variables = contract.pointer_mut("/startup/env").and_then(Json::as_object_mut);
    let mut replaced = Vec::new();
    for (name, value) in variables.into_iter().flatten() {
        let Some(text) = value.as_str() else { continue };
        if redactor.with_references(Some(name), &Value::new(text), name).as_str() != text {
            *value = json!(format!("${{{name}}}"));
            replaced.push(name.clone());
        }
    }
    replaced
}

/// Replaces every secret in `value`, at any depth.
pub fn replace_secrets(redactor: &Redactor, value: &mut Json) {
    replace_in_value(redactor, "", value);
}

/// `variable` is the name of the variable whose entry in the contract contains `value`. It is empty
/// if `value` belongs to no variable.
fn replace_in_value(redactor: &Redactor, variable: &str, value: &mut Json) {
    match value {
        Json::String(text) => {
            let reference = if variable.is_empty() { "PASSWORD" } else { variable };
            *text = redactor.with_references(None, &Value::new(&text), reference).to_string();
        }
        Json::Array(items) => {
            for item in items {
                replace_in_value(redactor, variable, item);
            }
        }
        Json::Object(fields) => replace_in_object(redactor, variable, fields, false),
        _ => {}
    }
}

/// Replaces the secrets in `fields`. In an `env` object, every key is the name of a variable. In
/// other objects, a key is the name of a variable only if it has no lowercase letters.
fn replace_in_object(
    redactor: &Redactor,
    parent_variable: &str,
    fields: &mut Map<String, Json>,
    is_env_object: bool,
) {
    for (field, value) in fields {
        let is_variable = is_env_object || !field.contains(char::is_lowercase);
        let variable = if is_variable { field.as_str() } else { parent_variable };
        match value {
            Json::String(text) if !is_env_object && is_public(field, text) => {}
            Json::String(text) if is_variable || field == "default" || field == "example" => {
                let reference = reference_name(variable, text);
                let text = Value::new(&text);
                *value = json!(redactor.with_references(Some(variable), &text, &reference));
            }
            Json::Object(env) if field == "env" => replace_in_object(redactor, variable, env, true),
            _ => replace_in_value(redactor, variable, value),
        }
    }
}

/// The digest of an image is not a secret, and a test value is public on purpose. A token in a
/// known format is still replaced.
fn is_public(field: &str, text: &str) -> bool {
    ["image", "test_value"].contains(&field) && find_tokens(text.as_bytes()).is_empty()
}

/// The name to refer to instead of the secret in `value`. In a URL, only the password is replaced.
fn reference_name(variable: &str, value: &str) -> String {
    let name = if value.contains("://") {
        format!("{}_PASSWORD", variable.trim_end_matches("_URL"))
    } else {
        variable.to_owned()
    };
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
