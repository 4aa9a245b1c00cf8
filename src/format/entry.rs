//! One value of a document, with its key and its position in the text.

use std::ops::Range;

use super::{Template, Type};
use crate::value::Value;

/// An assignment in a dotenv file or in a flat file (`.properties` or INI). In a nested file (JSON,
/// YAML or TOML), an entry is a scalar, an empty list or an empty map.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub template: Template,
    /// The whole lines of the assignment, including the last line ending. In a nested file, only
    /// the key and the value.
    pub span: Range<usize>,
    /// The position of the raw value: the value as it is written, including its quotes.
    pub value: Range<usize>,
    /// `None` in a dotenv file, which has no types.
    pub kind: Option<Type>,
    pub label: Option<Label>,
    /// Whether the value comes through a YAML alias or merge key. If so, `span` and `value` point
    /// to the YAML anchor.
    pub via_alias: bool,
    /// The raw value, if it contains a character that dotenv loaders or INI readers read differently.
    pub loader_dependent: Option<Value>,
}

/// What the surrounding text says about a value, apart from its key. This helps to decide whether
/// the value is a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Label {
    /// The `name` next to a `value`, or the `--option` before a list item. Several names are
    /// separated by newlines.
    Name(Value),
    /// The value is a list item of the form `KEY=value`. The number is the length of KEY.
    Assignment(usize),
    /// The value is the `key` next to a `value`, so it is itself a name.
    IsName,
    /// The keys of the YAML aliases that refer to the value, separated by spaces.
    Aliased(Value),
    /// The value comes from an encrypted file, so it is a secret whatever its name is.
    Encrypted,
}

/// The `kind` of a Kubernetes Secret.
pub const KUBERNETES_SECRET_KIND: &str = "Secret";
/// The fields of a Kubernetes Secret that hold its values: in base64, and as plain text.
pub const KUBERNETES_SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

impl Entry {
    /// Whether every program would read the same value from both entries, or both are missing.
    pub fn have_same_value(a: Option<&Self>, b: Option<&Self>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => {
                a.template == b.template
                    && a.kind == b.kind
                    && a.loader_dependent == b.loader_dependent
            }
            _ => a.is_none() && b.is_none(),
        }
    }

    /// Whether the value is only a reference such as `${NAME}`, which is never a secret.
    pub fn is_only_reference(&self) -> bool {
        match self.template.as_literal().map(Value::expose) {
            Some(text) if self.kind.is_some() => {
                let start = if let Some(Label::Assignment(key_length)) = self.label {
                    key_length + 1
                } else {
                    0
                };
                is_reference_expression(&text[start..])
            }
            _ => self.template.is_only_reference(),
        }
    }

    /// Whether the value cannot be a secret: null, a boolean, or an empty list or map.
    pub fn is_trivial_value(&self) -> bool {
        matches!(self.kind, Some(Type::Null | Type::Bool | Type::Json))
    }
}

/// Whether `text` is one reference, in the syntax of dotenv, GitHub Actions, Helm, Ansible or
/// Rails. A quoted string inside the reference may be a default value, so only quoted variable
/// names are accepted.
fn is_reference_expression(text: &str) -> bool {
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

/// Whether `key`, inside a list item, identifies that item.
pub fn is_identifying_key(key: &str) -> bool {
    const NAMES: [&str; 7] = ["name", "id", "key", "user", "username", "kind", "metadata.name"];
    NAMES.iter().any(|name| name.eq_ignore_ascii_case(key))
}
