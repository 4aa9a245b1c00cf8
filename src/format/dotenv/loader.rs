//! The libraries and tools that load dotenv files into an app.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Loader {
    Dotenv,
    Next,
    Vite,
    Python,
    Compose,
    Laravel,
}

impl Loader {
    pub const ALL: [Self; 6] =
        [Self::Dotenv, Self::Next, Self::Vite, Self::Python, Self::Compose, Self::Laravel];

    /// The name that the settings use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Next => "next",
            Self::Vite => "vite",
            Self::Python => "python",
            Self::Compose => "compose",
            Self::Laravel => "laravel",
        }
    }

    /// The name that messages use.
    pub fn title(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Next => "Next.js",
            Self::Vite => "Vite",
            Self::Python => "python-dotenv",
            Self::Compose => "Docker Compose",
            Self::Laravel => "Laravel",
        }
    }

    /// Whether a reference uses the last definition of a variable, even if it is further down.
    pub fn allows_forward_references(self) -> bool {
        matches!(self, Self::Next | Self::Vite)
    }
}
