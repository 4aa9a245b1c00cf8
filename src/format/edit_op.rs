//! The operations that edit a key or a whole file.

use serde::{Deserialize, Serialize};

use super::{Template, Type, dotenv};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{MASK, SIZE_LIMIT, Value, sealed, too_large};

/// A key and the operation to apply to it.
pub type KeyEdit<'a> = (&'a str, &'a EditOp);

/// An edit of one key or of a whole file. It is serialized only into encrypted records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditOp {
    /// Sets exactly this text. In a nested file, the key keeps its type if possible.
    Literal(#[serde(with = "sealed")] Value),
    /// Sets text whose references are expanded when the value is read.
    Template(#[serde(with = "sealed")] Value),
    /// Sets this text with this type. Only nested files have types.
    Typed(Type, #[serde(with = "sealed")] Value),
    /// Sets a raw value, in the form that `Document::raw_value` returns.
    #[serde(rename = "spelled")]
    Raw(#[serde(with = "sealed")] Value),
    /// Removes the key.
    Unset,
    /// Replaces the text of the whole file.
    Whole(#[serde(with = "sealed")] Value),
}

impl EditOp {
    /// The value that the variable must have in a dotenv file after this edit. `None` if the edit
    /// sets no single value.
    pub fn template(&self) -> Option<Template> {
        match self {
            Self::Literal(text) | Self::Typed(_, text) => Some(Template::of(text.clone())),
            Self::Template(text) => Some(Template::parse(text.expose())),
            Self::Raw(text) => Some(dotenv::parse_raw_value(text.expose())),
            Self::Unset | Self::Whole(_) => None,
        }
    }

    /// The value as the user typed it. `None` for a raw value, a removal or a whole file.
    pub fn text(&self) -> Option<&Value> {
        match self {
            Self::Literal(text) | Self::Template(text) | Self::Typed(_, text) => Some(text),
            Self::Raw(_) | Self::Unset | Self::Whole(_) => None,
        }
    }

    /// Refuses a value that is too large, or contains a NUL byte or a redacted secret.
    pub fn check(&self, key: &str) -> Result<()> {
        let text = self.text().map_or("", Value::expose);
        if text.contains('\0') {
            let message = format!("the value for {key} contains a NUL byte, which is not allowed");
            return Err(Error::new(Kind::Usage, message));
        }
        if text.contains(MASK) {
            let message =
                format!("the value for {key} contains the placeholder of a redacted secret");
            return Err(Error::new(Kind::Refused, message).hint(FormatHint::MaskNeedsWholeFile));
        }
        if text.len() > SIZE_LIMIT {
            return Err(too_large(format!("the value for {key} is")));
        }
        Ok(())
    }
}

/// Converts pasted dotenv lines to edits. Each value keeps its original quoting.
pub fn parse_pasted_assignments(lines: &Value) -> Result<Vec<(String, EditOp)>> {
    if lines.expose().contains(MASK) {
        return Err(Error::new(
            Kind::Refused,
            "the pasted text contains the placeholder of a redacted secret",
        ));
    }
    let path = TreePath::new("pasted.env").unwrap_or_default();
    let document = super::Document::parse_replacement(&path, None, lines.expose())?;
    let to_edit = |key: &str| Some((key.to_owned(), EditOp::Raw(document.raw_value(key)?)));
    Ok(document.by_key().into_keys().filter_map(to_edit).collect())
}
