//! Config files as documents: where each value lies, and edits that leave every other byte alone.
//!
//! Works on bytes and does no I/O.

mod document;
mod dotenv;
mod encoding;
mod merge;
mod template;

pub use document::{Document, Entry, Setting};
pub use dotenv::{is_key, is_pasted_token, suits_every_loader};
pub use encoding::{decode, line_ranges};
pub use template::Template;

use crate::fs::TreePath;

/// Whether the file's name says that it is a dotenv file, the one format that is edited by key.
pub fn is_dotenv(path: &TreePath) -> bool {
    const OTHER: &[&str] = &[
        "json",
        "jsonc",
        "yaml",
        "yml",
        "toml",
        "js",
        "mjs",
        "cjs",
        "ts",
        "py",
        "php",
        "rb",
        "go",
        "rs",
        "md",
        "age",
        "gpg",
        "enc",
        "encrypted",
    ];
    let name = path.name().to_ascii_lowercase();
    let Some((_, extension)) = name.rsplit_once('.') else { return !name.is_empty() };
    let says_so = |part: &str| part.ends_with("env") || part.starts_with("env") || part == "vars";
    !OTHER.contains(&extension) && name.split('.').any(says_so)
}
