//! The type of text that is safe to print. Only the `secret` module can create it from a value.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::tokens::find_tokens;
use crate::format::{Document, Dynamic, Entry, line_ranges};
use crate::value::{MASK, Value};

/// Text that is safe to print: its secrets are masked, or the user asked to reveal them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Redacted(pub(super) String);

impl Redacted {
    /// Only the mask, `***redacted***`.
    pub fn mask() -> Self {
        Self(MASK.to_owned())
    }

    /// The text of an entry that is `true`, `false` or only `${NAME}`. `None` for any other entry.
    pub fn from_boolean_or_reference(document: &Document, entry: &Entry) -> Option<Self> {
        if !entry.is_trivial_value() && !entry.is_only_reference() {
            return None;
        }
        Some(Self(document.unexpanded_value(entry).expose().to_owned()))
    }

    /// A time, a commit id or a branch name. `None` if `value` does not have the form of `dynamic`.
    pub fn from_dynamic(dynamic: Dynamic, value: &Value) -> Option<Self> {
        let text = value.expose();
        let has_form = match dynamic {
            Dynamic::Timestamp => text.parse::<jiff::Timestamp>().is_ok(),
            Dynamic::Commit | Dynamic::ShortCommit => text.bytes().all(|b| b.is_ascii_hexdigit()),
            Dynamic::Branch | Dynamic::Worktree => find_tokens(text.as_bytes()).is_empty(),
        };
        if has_form { Some(Self(text.to_owned())) } else { None }
    }

    /// Formats redacted variables as one text. `format` is a function pointer and not a closure, so
    /// it cannot capture an unredacted value.
    pub fn from_variables(
        variables: &BTreeMap<&str, Option<Self>>,
        format: fn(&BTreeMap<&str, Option<Self>>) -> String,
    ) -> Self {
        Self(format(variables))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The lines, without their line endings.
    pub fn lines(&self) -> Vec<Self> {
        line_ranges(&self.0)
            .map(|line| Self(self.0[line].trim_end_matches(['\r', '\n']).to_owned()))
            .collect()
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
