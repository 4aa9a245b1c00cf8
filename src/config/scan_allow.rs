//! The `[[scan.allow]]` settings, each of which allows a whole class of findings.

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::file_name::SETTINGS_FILE;
use super::vars::compile_pattern;
use crate::error::{Error, Kind, Result};

/// Allows a finding that matches an item of every list that is not empty. The patterns are kept as
/// text, because most commands have no finding and must not spend time on compiling them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AllowList {
    /// Ids of rules.
    pub rules: Vec<String>,
    /// Texts that the secret starts with.
    pub prefixes: Vec<String>,
    /// Full ids of commits.
    pub commits: Vec<String>,
    /// Patterns for the file's path from the root.
    pub paths: Vec<String>,
    /// Patterns for the secret.
    pub values: Vec<String>,
    /// Patterns for the secret together with the name that it is assigned to.
    pub assignments: Vec<String>,
    /// Patterns for the line on which the secret starts.
    pub lines: Vec<String>,
}

/// Compiles a pattern of an `AllowList`.
pub fn compile_allow_pattern(pattern: &str) -> Result<Regex> {
    compile_pattern(pattern).map_err(|cause| {
        Error::new(Kind::Config, format!("{SETTINGS_FILE}: [[scan.allow]] has an {cause}"))
    })
}
