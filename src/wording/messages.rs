//! The notes and hints of one command, as text.

use schemars::JsonSchema;
use serde::Serialize;

use super::Wording;
use crate::diagnostic::{Diagnostics, Hint};

/// The `notes` and `hints` fields of JSON output.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Messages {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// The JSON object of a command or a tool.
#[derive(Serialize, JsonSchema)]
pub struct WithMessages<T> {
    #[serde(flatten)]
    pub body: T,
    #[serde(flatten)]
    pub messages: Messages,
}

impl Messages {
    pub fn new(diagnostics: Diagnostics) -> Self {
        Self::with_hint_text(diagnostics, Hint::text)
    }

    /// For a front end that has its own words for hints.
    pub fn with_hint_text(diagnostics: Diagnostics, hint_text: fn(&Hint) -> String) -> Self {
        Self {
            notes: diagnostics.notes.iter().map(Wording::text).collect(),
            hints: diagnostics.hints.iter().map(hint_text).collect(),
        }
    }
}
