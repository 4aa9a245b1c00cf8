//! Keys of nested files: `a.b`, `servers[0].host`, `"key.with.dots"`.

use std::fmt::{self, Write};

/// One component of a path: a key of a map, or an index into a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Name(String),
    Index(usize),
}

/// A parsed key of a nested file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// Parses a key. Also accepts `a["b.c"]`, and both single and double quotes.
    pub fn parse(text: &str) -> Option<Self> {
        parse_prefix(text).filter(|(_, rest)| rest.is_empty()).map(|(path, _)| path)
    }

    /// Each prefix of `key` for which `is_within` is true, shortest first, except `key` itself.
    pub fn prefixes(key: &str) -> impl Iterator<Item = &str> {
        key.match_indices(['.', '[']).map(|(at, _)| &key[..at])
    }
}

/// The key and the value of `KEY=VALUE`, where a quoted name can hold `=`.
pub fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = parse_prefix(text)?;
    Some((&text[..text.len() - rest.len()], rest.strip_prefix('=')?))
}

/// Whether `key` is `parent`, or lies below it.
pub fn is_within(key: &str, parent: &str) -> bool {
    key.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The first step of `key`.
pub fn first_step(key: &str) -> &str {
    let end = || key.match_indices(['.', '[']).map(|(at, _)| at).find(|at| *at > 0);
    &key[..parse_quoted_name(key)
        .map(|(_, rest)| key.len() - rest.len())
        .or_else(end)
        .unwrap_or(key.len())]
}

/// Parses the path at the start of `rest`, and returns it with the remaining text.
fn parse_prefix(mut rest: &str) -> Option<(Path, &str)> {
    let mut steps = Vec::new();
    loop {
        let (step, after) = if let Some(inside) = rest.strip_prefix('[') {
            let index = || {
                let (digits, after) = inside.split_at(inside.find(']')?);
                Some((Step::Index(digits.parse().ok()?), after))
            };
            let (step, after) = parse_quoted_name(inside).or_else(index)?;
            (step, after.strip_prefix(']')?)
        } else if !steps.is_empty()
            && let Some(name) = rest.strip_prefix('.')
        {
            parse_quoted_name(name).or_else(|| parse_bare_name(name))?
        } else if steps.is_empty() {
            parse_quoted_name(rest).or_else(|| parse_bare_name(rest))?
        } else {
            return Some((Path(steps), rest));
        };
        steps.push(step);
        rest = after;
    }
}

fn parse_quoted_name(text: &str) -> Option<(Step, &str)> {
    if let Some(inside) = text.strip_prefix('\'') {
        return inside.split_once('\'').map(|(name, rest)| (Step::Name(name.into()), rest));
    }
    text.strip_prefix('"')?;
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let name = strings.next()?.ok()?;
    Some((Step::Name(name), &text[strings.byte_offset()..]))
}

fn parse_bare_name(text: &str) -> Option<(Step, &str)> {
    let (name, rest) = text.split_at(text.find(['.', '[', ']', '"', '=']).unwrap_or(text.len()));
    let is_name = !name.is_empty() && name.trim() == name && !name.contains(char::is_control);
    is_name.then(|| (Step::Name(name.into()), rest))
}

/// Appends a map key to the path `key`, in quotes if it has special characters.
pub fn push_name(key: &mut String, name: &str) {
    if !key.is_empty() {
        key.push('.');
    }
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '$' | '@' | '/' | ':');
    if !name.is_empty() && !name.starts_with('-') && name.chars().all(is_plain) {
        key.push_str(name);
    } else {
        key.push_str(&serde_json::Value::from(name).to_string());
    }
}

pub fn push_index(key: &mut String, index: usize) {
    _ = write!(key, "[{index}]");
}

/// The canonical text of the path `steps`. Listings, the stage and the log use this form.
pub fn key_of(steps: &[Step]) -> String {
    let mut key = String::new();
    for step in steps {
        match step {
            Step::Name(name) => push_name(&mut key, name),
            Step::Index(index) => push_index(&mut key, *index),
        }
    }
    key
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&key_of(&self.0))
    }
}
