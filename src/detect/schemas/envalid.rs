//! Reads envalid's validator for one variable.

use std::collections::BTreeMap;

use super::javascript_syntax::{Module, Tokens};
use super::schema::{Field, Presence, ValueRule, literal_value, string_literal};
use crate::value::Value;

/// Reads a validator such as `port({ default: 80 })`. Returns `None` if it is not understood.
pub fn field<'a>(module: &Module<'a>, tokens: Tokens<'a>) -> Option<Field> {
    let chain = module.chain(tokens)?;
    let validator = match &chain[..] {
        [validator] => validator,
        [library, validator] if library.name == "envalid" => validator,
        _ => return None,
    };
    let options = match validator.arguments.first() {
        Some(options) => module.options(options)?,
        None => BTreeMap::new(),
    };
    let choices = options.get("choices").and_then(|choices| module.strings(choices));
    let (presence, values) = match (validator.name, choices) {
        ("str", Some(choices)) => {
            let accepts_empty = choices.contains(&String::new());
            let presence = if accepts_empty { Presence::Set } else { Presence::NotEmpty };
            (presence, Some(ValueRule::OneOf(choices)))
        }
        ("str", None) => (Presence::Set, None),
        ("port", _) => (Presence::NotEmpty, Some(ValueRule::Port)),
        ("bool" | "email" | "host" | "json" | "num" | "url", _) => (Presence::NotEmpty, None),
        _ => return None,
    };
    let default = options.get("devDefault").or(options.get("default"));
    let may_be_missing = default.is_some()
        || ["requiredWhen", "testDefault"].iter().any(|option| options.contains_key(option));
    Some(Field {
        presence: if may_be_missing { Presence::Optional } else { presence },
        values,
        default: default.and_then(|default| literal_value(default)),
        description: options.get("desc").and_then(|text| string_literal(text)).map(Value::new),
        ..Field::default()
    })
}
