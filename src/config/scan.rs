//! Reads the `[scan]` settings, and compiles their patterns.

use std::ops::Range;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};
use regex::bytes::Regex;
use serde::Deserialize;
use toml::Spanned;

use super::reader::{SettingsReader, SpannedString};
use super::scan_allow::AllowList;
use super::vars;
use crate::error::Result;

/// The checked `[scan]` settings.
#[derive(Clone, Debug, Default)]
pub struct ScanSettings {
    /// Paths in which the scanner reports no secrets.
    pub allow_paths: GlobSet,
    pub allow: Vec<AllowList>,
    /// Upper-case patterns for additional variable names whose values are secret.
    pub secret_names: Vec<String>,
    pub rules: Arc<[CustomRule]>,
}

/// A token format that the project adds to the built-in rules.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct CustomRule {
    pub id: String,
    pub description: String,
    /// The secret is the first capture group, or the whole match if there is no group.
    #[serde(serialize_with = "write_pattern", deserialize_with = "read_pattern")]
    pub pattern: Regex,
    /// In lower case. If there are any, the rule applies only to a text that has one of them.
    #[serde(default)]
    keywords: Vec<String>,
    /// A secret must have more bits of Shannon entropy for each byte than this.
    #[serde(default)]
    entropy: Option<f64>,
}

impl CustomRule {
    /// The secrets that this rule finds in `text`.
    pub fn secret_ranges(&self, text: &[u8]) -> Vec<Range<usize>> {
        let matches = self.pattern.captures_iter(text);
        let mut ranges: Vec<_> =
            matches.map(|found| found.get(1).unwrap_or(found.get_match()).range()).collect();
        ranges.retain(|range| {
            !range.is_empty()
                && self.entropy.is_none_or(|least| entropy(&text[range.clone()]) > least)
        });
        if !ranges.is_empty() && !self.keywords.is_empty() {
            let text = text.to_ascii_lowercase();
            let has = |word: &String| memchr::memmem::find(&text, word.as_bytes()).is_some();
            if !self.keywords.iter().any(has) {
                ranges.clear();
            }
        }
        ranges
    }
}

fn entropy(text: &[u8]) -> f64 {
    let mut counts = [0usize; 256];
    text.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    let shares =
        counts.iter().filter(|count| **count > 0).map(|count| *count as f64 / text.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

fn write_pattern<S: serde::Serializer>(pattern: &Regex, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(pattern.as_str())
}

fn read_pattern<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Regex, D::Error> {
    let pattern: String = serde::Deserialize::deserialize(from)?;
    vars::compile_pattern(&pattern).map_err(serde::de::Error::custom)
}

impl ScanSettings {
    /// Whether `path` matches `allow_paths`, so that the scanner reports no secrets in it.
    pub fn allows_path(&self, path: &str) -> bool {
        !self.allow_paths.is_empty() && self.allow_paths.is_match(path)
    }
}

/// The `[scan]` table as it is in the file, before it is checked.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct RawScan {
    allow_paths: Vec<SpannedString>,
    allow: Vec<Spanned<AllowList>>,
    secret_names: Vec<SpannedString>,
    rules: Vec<RawRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawRule {
    id: SpannedString,
    pattern: SpannedString,
    description: Option<String>,
    #[serde(default)]
    keywords: Vec<String>,
    entropy: Option<f64>,
}

impl SettingsReader<'_> {
    pub(super) fn scan(&self, raw: &RawScan) -> Result<ScanSettings> {
        Ok(ScanSettings {
            allow_paths: self.path_globs(&raw.allow_paths)?,
            allow: raw.allow.iter().map(|list| self.allow_list(list)).collect::<Result<_>>()?,
            secret_names: raw
                .secret_names
                .iter()
                .map(|pattern| self.secret_name(pattern))
                .collect::<Result<_>>()?,
            rules: raw.rules.iter().map(|rule| self.custom_rule(rule)).collect::<Result<_>>()?,
        })
    }

    fn allow_list(&self, list: &Spanned<AllowList>) -> Result<AllowList> {
        if *list.get_ref() == AllowList::default() {
            let cause = "this entry has no condition, so it would allow every secret";
            return Err(self.error(list.span(), cause));
        }
        Ok(list.get_ref().clone())
    }

    fn path_globs(&self, patterns: &[SpannedString]) -> Result<GlobSet> {
        let mut paths = GlobSet::builder();
        for pattern in patterns {
            // As in .gitignore, a pattern without a slash matches at any depth, and a pattern for a
            // directory matches everything in it.
            let text = pattern.get_ref().trim_start_matches("./").trim_end_matches('/');
            let text = if text.contains('/') {
                text.trim_start_matches('/').to_owned()
            } else {
                format!("**/{text}")
            };
            for text in [format!("{text}/**"), text] {
                let glob = GlobBuilder::new(&text).literal_separator(true).build();
                paths.add(
                    glob.map_err(|cause| self.error(pattern.span(), &cause.kind().to_string()))?,
                );
            }
        }
        paths.build().map_err(|cause| self.error(0..0, &cause.kind().to_string()))
    }

    fn secret_name(&self, pattern: &SpannedString) -> Result<String> {
        if !pattern.get_ref().split('*').any(|piece| piece.len() >= 3) {
            let cause = "a pattern in secret_names needs at least three letters in a row";
            return Err(self.error(pattern.span(), cause));
        }
        Ok(pattern.get_ref().to_uppercase())
    }

    fn custom_rule(&self, raw: &RawRule) -> Result<CustomRule> {
        let span = raw.pattern.span();
        let pattern = vars::compile_pattern(raw.pattern.get_ref())
            .map_err(|cause| self.error(span.clone(), &cause))?;
        if pattern.is_match(b"") {
            let cause = "this pattern matches empty text, so it would match every file";
            return Err(self.error(span, cause));
        }
        let id = self.name(&raw.id)?;
        let description = raw.description.clone().unwrap_or(id.clone());
        let keywords = raw.keywords.iter().map(|word| word.to_ascii_lowercase()).collect();
        Ok(CustomRule { id, description, pattern, keywords, entropy: raw.entropy })
    }
}
