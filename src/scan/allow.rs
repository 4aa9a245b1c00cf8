//! `scan allow`: marks findings as false alarms or as already known, so that scans skip them.

use serde::Serialize;

use super::allow_file::{self, ALLOW_FILE};
use super::finding::Finding;
use super::history::history;
use super::messages::last_typed_message;
use super::staged::staged;
use super::work_tree::work_tree;
use crate::diagnostic::ScanHint;
use crate::error::{Error, Kind, Result};
use crate::project::{Progress, Project, Selection};
use crate::value::MASK;

/// The findings that were added to the allow file.
#[derive(Debug, Serialize)]
pub struct AllowOutcome {
    pub file: &'static str,
    pub allowed: Vec<Finding>,
}

/// The places to search for a fingerprint, from the fastest scan to the slowest.
enum Scope {
    Staged,
    TypedMessage,
    WorkTree,
    History,
}

/// Allows findings by their fingerprints, wherever they are: staged, in a message, in the files, or
/// in history.
pub fn allow(
    project: &Project,
    selection: &Selection,
    fingerprints: &[String],
    progress: &mut dyn Progress,
) -> Result<AllowOutcome> {
    let mut not_found = fingerprints.to_vec();
    let mut to_allow = Vec::new();
    let mut other_fingerprints = Vec::new();
    let mut already_allowed = allow_file::read_entries(project)?;
    for scope in [Scope::Staged, Scope::TypedMessage, Scope::WorkTree, Scope::History] {
        if not_found.is_empty() {
            break;
        }
        let scan = match scope {
            Scope::Staged => staged(project, selection)?,
            Scope::TypedMessage => last_typed_message(project, selection)?,
            Scope::WorkTree => work_tree(project, selection, &[], progress)?,
            Scope::History => history(project, selection, &[], progress)?,
        };
        let (wanted, others): (Vec<_>, Vec<_>) =
            scan.findings.into_iter().partition(|finding| not_found.contains(&finding.fingerprint));
        not_found.retain(|typed| wanted.iter().all(|finding| finding.fingerprint != *typed));
        to_allow.extend(wanted);
        already_allowed.extend(scan.allowed_fingerprints);
        other_fingerprints.extend(others.into_iter().map(|finding| finding.fingerprint));
    }
    // The fingerprint of a random token is also its entry in the file. That of a guessable secret
    // does not say which secret it means, so it counts only if a scan has found it.
    if let Some(typed) = not_found.iter().find(|typed| !already_allowed.contains(*typed)) {
        return Err(unknown_fingerprint(typed, &other_fingerprints));
    }
    Ok(AllowOutcome { file: ALLOW_FILE, allowed: allow_file::append(project, to_allow, progress)? })
}

/// The error for a fingerprint that the user `typed`. It suggests a similar one from `existing`.
fn unknown_fingerprint(typed: &str, existing: &[String]) -> Error {
    // The user may have typed the secret itself, which must not be printed.
    let is_fingerprint =
        typed.len() <= 18 && typed.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let printable = if is_fingerprint { typed } else { MASK };
    Error::new(Kind::Usage, format!("no finding has the fingerprint {printable}"))
        .hint(ScanHint::ListFingerprints)
        .suggest(typed, existing.iter().map(String::as_str))
}

/// Allows every current finding, so that later scans report only new secrets.
pub fn allow_all(
    project: &Project,
    selection: &Selection,
    with_history: bool,
    progress: &mut dyn Progress,
) -> Result<AllowOutcome> {
    let mut findings = work_tree(project, selection, &[], progress)?.findings;
    findings.extend(staged(project, selection)?.findings);
    if with_history {
        findings.extend(history(project, selection, &[], progress)?.findings);
    }
    Ok(AllowOutcome { file: ALLOW_FILE, allowed: allow_file::append(project, findings, progress)? })
}
