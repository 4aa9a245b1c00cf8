//! Parses and expands the references in a value: `$NAME`, `${NAME}` and `${NAME:-default}`, and the
//! forms that only git env knows: `${timestamp}`, `${git:branch}` and `$file:PATH:KEY`.
//!
//! Anything else after a `$`, including `$(command)`, is plain text.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::value::{SIZE_LIMIT, Value, too_large};

/// The deepest nesting of defaults, as in `${A:-${B:-x}}`. Below this depth, `${` is plain text.
const NESTING_LIMIT: usize = 16;

/// A value as a sequence of text and references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Parts);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Parts {
    /// Text without references. Nearly every value has this form, which avoids allocating a list.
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
    /// `$NAME`. If the variable is not defined, the text stays as written, because it is most
    /// likely part of a password.
    Plain(Value),
    /// `${NAME}`, or a form with an operator such as `${NAME:-operand}`.
    Braced {
        name: String,
        operator: Operator,
        operand: Template,
    },
    Dynamic(Dynamic),
    /// The text after `$file:`. This part is always the whole value.
    File(Value),
}

/// A value that comes from the clock or from git, and not from a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Dynamic {
    Timestamp,
    Commit,
    ShortCommit,
    Branch,
    Worktree,
}

impl Dynamic {
    pub const ALL: [Self; 5] =
        [Self::Timestamp, Self::Commit, Self::ShortCommit, Self::Branch, Self::Worktree];

    /// The reference as it is written in a file.
    pub fn reference_text(self) -> &'static str {
        match self {
            Self::Timestamp => "${timestamp}",
            Self::Commit => "${git:commit}",
            Self::ShortCommit => "${git:commit:short}",
            Self::Branch => "${git:branch}",
            Self::Worktree => "${git:worktree}",
        }
    }
}

/// A request that a template makes while it is expanded.
#[derive(Clone, Copy)]
pub enum ExpansionRequest<'a> {
    /// The value of a variable. `is_expected` is true for a reference in braces that has no
    /// fallback.
    Variable {
        name: &'a str,
        is_expected: bool,
    },
    Dynamic(Dynamic),
    /// The value that the text after `$file:` points to.
    File(&'a Value),
    /// Reports that the variable of `${NAME:?message}` has no value. No answer is expected.
    Missing {
        name: &'a str,
        message: &'a Value,
    },
}

/// The operator in a braced reference: `-` (default), `+` (alternate) or `?` (required).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    /// A template that is exactly `text`, without references.
    pub fn of(text: Value) -> Self {
        Self(Parts::Literal(text))
    }

    /// A template that consists of `parts`, followed by the text `last`.
    pub(super) fn from_parts(mut parts: Vec<Part>, last: String) -> Self {
        if parts.is_empty() {
            return Self::literal(&last);
        }
        if !last.is_empty() {
            parts.push(Part::Text(Value::new(last)));
        }
        Self(Parts::Several(parts.into()))
    }

    /// The parts of the template. A literal has no parts.
    pub(super) fn parts(&self) -> &[Part] {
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
        if depth == 0
            && let Some(target) = rest.strip_prefix("$file:")
            && !target.is_empty()
        {
            let target = if quoted { target.replace("\\\"", "\"") } else { target.to_owned() };
            return Self::from_parts(vec![Part::File(Value::new(target))], String::new());
        }
        let mut parts = Vec::new();
        let mut text = String::new();
        // After an unclosed `${`, stop searching for closing braces, to avoid quadratic time.
        let mut allow_braces = depth < NESTING_LIMIT;
        while let Some(at) = rest.find(['$', '\\']) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with('\\') {
                rest = unescape(rest, quoted, &mut text);
            } else if let Some((part, after)) =
                parse_reference(&rest[1..], quoted, depth, &mut allow_braces)
            {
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

    /// The text of the template, if it has no references.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Parts::Literal(text) = &self.0 { Some(text) } else { None }
    }

    /// The text that `parse` reads as this template, or `None` if there is no such text.
    pub fn to_text(&self) -> Option<Value> {
        let text = self.escaped_text();
        (Self::parse(&text) == *self).then(|| Value::new(text))
    }

    fn escaped_text(&self) -> String {
        let escape = |text: &Value| text.expose().replace('$', r"\$");
        let text_of = |part: &Part| match part {
            Part::Text(text) => escape(text),
            Part::Plain(name) => format!("${}", name.expose()),
            Part::Dynamic(dynamic) => dynamic.reference_text().to_owned(),
            Part::File(target) => format!("$file:{}", target.expose()),
            Part::Braced { name, operator, operand } => {
                let (has_colon, sign) = match *operator {
                    Operator::None => (false, ""),
                    Operator::Default { also_if_empty } => (also_if_empty, "-"),
                    Operator::Alternate { unless_empty } => (unless_empty, "+"),
                    Operator::Required { also_if_empty } => (also_if_empty, "?"),
                };
                let colon = if has_colon { ":" } else { "" };
                format!("${{{name}{colon}{sign}{}}}", operand.escaped_text())
            }
        };
        self.as_literal().map_or_else(|| self.parts().iter().map(text_of).collect(), escape)
    }

    /// Whether the template is a single reference, so that showing it reveals no secret.
    pub fn is_only_reference(&self) -> bool {
        matches!(
            self.parts(),
            [Part::Braced { operator: Operator::None | Operator::Required { .. }, .. }
                | Part::Dynamic(_)
                | Part::File(_)]
        )
    }

    /// Whether the template has a reference that only git env can expand.
    pub fn needs_git_env(&self) -> bool {
        self.parts().iter().any(|part| match part {
            Part::Braced { operand, .. } => operand.needs_git_env(),
            other => matches!(other, Part::Dynamic(_) | Part::File(_)),
        })
    }

    /// The text after `$file:`, if the template is a file reference.
    pub fn as_file(&self) -> Option<&Value> {
        if let [Part::File(target)] = self.parts() { Some(target) } else { None }
    }

    /// The dynamic value, if the template consists of exactly one.
    pub fn as_dynamic(&self) -> Option<Dynamic> {
        if let [Part::Dynamic(dynamic)] = self.parts() { Some(*dynamic) } else { None }
    }

    /// Every dynamic value in the template, including those inside defaults.
    pub fn dynamics(&self) -> Vec<Dynamic> {
        let mut found = Vec::new();
        for part in self.parts() {
            match part {
                Part::Dynamic(dynamic) => found.push(*dynamic),
                Part::Braced { operand, .. } => found.extend(operand.dynamics()),
                _ => {}
            }
        }
        found
    }

    /// The name in each reference, including those inside defaults.
    pub(super) fn referenced_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in self.parts() {
            match part {
                Part::Plain(name) => names.push(name.expose()),
                Part::Braced { name, operand, .. } => {
                    names.push(name);
                    names.extend(operand.referenced_names());
                }
                _ => {}
            }
        }
        names
    }

    /// Whether the template expands to the same text whatever variables are defined.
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
                defaults.push((name.as_str(), operand.expand_without_variables()));
                defaults.extend(operand.defaults());
            }
        }
        defaults
    }

    /// The value when no variable is defined: only the literal text and the defaults.
    pub fn expand_without_variables(&self) -> Value {
        self.expand(&mut |_| Ok(None)).unwrap_or_default()
    }

    /// Expands variables with `lookup`. Dynamic values and file references become empty.
    pub fn expand(&self, lookup: &mut dyn FnMut(&str) -> Result<Option<Value>>) -> Result<Value> {
        self.expand_with(&mut |request| match request {
            ExpansionRequest::Variable { name, .. } => lookup(name),
            _ => Ok(None),
        })
    }

    /// Expands all references. `supply` answers each request, with `None` if there is no value.
    pub fn expand_with(
        &self,
        supply: &mut dyn FnMut(ExpansionRequest) -> Result<Option<Value>>,
    ) -> Result<Value> {
        if let Some(text) = self.as_literal() {
            return Ok(text.clone());
        }
        let mut text = String::new();
        for part in self.parts() {
            let piece = match part {
                Part::Text(piece) => piece.clone(),
                Part::Plain(name) => {
                    supply(ExpansionRequest::Variable { name: name.expose(), is_expected: false })?
                        .unwrap_or_else(|| Value::new(format!("${}", name.expose())))
                }
                Part::Dynamic(dynamic) => {
                    supply(ExpansionRequest::Dynamic(*dynamic))?.unwrap_or_default()
                }
                Part::File(target) => supply(ExpansionRequest::File(target))?.unwrap_or_default(),
                Part::Braced { name, operator, operand } => {
                    let is_expected =
                        matches!(operator, Operator::None | Operator::Required { .. });
                    let found = supply(ExpansionRequest::Variable { name, is_expected })?;
                    let is_set = |treat_empty_as_unset: bool| {
                        found.as_ref().is_some_and(|value| {
                            !treat_empty_as_unset || !value.expose().is_empty()
                        })
                    };
                    match *operator {
                        Operator::Default { also_if_empty } if !is_set(also_if_empty) => {
                            operand.expand_with(supply)?
                        }
                        Operator::Alternate { unless_empty } if is_set(unless_empty) => {
                            operand.expand_with(supply)?
                        }
                        Operator::Required { also_if_empty } if !is_set(also_if_empty) => {
                            supply(ExpansionRequest::Missing {
                                name,
                                message: &operand.expand_without_variables(),
                            })?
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

/// Appends a run of backslashes and the escaped character to `text`, and returns the rest.
///
/// Most loaders keep `\\` as two characters, and so does git env. The exception is inside double
/// quotes, directly before a character that can be escaped. There a pair means one backslash, so
/// that any text can be written.
fn unescape<'a>(rest: &'a str, quoted: bool, text: &mut String) -> &'a str {
    let after = rest.trim_start_matches('\\');
    let backslashes = rest.len() - after.len();
    let escaped = match after.chars().next() {
        Some('$') => Some('$'),
        Some('n') if quoted => Some('\n'),
        Some('r') if quoted => Some('\r'),
        Some('"') | None if quoted => Some('"'),
        _ => None,
    };
    let (kept, escapes) = match escaped {
        Some(_) if quoted => (backslashes / 2, backslashes % 2 == 1),
        Some(_) => (backslashes - 1, true),
        None => (backslashes, false),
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

/// Parses the reference after a `$`, and returns it with the remaining text. Sets `allow_braces`
/// to false when it finds a `${` that is never closed.
pub(super) fn parse_reference<'a>(
    rest: &'a str,
    quoted: bool,
    depth: usize,
    allow_braces: &mut bool,
) -> Option<(Part, &'a str)> {
    let Some(inside) = rest.strip_prefix('{') else {
        let (name, after) = split_name(rest)?;
        return Some((Part::Plain(Value::new(name)), after));
    };
    let dynamic = |dynamic: Dynamic| {
        Some((Part::Dynamic(dynamic), rest.strip_prefix(&dynamic.reference_text()[1..])?))
    };
    if let Some(found) = Dynamic::ALL.into_iter().find_map(dynamic) {
        return Some(found);
    }
    if !*allow_braces {
        return None;
    }
    let (name, after) = split_name(inside)?;
    let after_colon = after.strip_prefix(':').unwrap_or(after);
    let treat_empty_as_unset = after_colon.len() < after.len();
    let (operator, operand) = match after_colon.split_at_checked(1)? {
        ("}", _) if !treat_empty_as_unset => (Operator::None, after_colon),
        ("-", operand) => (Operator::Default { also_if_empty: treat_empty_as_unset }, operand),
        ("+", operand) => (Operator::Alternate { unless_empty: treat_empty_as_unset }, operand),
        ("?", message) => (Operator::Required { also_if_empty: treat_empty_as_unset }, message),
        _ => return None,
    };
    let mut open_braces = 1;
    let end = operand.find(|c| {
        open_braces += i64::from(c == '{') - i64::from(c == '}');
        open_braces == 0
    });
    *allow_braces = end.is_some();
    let (operand, after) = operand.split_at(end?);
    let operand = Template::read(operand, quoted, depth + 1);
    Some((Part::Braced { name: name.to_owned(), operator, operand }, &after[1..]))
}

/// Splits `text` into the variable name at its start and the remaining text.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (end > 0 && !text.starts_with(|c: char| c.is_ascii_digit())).then(|| text.split_at(end))
}
