//! Config files as documents: where each value lies, and edits that leave every other byte alone.
//!
//! Works on bytes and does no I/O.

mod document;
mod dotenv;
mod encoding;
mod entry;
mod envelope;
mod foreign;
mod merge;
mod names;
mod nested;
mod setting;
mod template;

pub use document::Document;
pub use dotenv::{
    Loader, Reading, is_key, is_pasted_token, references_in, spell_literal, suits_every_loader,
};
pub use encoding::{decode, line_number, line_ranges, line_start, newline_of};
pub use entry::{Entry, Label, is_identity};
pub use envelope::{Envelope, Row, Rows, SHORT_ID, damage, is_encrypted, is_reader_name};
pub use foreign::EncryptionTool;
pub use names::has_dotenv_name;
pub use nested::{Path, Step, Syntax, Type, is_within, split_assignment, top_of};
pub use setting::{Setting, assignments};
pub use template::{Dynamic, Need, Template};

use crate::error::{Error, Kind};
use crate::fs::TreePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Dotenv,
    Nested(Syntax),
}

impl Format {
    /// The parser for a file, by its name alone, in which `app.yaml.example` is YAML.
    ///
    /// `Dotenv` includes names such as `config/vars`, which are dotenv files only if the `layers`
    /// setting lists them. `Workspace::check_format` refuses the others.
    pub fn of(path: &TreePath) -> Option<Self> {
        #[rustfmt::skip]
        const OTHER: &[&str] = &[
            "age", "bat", "cjs", "cmd", "enc", "encrypted", "exs", "fish", "go", "gpg", "gz", "hcl",
            "html", "ini", "java", "js", "json5", "jsx", "lua", "md", "mjs", "mts", "nix", "php", "plist",
            "properties", "ps1", "py", "rb", "rs", "swift", "tf", "tfvars", "ts", "tsx", "xml",
        ];
        let name = path.name().to_ascii_lowercase();
        let syntax = |word: &str| match word {
            "json" | "jsonc" | "babelrc" | "eslintrc" | "swcrc" => Some(Syntax::Json),
            "yaml" | "yml" => Some(Syntax::Yaml),
            "toml" | "pipfile" => Some(Syntax::Toml),
            _ => None,
        };
        let says_env =
            |part: &str| part.ends_with("env") || part.starts_with("env") || part == "vars";
        match name.rsplit_once('.') {
            _ if is_encrypted(path) => Some(Self::Dotenv),
            Some((_, extension)) if OTHER.contains(&extension) => None,
            _ if name.is_empty() => None,
            parts => name.rsplit('.').find_map(syntax).map(Self::Nested).or_else(|| {
                (parts.is_none() || name.split('.').any(says_env)).then_some(Self::Dotenv)
            }),
        }
    }
}

pub fn unknown_format(path: &TreePath) -> Error {
    Error::new(Kind::Usage, format!("{path} is not a dotenv, JSON, YAML or TOML file")).hint(
        "a file is known by its name: .env, .env.NAME, NAME.env, *.json, *.jsonc, *.yaml, *.yml or *.toml",
    )
}

/// Encrypted or not.
pub fn is_dotenv(path: &TreePath) -> bool {
    Format::of(path) == Some(Format::Dotenv)
}

pub fn is_nested(path: &TreePath) -> bool {
    matches!(Format::of(path), Some(Format::Nested(_)))
}
