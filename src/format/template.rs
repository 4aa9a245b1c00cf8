//! A value as it is written: text with `$NAME`, `${NAME}` and `${NAME:-default}` in it, and the
//! forms that only git env knows: `${timestamp}`, `${git:branch}` and `$file:PATH:KEY`.
//!
//! Anything else after a `$`, `$(command)` included, is text.

use crate::error::Result;
use crate::value::{SIZE_LIMIT, Value, too_large};

/// How deep defaults may nest before `${` counts as text.
const NESTING_LIMIT: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Parts);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Parts {
    /// Nearly every value is, and needs no list.
    Literal(Value),
    Several(Box<[Part]>),
}

impl Default for Template {
    fn default() -> Self {
        Self::of(Value::default())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Text(Value),
    /// `$NAME`. With no such variable it stays as written: it is most likely part of a password.
    Plain(Value),
    Braced {
        name: String,
        operator: Operator,
        operand: Template,
    },
    Dynamic(Dynamic),
    /// Always the whole value.
    File(Value),
}

/// A value that comes from the moment, and not from a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    Timestamp,
    Commit,
    ShortCommit,
    Branch,
}

impl Dynamic {
    pub const ALL: [Self; 4] = [Self::Timestamp, Self::Commit, Self::ShortCommit, Self::Branch];

    pub fn spelling(self) -> &'static str {
        ["${timestamp}", "${git:commit}", "${git:commit:short}", "${git:branch}"][self as usize]
    }
}

/// What a template asks for as it is expanded.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// It `is_expected` if it is in braces, with nothing to fall back on.
    Variable {
        name: &'a str,
        is_expected: bool,
    },
    Dynamic(Dynamic),
    /// What follows `$file:`.
    File(&'a Value),
    /// `${NAME:?message}` found nothing. No answer is expected.
    Missing {
        name: &'a str,
        message: &'a Value,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    None,
    Default { also_if_empty: bool },
    Alternate { unless_empty: bool },
    Required { also_if_empty: bool },
}

impl Template {
    pub fn literal(text: &str) -> Self {
        Self::of(Value::new(text))
    }

    pub fn of(text: Value) -> Self {
        Self(Parts::Literal(text))
    }

    pub(super) fn from_parts(mut parts: Vec<Part>, last: String) -> Self {
        if parts.is_empty() {
            return Self::literal(&last);
        }
        parts.extend((!last.is_empty()).then(|| Part::Text(Value::new(last))));
        Self(Parts::Several(parts.into()))
    }

    /// None for a literal.
    fn parts(&self) -> &[Part] {
        if let Parts::Several(parts) = &self.0 { parts } else { &[] }
    }

    /// Reads unquoted text, where `\$` is the only escape.
    pub fn parse(text: &str) -> Self {
        Self::read(text, false, 0)
    }

    /// Reads the inside of double quotes, which adds `\n`, `\r` and `\"`.
    pub fn parse_double_quoted(text: &str) -> Self {
        Self::read(text, true, 0)
    }

    fn read(mut rest: &str, quoted: bool, depth: usize) -> Self {
        if memchr::memchr2(b'$', b'\\', rest.as_bytes()).is_none() {
            return Self::literal(rest);
        }
        if let Some(place) =
            rest.strip_prefix("$file:").filter(|place| depth == 0 && !place.is_empty())
        {
            let place = if quoted { place.replace("\\\"", "\"") } else { place.to_owned() };
            return Self::from_parts(vec![Part::File(Value::new(place))], String::new());
        }
        let (mut parts, mut text) = (Vec::new(), String::new());
        // Once one `${` has no end, no later one is sought: that would take quadratic time.
        let mut braces = depth < NESTING_LIMIT;
        while let Some(at) = rest.find(['$', '\\']) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with('\\') {
                rest = unescape(rest, quoted, &mut text);
            } else if let Some((part, after)) = reference(&rest[1..], quoted, depth, &mut braces) {
                if !text.is_empty() {
                    parts.push(Part::Text(Value::new(std::mem::take(&mut text))));
                }
                parts.push(part);
                rest = after;
            } else {
                text.push('$');
                rest = &rest[1..];
            }
        }
        Self::from_parts(parts, text + rest)
    }

    /// The value, if it refers to nothing.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Parts::Literal(text) = &self.0 { Some(text) } else { None }
    }

    /// Whether this is one reference and nothing else, so that its spelling gives nothing away.
    pub fn is_only_reference(&self) -> bool {
        matches!(
            self.parts(),
            [Part::Braced { operator: Operator::None | Operator::Required { .. }, .. }
                | Part::Dynamic(_)
                | Part::File(_)]
        )
    }

    /// Whether it has a form that no loader knows.
    pub fn needs_git_env(&self) -> bool {
        self.parts().iter().any(|part| match part {
            Part::Braced { operand, .. } => operand.needs_git_env(),
            other => matches!(other, Part::Dynamic(_) | Part::File(_)),
        })
    }

    /// What follows `$file:`, if that is what this is.
    pub fn as_file(&self) -> Option<&Value> {
        if let [Part::File(place)] = self.parts() { Some(place) } else { None }
    }

    pub fn is_only_dynamic(&self) -> bool {
        matches!(self.parts(), [Part::Dynamic(_)])
    }

    /// Whether no variable could change what it comes to.
    pub fn is_constant(&self) -> bool {
        self.parts().iter().all(|part| match part {
            Part::Braced { name, .. } => name.is_empty(),
            other => matches!(other, Part::Text(_)),
        })
    }

    /// Each `${NAME:-default}`, as its name and its default.
    pub fn defaults(&self) -> Vec<(&str, Value)> {
        let mut defaults = Vec::new();
        for part in self.parts() {
            if let Part::Braced { name, operator: Operator::Default { .. }, operand } = part {
                defaults.push((name.as_str(), operand.alone()));
                defaults.extend(operand.defaults());
            }
        }
        defaults
    }

    /// The value when no variable is defined: the text and defaults that are written in it.
    pub fn alone(&self) -> Value {
        self.expand(&mut |_| Ok(None)).unwrap_or_default()
    }

    /// With variables alone. Git env's own forms come to nothing.
    pub fn expand(&self, lookup: &mut dyn FnMut(&str) -> Result<Option<Value>>) -> Result<Value> {
        self.expand_with(&mut |need| match need {
            Need::Variable { name, .. } => lookup(name),
            _ => Ok(None),
        })
    }

    pub fn expand_with(
        &self,
        supply: &mut dyn FnMut(Need) -> Result<Option<Value>>,
    ) -> Result<Value> {
        if let Some(text) = self.as_literal() {
            return Ok(text.clone());
        }
        let mut text = String::new();
        for part in self.parts() {
            let piece = match part {
                Part::Text(piece) => piece.clone(),
                Part::Plain(name) => {
                    supply(Need::Variable { name: name.expose(), is_expected: false })?
                        .unwrap_or_else(|| Value::new(format!("${}", name.expose())))
                }
                Part::Dynamic(dynamic) => supply(Need::Dynamic(*dynamic))?.unwrap_or_default(),
                Part::File(place) => supply(Need::File(place))?.unwrap_or_default(),
                Part::Braced { name, operator, operand } => {
                    let is_expected =
                        matches!(operator, Operator::None | Operator::Required { .. });
                    let found = supply(Need::Variable { name, is_expected })?;
                    let counts = |strict: bool| {
                        found.as_ref().is_some_and(|value| !strict || !value.expose().is_empty())
                    };
                    match *operator {
                        Operator::Default { also_if_empty } if !counts(also_if_empty) => {
                            operand.expand_with(supply)?
                        }
                        Operator::Alternate { unless_empty } if counts(unless_empty) => {
                            operand.expand_with(supply)?
                        }
                        Operator::Required { also_if_empty } if !counts(also_if_empty) => {
                            supply(Need::Missing { name, message: &operand.alone() })?
                                .unwrap_or_default()
                        }
                        _ => found.unwrap_or_default(),
                    }
                }
            };
            text.push_str(piece.expose());
            if text.len() > SIZE_LIMIT {
                return Err(too_large("references expand"));
            }
        }
        Ok(Value::new(text))
    }
}

/// Consumes a run of backslashes and what it escapes.
///
/// Most loaders keep `\\` as two characters, and so does this, except in double quotes right
/// before something that can be escaped. There a pair is one backslash, so any text has a spelling.
fn unescape<'a>(rest: &'a str, quoted: bool, text: &mut String) -> &'a str {
    let after = rest.trim_start_matches('\\');
    let run = rest.len() - after.len();
    let escaped = match after.chars().next() {
        Some('$') => Some('$'),
        Some('n') if quoted => Some('\n'),
        Some('r') if quoted => Some('\r'),
        Some('"') | None if quoted => Some('"'),
        _ => None,
    };
    let (kept, escapes) = match escaped {
        Some(_) if quoted => (run / 2, run % 2 == 1),
        Some(_) => (run - 1, true),
        None => (run, false),
    };
    text.push_str(&rest[..kept]);
    match escaped {
        Some(c) if escapes && !after.is_empty() => {
            text.push(c);
            &after[1..]
        }
        _ => after,
    }
}

/// Reads what follows a `$`.
pub(super) fn reference<'a>(
    rest: &'a str,
    quoted: bool,
    depth: usize,
    braces: &mut bool,
) -> Option<(Part, &'a str)> {
    let Some(inside) = rest.strip_prefix('{') else {
        let (name, after) = split_name(rest)?;
        return Some((Part::Plain(Value::new(name)), after));
    };
    let dynamic = |dynamic: Dynamic| {
        Some((Part::Dynamic(dynamic), rest.strip_prefix(&dynamic.spelling()[1..])?))
    };
    if let Some(found) = Dynamic::ALL.into_iter().find_map(dynamic) {
        return Some(found);
    }
    let (name, after) = split_name(inside).filter(|_| *braces)?;
    let unmarked = after.strip_prefix(':').unwrap_or(after);
    let strict = unmarked.len() < after.len();
    let (operator, operand) = match unmarked.split_at_checked(1)? {
        ("}", _) if !strict => (Operator::None, unmarked),
        ("-", operand) => (Operator::Default { also_if_empty: strict }, operand),
        ("+", operand) => (Operator::Alternate { unless_empty: strict }, operand),
        ("?", complaint) => (Operator::Required { also_if_empty: strict }, complaint),
        _ => return None,
    };
    let mut open = 1;
    let end = operand.find(|c| {
        open += i64::from(c == '{') - i64::from(c == '}');
        open == 0
    });
    *braces = end.is_some();
    let (operand, after) = operand.split_at(end?);
    let operand = Template::read(operand, quoted, depth + 1);
    Some((Part::Braced { name: name.to_owned(), operator, operand }, &after[1..]))
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (end > 0 && !text.starts_with(|c: char| c.is_ascii_digit())).then(|| text.split_at(end))
}
