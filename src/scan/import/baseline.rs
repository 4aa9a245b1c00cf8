//! Converts a baseline of detect-secrets. An entry has the SHA-1 of the text that a plugin matched.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use sha1::{Digest, Sha1};

use super::conversion::Conversion;
use super::scanned_files::{NO_FINDING, NO_SUCH_FILE, ScannedFiles, entry_path};
use super::sources::SourceFile;
use crate::config::AllowList;
use crate::error::{Error, Kind, Result};
use crate::scan::detect::Occurrence;
use crate::scan::scanner::FileSecrets;

/// No plugin matches a longer start of a secret.
const MAX_PREFIX_LENGTH: usize = 4096;

#[derive(Deserialize)]
pub struct Baseline {
    results: BTreeMap<String, Vec<Entry>>,
    #[serde(default)]
    filters_used: Vec<Filter>,
    /// The filters before version 1.0.
    exclude: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Deserialize)]
struct Entry {
    hashed_secret: String,
    line_number: Option<usize>,
    /// The answer of an audit.
    is_secret: Option<bool>,
    /// Whether the provider has accepted the secret.
    #[serde(default)]
    is_verified: bool,
}

#[derive(Deserialize)]
struct Filter {
    path: String,
    #[serde(default)]
    pattern: Vec<String>,
}

impl Entry {
    fn is_real(&self) -> bool {
        self.is_secret.unwrap_or(self.is_verified)
    }

    /// Whether the hash is of a part of the secret, as `ghp` is of any GitHub token, or of the
    /// quoted text around it. Such a hash needs the line to identify a secret.
    fn describes(&self, found: &Occurrence) -> bool {
        if self.line_number != Some(found.line) {
            return false;
        }
        let secret = found.secret.expose();
        let prefixes = (1..=secret.len().min(MAX_PREFIX_LENGTH)).map(|end| &secret[..end]);
        let header = secret.split(|byte| *byte == b'-').find(|piece| !piece.is_empty());
        let line = found.position.line_text().unwrap_or_default();
        let quoted = line.split(|byte| b"\"'`".contains(byte));
        let around = quoted.filter(|text| memchr::memmem::find(text, secret).is_some());
        prefixes.chain(header).chain(around).any(|text| sha1_hex(text) == self.hashed_secret)
    }
}

fn sha1_hex(text: &[u8]) -> String {
    Sha1::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Baseline {
    pub fn parse(source: &SourceFile) -> Result<Self> {
        serde_json::from_str(&source.text).map_err(|cause| {
            // The parser's own message would quote the file.
            let problem = "this is not a baseline of detect-secrets";
            Error::at(Kind::Syntax, &source.name, cause.line(), problem)
        })
    }

    pub fn convert(&self, source: &SourceFile, files: &mut ScannedFiles) -> Result<Conversion> {
        let mut out = Conversion::default();
        let hashes = self.results.values().flatten().map(|entry| &entry.hashed_secret);
        let patterns = self.filters_used.iter().flat_map(|filter| &filter.pattern);
        let old_patterns = self.exclude.iter().flat_map(BTreeMap::values).flatten();
        out.harmless_texts = hashes.chain(patterns).chain(old_patterns).cloned().collect();
        self.convert_filters(&mut out);
        let commit = files.last_commit(source.tree_path.as_ref(), &source.text)?;
        for (name, entries) in &self.results {
            let item = |entry: &Entry| match entry.line_number {
                Some(line) => format!("{name}:{line}"),
                None => name.clone(),
            };
            let Some(path) = entry_path(name) else {
                out.leave_out(name, "its path is not relative to the work tree");
                continue;
            };
            let now = files.secrets(None, &path)?.map(<[_]>::to_vec);
            let then = files.secrets(commit.as_deref(), &path)?;
            let is_missing = now.is_none() && then.is_none();
            let then = then.unwrap_or_default();
            let mut by_hash = BTreeMap::new();
            for found in then.iter().chain(now.iter().flatten()) {
                by_hash.insert(sha1_hex(found.secret.expose()), found);
            }
            let secrets_of = |entry: &Entry| -> Vec<&Occurrence> {
                if let Some(found) = by_hash.get(&entry.hashed_secret) {
                    return vec![found];
                }
                let described: Vec<_> =
                    then.iter().filter(|found| entry.describes(found)).collect();
                if described.len() == 1 || entry.is_real() { described } else { Vec::new() }
            };
            // Several plugins may list one secret, and one audit that calls it real is enough.
            let real = entries.iter().filter(|entry| entry.is_real()).flat_map(&secrets_of);
            let real: HashSet<_> = real.map(|found| found.secret.expose()).collect();
            for entry in entries {
                let found = secrets_of(entry);
                if entry.is_real() || found.iter().any(|found| real.contains(found.secret.expose()))
                {
                    out.leave_out(item(entry), "the baseline says that it is a real secret");
                } else if found.is_empty() {
                    out.leave_out(item(entry), if is_missing { NO_SUCH_FILE } else { NO_FINDING });
                } else {
                    let found = found.into_iter().cloned().collect();
                    out.secrets.push(FileSecrets::all_new(path.to_string(), found));
                }
            }
        }
        Ok(out)
    }

    fn convert_filters(&self, out: &mut Conversion) {
        let mut convert = |kind: &str, patterns: &[String]| {
            let item = format!("the filter {kind}");
            let mut list = AllowList::default();
            let field = match kind {
                "should_exclude_file" | "files" => &mut list.paths,
                "should_exclude_line" | "lines" => &mut list.lines,
                "should_exclude_secret" => &mut list.values,
                _ => return out.leave_out(item, "git env has no such filter"),
            };
            *field = out.patterns(&item, patterns, false);
            if !field.is_empty() {
                out.lists.push((item, list));
            }
        };
        for filter in &self.filters_used {
            // Every baseline lists these built-in filters, which nobody has chosen.
            let name = filter.path.trim_start_matches("detect_secrets.filters.");
            if !["allowlist.", "common.", "heuristic."].iter().any(|group| name.starts_with(group))
            {
                convert(name.trim_start_matches("regex."), &filter.pattern);
            }
        }
        for (kind, pattern) in self.exclude.iter().flatten() {
            convert(kind, pattern.as_slice());
        }
    }
}
