//! Checks one value against the `type`, `min`, `max`, `enum` and `pattern` of its `[vars]` rule.

use crate::config::{Rule, ValueType};
use crate::display::comma_list;
use crate::error::Result;

const BOOLEAN_WORDS: [&str; 8] = ["true", "false", "1", "0", "yes", "no", "on", "off"];

/// One part of a rule that a value breaks.
pub struct Violation {
    /// The id for `Problem::rule`.
    pub rule_id: &'static str,
    /// The rest of the message after the variable's name, such as "must be a number".
    pub requirement: String,
}

/// The parts of `rule` that the non-empty value `text` breaks.
pub fn violations(rule: &Rule, text: &str) -> Result<Vec<Violation>> {
    let mut violations = Vec::new();
    let mut add = |rule_id, requirement| violations.push(Violation { rule_id, requirement });

    // A limit without a type implies a number.
    let value_type = match rule.kind {
        None if rule.min.is_some() || rule.max.is_some() => Some(ValueType::Number),
        declared => declared,
    };
    let expected_type = value_type.and_then(|value_type| type_mismatch(value_type, text));
    if let Some(expected) = expected_type {
        add("type", format!("must be {expected}"));
    }

    // For a string, `min` and `max` limit the length. Otherwise they limit the number.
    let (size, unit) = match value_type {
        Some(ValueType::String) => (Some(text.chars().count() as f64), " characters long"),
        _ if expected_type.is_some() => (None, ""),
        _ => (parse_number(text), ""),
    };
    if let (Some(size), Some(min)) = (size, rule.min)
        && size < min
    {
        add("min", format!("must be at least {min}{unit}"));
    }
    if let (Some(size), Some(max)) = (size, rule.max)
        && size > max
    {
        add("max", format!("must be at most {max}{unit}"));
    }

    if let Some(choices) = &rule.allowed_values
        && !choices.iter().any(|choice| choice == text)
    {
        add("enum", format!("must be one of {}", comma_list(choices)));
    }
    if let Some(pattern) = rule.pattern()?
        && !pattern.is_match(text.as_bytes())
    {
        add("pattern", format!("must match the pattern {pattern}"));
    }
    Ok(violations)
}

/// If `text` is not of the type `expected`, returns a description of that type.
fn type_mismatch(expected: ValueType, text: &str) -> Option<&'static str> {
    match expected {
        ValueType::Number if parse_number(text).is_none() => Some("a number"),
        ValueType::Port if !is_port(text) => Some("a port, from 1 to 65535"),
        ValueType::Bool if !is_boolean(text) => Some("true or false (or 1, 0, yes, no, on, off)"),
        ValueType::Url if !is_url(text) => Some("a URL, such as https://host/path"),
        _ => None,
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit()) && text.parse::<u16>().is_ok_and(|port| port > 0)
}

fn is_boolean(text: &str) -> bool {
    BOOLEAN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let is_valid_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c));
    // An HTTP URL must have a host. Other URLs need none, such as `sqlite:///file`.
    let lacks_host = scheme.starts_with("http") && rest.starts_with(['/', ':', '?', '#']);
    is_valid_scheme && !lacks_host && !rest.is_empty() && !text.contains(char::is_whitespace)
}
