//! Parses escapes and references in the way that a particular loader does.

use super::loader::Loader;
use crate::format::Template;
use crate::format::template::{Operator, Part, parse_reference};
use crate::value::Value;

/// How one loader reads a value in one style of quotes.
pub struct Rules {
    pub loader: Loader,
    /// The characters that form an escape sequence when they follow a backslash.
    pub escapes: &'static str,
}

impl Rules {
    /// Parses a value whose quotes are already removed.
    pub fn read(&self, mut rest: &str) -> Template {
        let mut parts = Vec::new();
        let mut text = String::new();
        // After an unclosed `${`, stop searching for closing braces, to avoid quadratic time.
        let mut allow_braces = true;
        while let Some(at) = rest.find(['$', '\\']) {
            let (mark, after) = rest[at..].split_at(1);
            text.push_str(&rest[..at]);
            let next = after.chars().next();
            rest = if let Some(c) = next.filter(|c| mark == "\\" && self.escapes.contains(*c)) {
                let control = "abfnrtv".find(c).map(|at| b"\x07\x08\x0c\n\r\t\x0b"[at]);
                text.push(control.map_or(c, char::from));
                &after[1..]
            } else if mark == "$" && next == Some('$') && self.loader == Loader::Compose {
                text.push('$');
                &after[1..]
            } else if mark == "$"
                && let Some((part, after)) = self.parse_reference(after, &mut allow_braces)
            {
                if !text.is_empty() {
                    parts.push(Part::Text(Value::new(std::mem::take(&mut text))));
                }
                parts.push(part);
                after
            } else {
                text.push_str(mark);
                after
            };
        }
        Template::from_parts(parts, text + rest)
    }

    /// Parses the reference after a `$`, and returns it with the remaining text.
    fn parse_reference<'a>(
        &self,
        rest: &'a str,
        allow_braces: &mut bool,
    ) -> Option<(Part, &'a str)> {
        // `default` is the default text, and whether it also replaces an empty value.
        let part = |name: &str, default: Option<(&str, bool)>| Part::Braced {
            name: name.to_owned(),
            operator: default
                .map_or(Operator::None, |(_, also_if_empty)| Operator::Default { also_if_empty }),
            operand: Template::literal(default.map_or("", |(text, _)| text)),
        };
        match self.loader {
            Loader::Dotenv | Loader::DjangoEnviron | Loader::Docker => None,
            Loader::Rails => parse_rails_reference(rest),
            Loader::Symfony => parse_symfony_reference(rest, allow_braces),
            Loader::Bun => parse_bun_reference(rest),
            Loader::Python | Loader::Pydantic => {
                let inside = rest.strip_prefix('{')?;
                let (name, after) =
                    inside.split_at(inside.bytes().take(256).position(|b| b == b':' || b == b'}')?);
                let default = match after.strip_prefix(":-") {
                    Some(default) if *allow_braces => default,
                    _ => return Some((part(name, None), after.strip_prefix('}')?)),
                };
                *allow_braces = default.contains('}');
                default
                    .split_once('}')
                    .map(|(text, after)| (part(name, Some((text, false))), after))
            }
            Loader::Laravel => {
                let inside = rest.strip_prefix('{')?;
                let (name, after) = inside.split_at(inside.find(|c| !is_word(c) && c != '.')?);
                if name.is_empty() {
                    return None;
                }
                let after = after.strip_prefix('}')?;
                Some((part(name, Some((&format!("${{{name}}}"), false))), after))
            }
            // Next.js treats both braces as optional, and keeps unknown syntax as text.
            Loader::Next => {
                let inside = rest.strip_prefix('{').unwrap_or(rest);
                let (name, after) =
                    inside.split_at(inside.find(|c| !is_word(c)).unwrap_or(inside.len()));
                let default = after
                    .strip_prefix(":-")
                    .map(|text| text.split_at(text.find(['}', '\\']).unwrap_or(text.len())));
                if default.is_some_and(|(text, _)| text.contains('$')) {
                    return parse_reference(rest, false, 0, allow_braces);
                }
                let after = default.map_or(after, |(_, after)| after);
                let part = part(name, default.map(|(text, _)| (text, true)));
                (!name.is_empty()).then(|| (part, after.strip_prefix('}').unwrap_or(after)))
            }
            Loader::Vite | Loader::Vite8 | Loader::Compose => {
                match parse_reference(rest, false, 0, allow_braces) {
                    Some((Part::Plain(name), after)) => Some((part(name.expose(), None), after)),
                    Some(found) => Some(found),
                    // Vite reads anything in braces as a name, and Compose fails on an invalid name.
                    // Neither keeps the text.
                    None if rest.starts_with('{') && self.loader == Loader::Compose => {
                        Some((part("{", None), &rest[1..]))
                    }
                    None => {
                        let (name, after) =
                            rest.strip_prefix('{')?.split_at(rest[1..].find(['{', '}'])?);
                        if name.is_empty() {
                            return None;
                        }
                        Some((part(name, None), after.strip_prefix('}')?))
                    }
                }
            }
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()))
}

/// A reference that is empty if the variable is not defined. Without braces, an undefined name is
/// most likely a part of a password, so the empty default keeps it out of warnings.
fn variable(name: &str, has_braces: bool) -> Part {
    let operator =
        if has_braces { Operator::None } else { Operator::Default { also_if_empty: false } };
    Part::Braced { name: name.to_owned(), operator, operand: Template::default() }
}

fn variable_with_default(name: &str, operand: Template, also_if_empty: bool) -> Part {
    Part::Braced { name: name.to_owned(), operator: Operator::Default { also_if_empty }, operand }
}

/// Ruby's dotenv treats both braces as optional, and has no defaults.
fn parse_rails_reference(rest: &str) -> Option<(Part, &str)> {
    let (name, after) = split_word(rest.strip_prefix('{').unwrap_or(rest));
    let part = variable(name, rest.starts_with('{'));
    (!name.is_empty()).then(|| (part, after.strip_prefix('}').unwrap_or(after)))
}

/// The variable name at the start of `text`, by Symfony's rule. It is empty if there is none.
pub fn symfony_name(text: &str) -> &str {
    let without_underscore = text.strip_prefix('_').unwrap_or(text);
    let is_name = without_underscore.starts_with(|c: char| c.is_ascii_alphabetic());
    if is_name { split_word(text).0 } else { "" }
}

fn parse_symfony_reference<'a>(rest: &'a str, allow_braces: &mut bool) -> Option<(Part, &'a str)> {
    let inside = rest.strip_prefix('{');
    let name = Some(symfony_name(inside.unwrap_or(rest))).filter(|name| !name.is_empty())?;
    let Some(inside) = inside else { return Some((variable(name, false), &rest[name.len()..])) };
    let after = &inside[name.len()..];
    match after.strip_prefix(":-").or_else(|| after.strip_prefix(":=")) {
        Some(default) if *allow_braces => {
            *allow_braces = default.contains('}');
            let (text, after) = default.split_once('}')?;
            Some((variable_with_default(name, Template::literal(text), true), after))
        }
        _ => Some((variable(name, true), after.strip_prefix('}')?)),
    }
}

/// Bun knows `$NAME`, `${NAME}` and `${NAME:-default}`. It keeps anything else in braces as text.
fn parse_bun_reference(rest: &str) -> Option<(Part, &str)> {
    let Some(inside) = rest.strip_prefix('{') else {
        let (name, after) = split_word(rest);
        return (!name.is_empty()).then(|| (variable(name, false), after));
    };
    let mut open_braces = 1;
    let close = inside.char_indices().find(|&(at, c)| {
        let before = &inside[..at];
        open_braces += i64::from(c == '{' && before.ends_with('$'));
        open_braces -= i64::from(c == '}' && !before.ends_with('\\'));
        open_braces == 0
    });
    let Some((close, _)) = close else {
        return Some((Part::Text(Value::new(format!("${rest}"))), ""));
    };
    let (name, operation) = split_word(&inside[..close]);
    let part = match operation.strip_prefix(":-") {
        Some(default) => variable_with_default(name, Template::parse(default), false),
        None if operation.is_empty() => variable(name, true),
        None => Part::Text(Value::new(format!("${{{name}{operation}}}"))),
    };
    Some((part, &inside[close + 1..]))
}
