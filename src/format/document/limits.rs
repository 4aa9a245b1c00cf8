//! The limit on the number of entries, lines and comments in a file.
//!
//! A parsed entry takes a few hundred bytes of memory, however short its text is. The limit on a
//! file's size alone would therefore let a file of very short entries take many gigabytes.

use crate::error::{Error, Kind, Result};
use crate::format::{Syntax, line_ranges};
use crate::fs::TreePath;

/// The most entries that a file may have. The same limit holds for its lines, for the references
/// of a dotenv file, and for the comments of a nested file.
pub const ENTRY_LIMIT: usize = 1_000_000;

/// The message for a file that exceeds `ENTRY_LIMIT`. `things` is a plural noun, such as "lines".
pub fn too_many(things: &str) -> String {
    format!("the file has more than the limit of 1,000,000 {things}")
}

/// Refuses text with too many lines or references, before anything is parsed. That also limits the
/// entries of a dotenv file. The JSON, YAML and TOML parsers count entries while they parse.
pub fn check_counts(path: &TreePath, syntax: Syntax, text: &str) -> Result<()> {
    if text.len() <= ENTRY_LIMIT {
        return Ok(());
    }
    let things = if line_ranges(text).nth(ENTRY_LIMIT).is_some() {
        "lines"
    } else if syntax == Syntax::Dotenv && text.matches('$').nth(ENTRY_LIMIT).is_some() {
        "`$` signs"
    } else {
        return Ok(());
    };
    Err(Error::new(Kind::TooLarge, format!("{path}: {}", too_many(things))))
}
