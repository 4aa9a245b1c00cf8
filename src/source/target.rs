//! Parses the target of a `$file:PATH` or `$file:PATH:KEY` reference.

use std::path::{Path, PathBuf};

use crate::fs::real_path;
use crate::value::Value;

/// The file and the key that a `$file:` reference names.
pub struct FileTarget {
    /// The absolute path, with symlinks resolved.
    pub real_path: PathBuf,
    /// The absolute path, with symlinks not resolved.
    pub unresolved_path: PathBuf,
    /// The path as it is written in the reference, for messages.
    pub written_path: String,
    /// With `None`, the value is the content of the whole file.
    pub key: Option<String>,
}

impl FileTarget {
    /// Parses `text`, the part after `$file:`. A relative path starts from the directory of
    /// `referring_file`, which is the file that contains the reference.
    pub fn parse(referring_file: &Path, text: &Value) -> Self {
        let (path, key) = match text.expose().split_once(':') {
            Some((path, key)) => (path, Some(key.to_owned())),
            None => (text.expose(), None),
        };
        let unresolved_path = if let Some(in_home) = path.strip_prefix("~/")
            && let Some(home) = std::env::home_dir()
        {
            home.join(in_home)
        } else {
            referring_file.parent().unwrap_or(referring_file).join(path)
        };
        Self {
            real_path: real_path(&unresolved_path),
            unresolved_path,
            written_path: path.to_owned(),
            key,
        }
    }
}
