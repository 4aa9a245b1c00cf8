//! What a key, or a whole file, is to become.

use serde::{Deserialize, Serialize};

use super::{Template, Type, dotenv};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{MASK, SIZE_LIMIT, Value, sealed, too_large};

/// Serialised only into encrypted records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// Exactly this text. In a nested file it keeps the key's type if it can.
    Literal(#[serde(with = "sealed")] Value),
    /// Text whose references are expanded when it is read.
    Template(#[serde(with = "sealed")] Value),
    /// This text as this type, in a nested file.
    Typed(Type, #[serde(with = "sealed")] Value),
    /// As `Document::spelling` gives it.
    Spelled(#[serde(with = "sealed")] Value),
    Unset,
    /// The text of the whole file.
    Whole(#[serde(with = "sealed")] Value),
}

impl Setting {
    /// What reading the key from a dotenv file must give afterwards.
    pub fn template(&self) -> Option<Template> {
        match self {
            Self::Literal(text) | Self::Typed(_, text) => Some(Template::of(text.clone())),
            Self::Template(text) => Some(Template::parse(text.expose())),
            Self::Spelled(text) => Some(dotenv::read_spelling(text.expose())),
            Self::Unset | Self::Whole(_) => None,
        }
    }

    /// The text that the user gave for a key.
    pub fn text(&self) -> Option<&Value> {
        match self {
            Self::Literal(text) | Self::Template(text) | Self::Typed(_, text) => Some(text),
            Self::Spelled(_) | Self::Unset | Self::Whole(_) => None,
        }
    }

    /// Refuses text that cannot be a value.
    pub fn check(&self, key: &str) -> Result<()> {
        let (kind, why) = match self.text().map_or("", Value::expose) {
            text if text.contains('\0') => (Kind::Usage, "holds a NUL byte, which no variable can"),
            text if text.contains(MASK) => {
                let message =
                    format!("the value for {key} holds the mask that stands for a secret");
                return Err(Error::new(Kind::Refused, message).hint("a mask keeps its value only where the whole file is written, as by `git env edit` or config_write"));
            }
            text if text.len() > SIZE_LIMIT => {
                return Err(too_large(format!("the value for {key} is")));
            }
            _ => return Ok(()),
        };
        Err(Error::new(kind, format!("the value for {key} {why}")))
    }
}

/// What pasted lines of a dotenv file set, each spelled as it is there.
pub fn assignments(lines: &Value) -> Result<Vec<(String, Setting)>> {
    if lines.expose().contains(MASK) {
        return Err(Error::new(Kind::Refused, "that holds the mask that stands for a secret"));
    }
    let path = TreePath::new("pasted.env").unwrap_or_default();
    let document = super::Document::replacing(&path, None, lines.expose())?;
    let spelled = |key: &str| Some((key.to_owned(), Setting::Spelled(document.spelling(key)?)));
    Ok(document.by_key().into_keys().filter_map(spelled).collect())
}
