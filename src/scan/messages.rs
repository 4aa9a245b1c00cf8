//! Scans the messages of commits and annotated tags, and the message of a commit that is being made.
//!
//! All commit messages have the same path in their findings. So a secret that is allowed when the
//! `commit-msg` hook reports it stays allowed in a push, and after a rebase.

use std::path::Path;

use super::detect::{Detector, Occurrence, OwnSecrets};
use super::env_search::EnvSearch;
use super::finding::{Scan, Source, tag_message_path};
use super::scanner::{FileSecrets, Scanner};
use crate::diagnostic::ScanHint;
use crate::error::{Error, Result};
use crate::fs;
use crate::git::Repo;
use crate::project::{Project, Selection};
use crate::value::Value;

/// A message is scanned with the rules for a document at this path.
const RULES_PATH: &str = "README.md";
const COMMIT_MESSAGE_PATH: &str = "(commit message)";
/// The files in the git directory that git gives to the `commit-msg` hook.
const MESSAGE_FILES: [&str; 2] = ["COMMIT_EDITMSG", "MERGE_MSG"];

/// The messages that have secrets.
#[derive(Default)]
pub struct MessageSecrets {
    commits: Vec<FileSecrets>,
    /// Each has the name of its tag as the path. That name is not redacted yet.
    tags: Vec<FileSecrets>,
}

impl MessageSecrets {
    /// Scans the commits that `git rev-list` gives for `revisions`, and the tags that they name.
    pub fn find(repo: &Repo, detector: &Detector, revisions: &[&str]) -> Result<Self> {
        let mut found = Self::default();
        // Each of these commits must be reworded, so a secret is reported for all that have it.
        repo.for_each_commit_message(revisions, |id, message| {
            let secrets = secrets_in(repo, detector, COMMIT_MESSAGE_PATH, message);
            let in_commit = |secrets| FileSecrets { commit: Some(id.to_owned()), ..secrets };
            found.commits.extend(secrets.map(in_commit));
        })?;
        for tag in repo.tags_in(revisions)? {
            found.tags.extend(secrets_in(repo, detector, &tag.name, &tag.message));
        }
        Ok(found)
    }

    /// Adds the findings that are not allowed to `scan`.
    pub fn add_to(mut self, mut scan: Scan, scanner: &Scanner) -> Result<Scan> {
        if !self.tags.is_empty() {
            let redactor = scanner.redactor()?;
            for tag in &mut self.tags {
                tag.path = tag_message_path(&redactor.text(&Value::new(&tag.path)));
            }
        }
        for (source, messages) in
            [(Source::CommitMessage, self.commits), (Source::TagMessage, self.tags)]
        {
            let found = scanner.report_from(source, messages)?;
            scan.findings.extend(found.findings);
            scan.allowed += found.allowed;
            scan.allowed_fingerprints.extend(found.allowed_fingerprints);
        }
        Ok(scan)
    }
}

fn secrets_in(repo: &Repo, detector: &Detector, path: &str, message: &[u8]) -> Option<FileSecrets> {
    let mut occurrences = detector.read_whole(RULES_PATH, message);
    occurrences.retain(|occurrence| !is_change_id(occurrence) && !is_commit_id(repo, occurrence));
    (!occurrences.is_empty()).then(|| FileSecrets::all_new(path.to_owned(), occurrences))
}

/// Whether this is the id that Gerrit adds to each message, which a project's own rule may match.
fn is_change_id(occurrence: &Occurrence) -> bool {
    let id = occurrence.position.line_text().and_then(|line| line.strip_prefix(b"Change-Id: I"));
    id.is_some_and(|id| id.trim_ascii_end().iter().all(u8::is_ascii_hexdigit))
}

/// Whether this is the id of a commit, as in "Revert API token: ID". In doubt it is not.
fn is_commit_id(repo: &Repo, occurrence: &Occurrence) -> bool {
    let id = String::from_utf8_lossy(occurrence.secret.expose());
    let exists = || repo.scan_reader(1)?.find(&id);
    matches!(id.len(), 40 | 64)
        && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        && matches!(exists(), Ok(Some(_)))
}

/// Scans the message in `file`, which git has given to the `commit-msg` hook.
pub fn commit_message(project: &Project, selection: &Selection, file: &Path) -> Result<Scan> {
    let text = read_message(file)?;
    // Git sets this variable for its hooks. `pre-commit` has just printed the same notes.
    let load = || load_scanner(project, selection);
    let is_in_hook = std::env::var_os("GIT_INDEX_FILE").is_some();
    let scanner = if is_in_hook { project.notes.muted(load)? } else { load()? };
    let find = |text: &str| {
        secrets_in(project.repo(), &scanner.detector, COMMIT_MESSAGE_PATH, text.as_bytes())
    };
    // Nearly every file has no secret at all, and then git need not be asked for its config.
    let secrets = match find(&text) {
        Some(_) => find(&project.repo().cleaned_message(&text)?),
        None => None,
    };
    let scan = report_message(&scanner, secrets)?;
    if !scan.findings.is_empty() {
        let file = fs::real_path(&std::path::absolute(file).unwrap_or(file.to_owned()));
        project.notes.hint(ScanHint::EditKeptMessage { file: file.display().to_string() });
    }
    Ok(scan)
}

/// Scans the message that was typed last, so that `scan allow` finds what the hook has refused.
pub fn last_typed_message(project: &Project, selection: &Selection) -> Result<Scan> {
    let files = MESSAGE_FILES.map(|name| project.repo().git_dir.join(name));
    let existing = files.iter().filter(|file| file.is_file());
    let Some(file) = existing.max_by_key(|file| fs::modified_at(file)) else {
        return Ok(Scan::default());
    };
    let scanner = load_scanner(project, selection)?;
    let text = read_message(file)?;
    report_message(
        &scanner,
        secrets_in(project.repo(), &scanner.detector, COMMIT_MESSAGE_PATH, text.as_bytes()),
    )
}

fn read_message(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).map_err(|cause| Error::io("read", file, cause))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn load_scanner<'a>(project: &'a Project, selection: &Selection) -> Result<Scanner<'a>> {
    let mut objects = project.repo().scan_reader(1)?;
    let env_files = EnvSearch::start(project)?.finish(std::iter::empty())?;
    Ok(Scanner::new(project, OwnSecrets::load(project, selection, &env_files, &mut objects)?))
}

fn report_message(scanner: &Scanner, secrets: Option<FileSecrets>) -> Result<Scan> {
    let found = MessageSecrets { commits: Vec::from_iter(secrets), tags: Vec::new() };
    found.add_to(Scan { files_scanned: 1, ..Scan::default() }, scanner)
}
