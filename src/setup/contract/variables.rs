//! Builds the `env_vars` section of a contract.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::inputs::ContractInputs;
use super::json::{members, object};
use super::merge;
use crate::detect::Backend;
use crate::value::Value;

/// Lists each variable that was detected, has a rule, or is in the previous contract.
pub fn env_vars_section(inputs: &ContractInputs) -> Json {
    let config = &inputs.project.config;
    let previous = &inputs.previous["env_vars"];
    let mut names: BTreeSet<_> = config.rules.keys().collect();
    names.extend(inputs.detected.variables.iter().map(|variable| &variable.name));
    for group in ["required", "optional"] {
        names.extend(members(&previous[group]).map(|(name, _)| name));
    }

    let mut section = json!({ "required": {}, "optional": {} });
    for name in names {
        let rule = config.rules.get(name).cloned().unwrap_or_default();
        let group = if rule.required { "required" } else { "optional" };
        let mut entry = object([
            ("purpose", json!(rule.description)),
            ("sensitive", json!(config.secrets.get(name))),
            ("test_value", json!(rule.test_value)),
            ("test_value_ok", json!(rule.test_value.is_some().then_some(true))),
        ]);
        let detected = detected_entry(inputs, name, rule.required);
        let previous_entry = previous[group].get(name).filter(|entry| entry.is_object());
        merge::fill_missing(&mut entry, previous_entry.unwrap_or(&detected));
        section[group][name] = entry;
    }
    section
}

/// The entry for the variable `name`, based on detection.
fn detected_entry(inputs: &ContractInputs, name: &str, is_required: bool) -> Json {
    let has_secret_name = inputs.project.classifier.is_secret_name(name);
    let variable = inputs.detected.variables.iter().find(|variable| variable.name == name);
    let is_secret = variable.map_or(has_secret_name, |variable| variable.is_secret);
    let declared_secret = inputs.project.config.secrets.get(name).copied();
    let is_sensitive =
        declared_secret.unwrap_or(is_secret || Backend::from_variable(name).is_some());
    let purpose = variable.and_then(|variable| variable.description.as_ref());
    let purpose = purpose.map_or("", Value::expose);
    let example = variable.and_then(|variable| variable.example.as_ref());
    let default = variable.and_then(|variable| variable.default.as_ref());
    // The value of a secret is left out, even if it comes from a template. A URL in a variable
    // whose name does not look secret is kept, and `replace_secrets` removes its password later.
    let unless_secret = |value: Option<&Value>| match value {
        Some(value) if !has_secret_name || !inputs.redactor.is_secret(name, value) => {
            json!(value.expose())
        }
        _ => Json::Null,
    };
    if is_required {
        json!({
            "purpose": purpose,
            "sensitive": is_sensitive,
            "example": unless_secret(example),
            "test_value_ok": false,
            "test_value": null,
        })
    } else {
        let default = unless_secret(default.or(example));
        json!({ "purpose": purpose, "sensitive": is_sensitive, "default": default })
    }
}
