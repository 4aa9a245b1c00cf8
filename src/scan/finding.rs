//! What a scan reports, and the fingerprints that name a finding.

use schemars::JsonSchema;
use serde::Serialize;

use super::stream::Sighting;
use crate::crypto::digest;
use crate::secret::{Shown, noise_in};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Scan {
    pub findings: Vec<Finding>,
    /// Files, or in history, versions of files.
    pub files_scanned: usize,
    /// Findings that an allowed fingerprint covers.
    pub allowed: usize,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub path: String,
    pub line: usize,
    pub rule: String,
    pub description: String,
    /// The variable that it is the value of, or is assigned to.
    pub variable: Option<String>,
    /// The line up to the secret, redacted, and a mask. What follows could be more of it.
    pub excerpt: Shown,
    pub fingerprint: String,
    /// The first commit that has it. `None` outside history.
    pub commit: Option<String>,
    /// What `scan allow` writes for it.
    #[serde(skip)]
    pub(super) pass: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
    /// Whether it could not be read, as opposed to being left out on purpose.
    pub is_error: bool,
}

impl Scan {
    pub fn is_complete(&self) -> bool {
        self.skipped.iter().all(|skipped| !skipped.is_error)
    }
}

/// Names a secret in a file, on whichever line.
///
/// Fingerprints are printed in CI logs and tickets. One of a random token is a hash of it. One of
/// anything that could be guessed says only which file it is in, and the `check` that tells it from
/// the next password there is written to the allow file alone, beside the value that it allows.
pub struct Fingerprint {
    pub place: String,
    check: Option<String>,
}

impl Fingerprint {
    pub fn of(path: &str, sighting: &Sighting) -> Self {
        let secret = sighting.secret.expose();
        let hash = |parts: &[&[u8]], digits| digest(&parts.join(&0), digits);
        if noise_in(secret) >= 20 {
            return Self { place: hash(&[path.as_bytes(), secret], 12), check: None };
        }
        let place = hash(&[path.as_bytes()], 12);
        Self { check: Some(hash(&[place.as_bytes(), secret], 5)), place }
    }

    pub fn pass(&self) -> String {
        self.check.as_ref().map_or(self.place.clone(), |check| format!("{}:{check}", self.place))
    }
}
