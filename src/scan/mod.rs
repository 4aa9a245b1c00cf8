//! Finds secrets in what is about to be committed.
//!
//! A source yields blobs, the `Detector` finds secrets in any bytes, and this turns what it found
//! into findings that can be printed.

mod detector;
mod own;
mod staged;

use std::ops::Range;

use serde::Serialize;
pub use staged::staged;

use crate::secret::{Redactor, Shown};
use crate::value::Value;
use detector::Hit;

#[derive(Debug, Default, Serialize)]
pub struct Scan {
    pub findings: Vec<Finding>,
    pub files_scanned: usize,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub path: String,
    pub line: usize,
    pub rule: &'static str,
    pub description: String,
    /// The variable whose value this is, for one of the project's own secrets.
    pub variable: Option<String>,
    /// The line, with every secret in it masked.
    pub excerpt: Shown,
    /// The same wherever in its file the secret moves.
    pub fingerprint: String,
    /// `None` for what is not committed yet.
    pub commit: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

/// `hits` are all those in `text`, in order; `wanted` picks the ones to report.
fn findings(
    path: &str,
    text: &[u8],
    hits: &[Hit],
    wanted: impl Fn(&Hit) -> bool,
    redactor: &Redactor,
) -> Vec<Finding> {
    let (mut line, mut counted_to) = (1, 0);
    let finding = |(index, hit): (usize, &Hit)| {
        line += memchr::memchr_iter(b'\n', &text[counted_to..hit.range.start]).count();
        counted_to = hit.range.start;
        // A token is too random to guess from a hash. A project's own password may not be, so
        // there the variable's name stands in for it.
        let identity = hit.variable.as_ref().map_or(&text[hit.range.clone()], String::as_bytes);
        Finding {
            path: path.to_owned(),
            line,
            rule: hit.rule,
            description: hit
                .variable
                .as_ref()
                .map_or(hit.description.to_owned(), |name| format!("the value of {name}")),
            variable: hit.variable.clone(),
            excerpt: excerpt(
                text,
                &hit.range,
                index.checked_sub(1).map(|i| hits[i].range.end),
                redactor,
            ),
            fingerprint: crate::crypto::digest(
                &[hit.rule.as_bytes(), path.as_bytes(), identity].join(&0),
                16,
            ),
            commit: None,
        }
    };
    hits.iter().enumerate().filter(|(_, hit)| wanted(hit)).map(finding).collect()
}

/// What leads up to the secret on its line, then the mask. What follows may be more of it.
fn excerpt(
    text: &[u8],
    secret: &Range<usize>,
    last_secret_end: Option<usize>,
    redactor: &Redactor,
) -> Shown {
    const WIDTH: usize = 100;
    let from = secret.start.saturating_sub(WIDTH);
    let line_start = memchr::memrchr(b'\n', &text[from..secret.start]).map(|at| from + at + 1);
    // A lead that was cut could start inside another secret, where nothing would recognise it.
    let start = line_start
        .or((from == 0).then_some(0))
        .filter(|start| last_secret_end.is_none_or(|end| end <= *start));
    let lead = String::from_utf8_lossy(&text[start.unwrap_or(secret.start)..secret.start]);
    redactor.lead_to_secret(&Value::new(lead.trim_start()))
}
