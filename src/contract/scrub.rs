//! A contract is committed, so each secret in it gives way to a reference.

use serde_json::{Map, Value as Json, json};

use super::PATH;
use crate::secret::Redactor;
use crate::value::Value;

/// Has a hand-written contract pass its server's secrets on, so that the rest of its start command can
/// go into the settings. Returns a to-do for each.
pub fn pass_secrets_on(contract: &mut Json, redactor: &Redactor) -> Vec<String> {
    let given = contract.pointer_mut("/startup/env").and_then(Json::as_object_mut);
    let pass_on = |(name, value): (&String, &mut Json)| {
        let text = value.as_str()?;
        (redactor.with_references(Some(name), &Value::new(text), name).as_str() != text).then(|| {
            *value = json!(format!("${{{name}}}"));
            format!("{PATH} gives {name} a secret, which is not carried over; `git env set {name}` sets it")
        })
    };
    given.into_iter().flatten().filter_map(pass_on).collect()
}

/// Leaves a reference wherever a secret stood. `owner` is the nearest variable's name.
pub(super) fn scrub(redactor: &Redactor, owner: &str, value: &mut Json) {
    match value {
        Json::String(text) => {
            *text = redactor
                .with_references(
                    None,
                    &Value::new(&text),
                    if owner.is_empty() { "PASSWORD" } else { owner },
                )
                .to_string()
        }
        Json::Array(list) => list.iter_mut().for_each(|item| scrub(redactor, owner, item)),
        Json::Object(fields) => scrub_fields(redactor, owner, fields, false),
        _ => {}
    }
}

fn scrub_fields(
    redactor: &Redactor,
    owner: &str,
    fields: &mut Map<String, Json>,
    are_variables: bool,
) {
    for (field, value) in fields {
        let is_variable = are_variables || !field.contains(char::is_lowercase);
        let name = if is_variable { field.as_str() } else { owner };
        match value.as_str().map(Value::new) {
            // A digest is no secret, and a test value is declared for all to see.
            Some(text)
                if !are_variables
                    && ["image", "test_value"].contains(&field.as_str())
                    && crate::secret::find_tokens(text.expose().as_bytes()).is_empty() => {}
            Some(text) if is_variable || ["default", "example"].contains(&field.as_str()) => {
                let stand_in = if text.expose().contains("://") {
                    format!("{}_PASSWORD", name.trim_end_matches("_URL"))
                } else {
                    name.to_owned()
                };
                let stand_in = stand_in.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                *value = json!(redactor.with_references(Some(name), &text, &stand_in));
            }
            _ => match value.as_object_mut().filter(|_| field == "env") {
                Some(variables) => scrub_fields(redactor, name, variables, true),
                None => scrub(redactor, name, value),
            },
        }
    }
}
