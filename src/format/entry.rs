//! One value of a document, with its key and its place.

use std::ops::Range;

use super::{Template, Type};
use crate::value::Value;

/// An assignment, or in a nested file, a scalar or an empty list or map.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub template: Template,
    /// In a dotenv file its whole lines, with the last line end. Elsewhere, its key and value.
    pub span: Range<usize>,
    /// The value as spelled, with its quotes.
    pub value: Range<usize>,
    /// `None` in a dotenv file, which has no types.
    pub kind: Option<Type>,
    pub label: Option<Label>,
    /// It comes through an alias or a merge, and `span` and `value` are those of the anchor.
    pub borrowed: bool,
    /// Its spelling, if that has a character which dotenv loaders disagree on.
    pub disputed: Option<Value>,
}

/// What the text around a value calls it, apart from its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Label {
    /// The `name` beside a `value`, or the `--option` before an item. Several stand on a line each.
    Name(Value),
    /// It is an item `KEY=value`, and KEY has this length.
    Assignment(usize),
    /// It is the `key` beside a `value`, and so a name.
    IsName,
    /// The keys of the aliases that lead to it.
    Aliased(Value),
    /// It comes from an encrypted file, and so is a secret under any name.
    Encrypted,
}

impl Entry {
    /// Whether any program would read both the same, or both are missing.
    pub fn read_alike(a: Option<&Self>, b: Option<&Self>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => {
                a.template == b.template && a.kind == b.kind && a.disputed == b.disputed
            }
            _ => a.is_none() && b.is_none(),
        }
    }

    /// Whether it is `${NAME}` alone: a pointer to a value, and no secret under any name.
    pub fn is_only_reference(&self) -> bool {
        match self.template.as_literal().map(Value::expose) {
            Some(text) if self.kind.is_some() => {
                let start =
                    if let Some(Label::Assignment(name)) = self.label { name + 1 } else { 0 };
                is_pointer(&text[start..])
            }
            _ => self.template.is_only_reference(),
        }
    }

    /// Whether there is nothing in it to hide: null, a boolean, or an empty list or map.
    pub fn is_switch(&self) -> bool {
        matches!(self.kind, Some(Type::Null | Type::Bool | Type::Json))
    }
}

/// Also as GitHub's workflows, Helm, Ansible and Rails write one. A string in it may be a default.
fn is_pointer(text: &str) -> bool {
    let inside = match text.as_bytes() {
        [b'$', b'{', b'{', .., b'}', b'}'] => &text[3..text.len() - 2],
        [b'{', b'{', .., b'}', b'}'] | [b'<', b'%', .., b'%', b'>'] => &text[2..text.len() - 2],
        [b'$', b'{', ..] => return Template::parse(text).is_only_reference(),
        _ => return false,
    };
    let is_name =
        |quoted: &str| quoted.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    inside.starts_with([' ', '.', '='])
        && !inside.contains(['}', '%'])
        && inside.split(['"', '\'', '`']).skip(1).step_by(2).all(is_name)
}

/// Whether this key, below an item of a list, says which item it is.
pub fn is_identity(key: &str) -> bool {
    const NAMES: [&str; 7] = ["name", "id", "key", "user", "username", "kind", "metadata.name"];
    NAMES.iter().any(|name| name.eq_ignore_ascii_case(key))
}
