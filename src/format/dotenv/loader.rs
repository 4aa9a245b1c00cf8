//! The libraries and tools that load dotenv files into an app.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::format::Template;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Loader {
    Dotenv,
    Next,
    // Vite up to version 7, or of an unknown version.
    Vite,
    // Vite 8 and later, which has another parser. Users know both as `vite`.
    #[serde(rename = "vite", skip_deserializing)]
    #[schemars(skip)]
    Vite8,
    Python,
    Compose,
    Laravel,
    Rails,
    Symfony,
    Bun,
    #[serde(rename = "django-environ")]
    DjangoEnviron,
    Pydantic,
    Docker,
}

/// The result of a loader reading one assignment.
#[derive(Debug, PartialEq, Eq)]
pub enum LoaderResult {
    Value(Template),
    /// The loader ignores the line.
    Skipped,
    /// The loader fails on the line, and therefore on the whole file.
    Refused,
}

impl Loader {
    /// The loaders that the settings can name.
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = [
        Self::Dotenv, Self::Next, Self::Vite, Self::Python, Self::Compose, Self::Laravel,
        Self::Rails, Self::Symfony, Self::Bun, Self::DjangoEnviron, Self::Pydantic, Self::Docker,
    ];

    /// The loaders that a value is checked against if the app's loader is not known. With the
    /// stricter loaders too, nearly every value in quotes would draw a warning.
    pub const COMMON: [Self; 6] =
        [Self::Dotenv, Self::Next, Self::Vite, Self::Python, Self::Compose, Self::Laravel];

    /// The name that the settings use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Next => "next",
            Self::Vite | Self::Vite8 => "vite",
            Self::Python => "python",
            Self::Compose => "compose",
            Self::Laravel => "laravel",
            Self::Rails => "rails",
            Self::Symfony => "symfony",
            Self::Bun => "bun",
            Self::DjangoEnviron => "django-environ",
            Self::Pydantic => "pydantic",
            Self::Docker => "docker",
        }
    }

    /// The name that messages use.
    pub fn title(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Next => "Next.js",
            Self::Vite | Self::Vite8 => "Vite",
            Self::Python => "python-dotenv",
            Self::Compose => "Docker Compose",
            Self::Laravel => "Laravel",
            Self::Rails => "dotenv-rails",
            Self::Symfony => "Symfony",
            Self::Bun => "Bun",
            Self::DjangoEnviron => "django-environ",
            Self::Pydantic => "pydantic-settings",
            Self::Docker => "Docker",
        }
    }

    /// Whether `${NAME}` in a value is a reference.
    pub fn expands_references(self) -> bool {
        !matches!(self, Self::Dotenv | Self::DjangoEnviron | Self::Docker)
    }

    /// Whether the loader is a library that reads the files that the app's code tells it to read.
    pub fn is_called_by_code(self) -> bool {
        matches!(self, Self::Dotenv | Self::Python | Self::Pydantic | Self::DjangoEnviron)
    }

    /// Whether a reference uses the last definition of a variable, even if it is further down.
    pub fn allows_forward_references(self) -> bool {
        matches!(
            self,
            Self::Next | Self::Vite | Self::Vite8 | Self::Symfony | Self::Bun | Self::DjangoEnviron
        )
    }

    /// Whether the loader expands each file before it reads the files of lower priority. A
    /// reference then cannot use a value from those files.
    pub fn expands_highest_file_first(self) -> bool {
        matches!(self, Self::Rails | Self::Bun)
    }

    /// Whether a line that is not an assignment can make the loader reject the whole file.
    pub fn rejects_unknown_lines(self) -> bool {
        matches!(self, Self::Compose | Self::Laravel | Self::Symfony | Self::Docker)
    }

    /// Whether `line`, which is not an assignment, is valid for this loader. Compose and Docker
    /// accept a name alone, and take its value from the shell.
    pub fn accepts_line(self, line: &str) -> bool {
        let name = match self {
            Self::Compose => line.trim().trim_start_matches("export ").trim_start(),
            Self::Docker => line.trim_start(),
            _ => return false,
        };
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    }
}
