//! What a scan reports, and the fingerprints that identify findings.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;

use super::detect::{Extent, Occurrence};
use crate::crypto::digest;
use crate::secret::{Redacted, count_random_chars};

/// Stands between an archive and the path of its member, as in Java's URLs.
pub const MEMBER_SEPARATOR: &str = "!/";

const TAG_PATH_START: &str = "(message of tag ";

/// What a finding in the message of a tag has as its path.
pub fn tag_message_path(name: &Redacted) -> String {
    format!("{TAG_PATH_START}{name})")
}

/// `PATH`, or `PATH!/MEMBER` for the member of an archive.
pub fn location(path: &str, member: Option<&str>) -> String {
    match member {
        Some(member) => format!("{path}{MEMBER_SEPARATOR}{member}"),
        None => path.to_owned(),
    }
}

/// What was found in one version of one file.
#[derive(Default)]
pub struct Contents {
    pub occurrences: Vec<Occurrence>,
    /// The file or its members, if they could not be scanned.
    pub skipped: Vec<Skipped>,
}

/// The result of a scan.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Scan {
    pub findings: Vec<Finding>,
    /// The number of files scanned. A history scan counts each version of a file.
    pub files_scanned: usize,
    /// The number of findings that are not reported because they are allowed.
    pub allowed: usize,
    #[serde(skip)]
    pub(super) allowed_fingerprints: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// The kind of text that has a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    File,
    CommitMessage,
    TagMessage,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub source: Source,
    /// The file, or else `(commit message)` or `(message of tag NAME)`.
    pub path: String,
    /// If `path` is an archive, the path of the file in it. `line` is then a line of that file.
    pub member: Option<Redacted>,
    pub line: usize,
    /// For a guessable secret it covers one character, because the length would help to guess it.
    #[serde(skip)]
    pub extent: Extent,
    pub rule: String,
    pub description: String,
    /// The variable that has the secret as its value, or that the secret is assigned to.
    pub variable: Option<String>,
    /// The redacted text before the secret, followed by a mask. The rest of the line is left out,
    /// because it could be part of the secret.
    pub excerpt: Redacted,
    pub fingerprint: String,
    /// The first commit that has the secret. Set only when commits are scanned.
    pub commit: Option<String>,
    /// The entry that `scan allow` writes to the allow file for this finding.
    #[serde(skip)]
    pub(super) allow_entry: String,
}

impl Finding {
    /// The redacted name of the tag, for a finding in a tag's message.
    pub fn tag_name(&self) -> Option<&str> {
        let name = self.path.strip_prefix(TAG_PATH_START)?.strip_suffix(')');
        name.filter(|_| self.source == Source::TagMessage)
    }

    pub fn location(&self) -> String {
        location(&self.path, self.member.as_ref().map(Redacted::as_str))
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    /// If `path` is an archive and only a file in it was skipped, the path of that file.
    // `Scanner::report` redacts it.
    pub member: Option<String>,
    pub reason: String,
    /// True if the file could not be read.
    pub is_error: bool,
    /// True for content that could not be unpacked or is not downloaded, which is not an error.
    pub is_unopened: bool,
}

impl Skipped {
    pub(super) fn on_purpose(path: &str, reason: impl ToString) -> Self {
        let (path, reason) = (path.to_owned(), reason.to_string());
        Self { path, member: None, reason, is_error: false, is_unopened: false }
    }

    /// A file that matches the setting `scan.allow_paths`.
    pub(super) fn by_settings(path: &str) -> Self {
        Self::on_purpose(path, "it matches scan.allow_paths")
    }

    pub(super) fn unreadable(path: &str, reason: impl ToString) -> Self {
        Self { is_error: true, ..Self::on_purpose(path, reason) }
    }

    pub(super) fn unopened(path: &str, reason: impl ToString) -> Self {
        Self { is_unopened: true, ..Self::on_purpose(path, reason) }
    }

    pub fn location(&self) -> String {
        location(&self.path, self.member.as_deref())
    }
}

impl Scan {
    /// Whether every file that should be scanned could be read.
    pub fn is_complete(&self) -> bool {
        self.skipped.iter().all(|skipped| !skipped.is_error)
    }
}

/// A secret with at least this many random characters cannot be guessed from its hash.
const UNGUESSABLE_RANDOM_CHARS: usize = 20;

/// Identifies a secret in a file, independently of its line.
///
/// Fingerprints are printed in CI logs and tickets, so they must not help anyone to guess a secret.
pub struct Fingerprint {
    /// For a random token, a hash of the path and the token. For a guessable secret, a hash of the
    /// path only. The name of an archive's member may be guessable too, so it is hashed only
    /// together with the secret.
    pub id: String,
    /// A short hash that distinguishes a guessable secret from others in the same file. It is never
    /// printed. It is written only to the allow file, which is committed with the secret itself.
    checksum: Option<String>,
}

impl Fingerprint {
    pub fn new(path: &str, occurrence: &Occurrence) -> Self {
        let secret = occurrence.secret.expose();
        let hash = |parts: &[&[u8]], digits| digest(&parts.join(&0), digits);
        let is_random = count_random_chars(secret) >= UNGUESSABLE_RANDOM_CHARS;
        let secret = &match &occurrence.member {
            Some(member) => [member.as_bytes(), secret].join(&0),
            None => secret.to_vec(),
        };
        if is_random {
            return Self { id: hash(&[path.as_bytes(), secret], 12), checksum: None };
        }
        let id = hash(&[path.as_bytes()], 12);
        Self { checksum: Some(hash(&[id.as_bytes(), secret], 5)), id }
    }

    pub fn is_guessable(&self) -> bool {
        self.checksum.is_some()
    }

    /// The form for the allow file: `ID` or `ID:CHECKSUM`.
    pub fn allow_entry(&self) -> String {
        match &self.checksum {
            Some(checksum) => format!("{}:{checksum}", self.id),
            None => self.id.clone(),
        }
    }

    /// The form for output: `ID`, or `ID-NUMBER` for a guessable secret. `number` tells the
    /// guessable secrets of one path apart.
    pub fn printable(&self, number: impl Display) -> String {
        match self.checksum {
            Some(_) => format!("{}-{number}", self.id),
            None => self.id.clone(),
        }
    }
}
