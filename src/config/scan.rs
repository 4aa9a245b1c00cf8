//! The `[scan]` settings, compiled.

use std::sync::Arc;

use globset::GlobSet;
use regex::bytes::Regex;

#[derive(Clone, Debug, Default)]
pub struct ScanSettings {
    pub allow_paths: GlobSet,
    /// Patterns for more names whose values are secret.
    pub secret_names: Vec<String>,
    pub rules: Arc<[CustomRule]>,
}

/// A kind of token that the project knows and git env does not.
#[derive(Debug)]
pub struct CustomRule {
    pub id: String,
    pub description: String,
    /// The secret is its first group, or else the whole match.
    pub pattern: Regex,
}

impl ScanSettings {
    pub fn allows_path(&self, path: &str) -> bool {
        !self.allow_paths.is_empty() && self.allow_paths.is_match(path)
    }
}
