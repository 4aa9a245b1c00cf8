//! The escapes and references that each loader knows.

use super::Loader;
use crate::format::Template;
use crate::format::template::{Operator, Part, reference};
use crate::value::Value;

pub struct Rules {
    pub loader: Loader,
    /// The characters that mean something after a backslash.
    pub escapes: &'static str,
}

impl Rules {
    pub fn read(&self, mut rest: &str) -> Template {
        let (mut parts, mut text) = (Vec::new(), String::new());
        // Once one `${` has no end, no later one is sought: that would take quadratic time.
        let mut braces = true;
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
            } else if let Some((part, after)) =
                (mark == "$").then(|| self.reference(after, &mut braces)).flatten()
            {
                parts.extend(
                    (!text.is_empty()).then(|| Part::Text(Value::new(std::mem::take(&mut text)))),
                );
                parts.push(part);
                after
            } else {
                text.push_str(mark);
                after
            };
        }
        Template::from_parts(parts, text + rest)
    }

    /// Reads what follows a `$`.
    fn reference<'a>(&self, rest: &'a str, braces: &mut bool) -> Option<(Part, &'a str)> {
        let part = |name: &str, default: Option<(&str, bool)>| Part::Braced {
            name: name.to_owned(),
            operator: default
                .map_or(Operator::None, |(_, also_if_empty)| Operator::Default { also_if_empty }),
            operand: Template::literal(default.map_or("", |(text, _)| text)),
        };
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        match self.loader {
            Loader::Dotenv => None,
            Loader::Python => {
                let inside = rest.strip_prefix('{')?;
                let (name, after) =
                    inside.split_at(inside.bytes().take(256).position(|b| b == b':' || b == b'}')?);
                let Some(default) = after.strip_prefix(":-").filter(|_| *braces) else {
                    return Some((part(name, None), after.strip_prefix('}')?));
                };
                *braces = default.contains('}');
                default
                    .split_once('}')
                    .map(|(text, after)| (part(name, Some((text, false))), after))
            }
            Loader::Laravel => {
                let inside = rest.strip_prefix('{')?;
                let (name, after) = inside.split_at(inside.find(|c| !is_word(c) && c != '.')?);
                let after = after.strip_prefix('}').filter(|_| !name.is_empty())?;
                Some((part(name, Some((&format!("${{{name}}}"), false))), after))
            }
            // Both braces are optional to it, and what it does not understand stays as text.
            Loader::Next => {
                let inside = rest.strip_prefix('{').unwrap_or(rest);
                let (name, after) =
                    inside.split_at(inside.find(|c| !is_word(c)).unwrap_or(inside.len()));
                let default = after
                    .strip_prefix(":-")
                    .map(|text| text.split_at(text.find(['}', '\\']).unwrap_or(text.len())));
                if default.is_some_and(|(text, _)| text.contains('$')) {
                    return reference(rest, false, 0, braces);
                }
                let after = default.map_or(after, |(_, after)| after);
                let part = part(name, default.map(|(text, _)| (text, true)));
                (!name.is_empty()).then(|| (part, after.strip_prefix('}').unwrap_or(after)))
            }
            Loader::Vite | Loader::Compose => match reference(rest, false, 0, braces) {
                Some((Part::Plain(name), after)) => Some((part(name.expose(), None), after)),
                Some(found) => Some(found),
                // To Vite anything in braces is a name, and Compose fails on it. Neither keeps it.
                None if rest.starts_with('{') && self.loader == Loader::Compose => {
                    Some((part("{", None), &rest[1..]))
                }
                None => {
                    let (name, after) =
                        rest.strip_prefix('{')?.split_at(rest[1..].find(['{', '}'])?);
                    Some((part(name, None), after.strip_prefix('}').filter(|_| !name.is_empty())?))
                }
            },
        }
    }
}
