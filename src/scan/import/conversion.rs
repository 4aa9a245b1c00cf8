//! What one file of another tool is converted to.

use serde::Serialize;

use super::pattern::translate;
use crate::config::{AllowList, compile_allow_pattern};
use crate::scan::scanner::FileSecrets;

/// An entry of `[[scan.rules]]`.
#[derive(Serialize)]
pub struct NewRule {
    pub id: String,
    pub description: String,
    pub pattern: String,
    pub keywords: Vec<String>,
    pub entropy: Option<f64>,
}

#[derive(Default)]
pub struct Conversion {
    pub rules: Vec<NewRule>,
    /// Each list, with the name of the item that it comes from.
    pub lists: Vec<(String, AllowList)>,
    /// Single secrets to allow.
    pub secrets: Vec<FileSecrets>,
    /// The patterns and hashes in the file. What looks like a secret inside them is allowed.
    pub harmless_texts: Vec<String>,
    /// The name of each item that is not converted, and the reason. A name never quotes a pattern,
    /// which may be a secret.
    pub left_out: Vec<(String, String)>,
}

impl Conversion {
    pub fn leave_out(&mut self, item: impl Into<String>, reason: impl Into<String>) {
        self.left_out.push((item.into(), reason.into()));
    }

    /// Translates the `patterns` of the list `item`, and leaves out those that cannot be used.
    /// `is_limited` says that the list has another condition, so that a pattern may match anything.
    pub fn patterns(&mut self, item: &str, patterns: &[String], is_limited: bool) -> Vec<String> {
        let mut usable = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let item = format!("{item}, item {}", index + 1);
            let pattern = translate(pattern, None);
            let Ok(compiled) = compile_allow_pattern(&pattern) else {
                self.leave_out(item, UNSUPPORTED_PATTERN);
                continue;
            };
            if !is_limited && [&b"q"[..], b"7/_"].iter().all(|text| compiled.is_match(text)) {
                self.leave_out(item, "it matches everything, which would turn the scan off");
            } else {
                usable.push(pattern);
            }
        }
        usable
    }
}

pub const UNSUPPORTED_PATTERN: &str =
    "the pattern is not valid, or needs a look-around, a back reference or a Unicode class";
