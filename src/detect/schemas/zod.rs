//! Reads zod's object schemas, and the schema of one variable.

use super::javascript_syntax::{Link, MAX_NESTING, Member, Module, Tokens};
use super::schema::{Field, Presence, ValueRule, integer_literal, literal_value, string_literal};
use crate::value::Value;

/// Types and checks that no empty string passes.
const FORMATS: [&str; 8] = ["cuid", "email", "httpUrl", "ipv4", "jwt", "stringbool", "url", "uuid"];
/// Methods that let no value pass that would fail without them.
#[rustfmt::skip]
const NARROWING: [&str; 20] = [
    "brand", "check", "describe", "endsWith", "finite", "gt", "gte", "includes", "int", "lt", "lte",
    "max", "meta", "min", "nonnegative", "readonly", "refine", "regex", "startsWith", "superRefine",
];

/// The members of the object schema `tokens`, such as `z.object({ ... }).extend({ ... })`.
pub fn object_members<'a>(
    module: &Module<'a>,
    tokens: Tokens<'a>,
    depth: usize,
) -> Option<Vec<Member<'a>>> {
    let chain = module.chain(tokens).filter(|_| depth < MAX_NESTING)?;
    let [Link { name: "z" | "zod", .. }, object, methods @ ..] = &chain[..] else { return None };
    if !["object", "looseObject"].contains(&object.name) {
        return None;
    }
    let mut members = module.members(object.arguments.first()?)?;
    for Link { name, arguments } in methods {
        match (*name, &arguments[..]) {
            ("extend", [shape]) => members.extend(module.members(shape)?),
            ("merge", [other]) => members.extend(object_members(module, other, depth + 1)?),
            ("loose" | "passthrough" | "strip" | "transform", _) => {}
            _ if NARROWING.contains(name) => {}
            _ => return None,
        }
    }
    Some(members)
}

/// Reads a schema such as `z.string().min(1)`. Returns `None` if any part of it is not understood.
pub fn field<'a>(module: &Module<'a>, tokens: Tokens<'a>) -> Option<Field> {
    let chain = module.chain(tokens)?;
    let [Link { name: "z" | "zod", .. }, rest @ ..] = &chain[..] else { return None };
    let mut field = Field::default();
    let (mut rejects_empty, methods) = match rest {
        [Link { name: "string", .. }, methods @ ..] => (false, methods),
        // An empty string becomes 0.
        [Link { name: "coerce", .. }, Link { name: "number", .. }, methods @ ..] => {
            (false, methods)
        }
        [Link { name: "enum", arguments }, methods @ ..] => {
            let choices = module.strings(arguments.first()?)?;
            let rejects_empty = !choices.contains(&String::new());
            field.values = Some(ValueRule::OneOf(choices));
            (rejects_empty, methods)
        }
        [Link { name, .. }, methods @ ..] if FORMATS.contains(name) => (true, methods),
        _ => return None,
    };

    let (mut min, mut max) = (None, None);
    let (mut is_optional, mut is_trimmed, mut is_transformed) = (false, false, false);
    for Link { name, arguments } in methods {
        let argument = arguments.first().copied().unwrap_or_default();
        match *name {
            "optional" | "nullish" => is_optional = true,
            "default" | "prefault" => {
                is_optional = true;
                field.default = literal_value(argument);
            }
            "describe" => field.description = string_literal(argument).map(Value::new),
            "trim" => is_trimmed = true,
            "transform" | "pipe" => is_transformed = true,
            "nullable" | "toLowerCase" | "toUpperCase" => {}
            "min" if !is_transformed => min = integer_literal(argument),
            "max" if !is_transformed => max = integer_literal(argument),
            "length" => (min, max) = (integer_literal(argument), integer_literal(argument)),
            "nonempty" | "positive" => rejects_empty = true,
            _ if FORMATS.contains(name) => rejects_empty = true,
            _ if NARROWING.contains(name) => {}
            _ => return None,
        }
    }
    if rest[0].name == "string" {
        field.values = ValueRule::length(min, max.filter(|_| !is_trimmed));
    }
    if !is_optional {
        rejects_empty |= min.is_some_and(|min| min > 0);
        field.presence = if rejects_empty { Presence::NotEmpty } else { Presence::Set };
    }
    Some(field)
}
