//! Turns occurrences of secrets into findings: drops the allowed ones, and masks the rest.

use std::collections::HashMap;

use super::allowances::Allowances;
use super::detect::{Detector, Evidence, Occurrence, OwnSecrets, ReadOptions};
use super::finding::{Finding, Fingerprint, Scan, Skipped, Source};
use crate::config::ScanSettings;
use crate::crypto::digest;
use crate::error::Result;
use crate::git::LfsStore;
use crate::project::Project;
use crate::secret::{Classifier, Redactor};
use crate::value::Value;

/// A detector, with the project's settings for what to skip and what to allow.
pub struct Scanner<'a> {
    pub detector: Detector,
    pub settings: ScanSettings,
    project: Option<&'a Project>,
}

/// The secrets in one version of one file.
pub struct FileSecrets {
    pub path: String,
    pub commit: Option<String>,
    /// This includes the secrets that are not new, because fingerprints are numbered across all
    /// secrets of a file.
    pub candidates: Vec<Candidate>,
}

/// An occurrence that becomes a finding if it is new and not allowed.
pub struct Candidate {
    pub occurrence: Occurrence,
    pub is_new: bool,
}

impl FileSecrets {
    /// For a file on disk, which is not compared with an earlier version.
    pub fn all_new(path: String, occurrences: Vec<Occurrence>) -> Self {
        let as_new = |occurrence| Candidate { occurrence, is_new: true };
        Self { path, commit: None, candidates: occurrences.into_iter().map(as_new).collect() }
    }
}

impl<'a> Scanner<'a> {
    pub fn new(project: &'a Project, own: OwnSecrets) -> Self {
        let mut detector = Detector::new(project.classifier.clone(), own);
        detector.options = ReadOptions {
            allow_paths: project.config.scan.allow_paths.clone(),
            lfs_store: Some(LfsStore::new(project.repo())),
        };
        Self { detector, settings: project.config.scan.clone(), project: Some(project) }
    }

    /// A scanner with default settings, for files that belong to no repository.
    pub fn without_project() -> Self {
        let detector = Detector::new(Classifier::default(), OwnSecrets::none());
        Self { detector, settings: ScanSettings::default(), project: None }
    }

    /// Builds the result of a scan. The findings are in the order of `files`.
    pub fn report(
        &self,
        files: Vec<FileSecrets>,
        files_scanned: usize,
        mut skipped: Vec<Skipped>,
    ) -> Result<Scan> {
        // A history scan skips each version of a file, which is named only once.
        let is_whole_file = |file: &&Skipped| file.is_unopened && file.member.is_none();
        let files_scanned =
            files_scanned.saturating_sub(skipped.iter().filter(is_whole_file).count());
        skipped.sort();
        skipped.dedup();
        if skipped.iter().any(|file| file.member.is_some()) {
            let redactor = self.redactor()?;
            for member in skipped.iter_mut().filter_map(|file| file.member.as_mut()) {
                *member = redactor.text(&Value::new(&*member)).to_string();
            }
        }
        Ok(Scan { files_scanned, skipped, ..self.report_from(Source::File, files)? })
    }

    pub fn allowances(&self) -> Result<Allowances<'_>> {
        Allowances::load(self.project, &self.settings)
    }

    pub fn redactor(&self) -> Result<Redactor> {
        match self.project {
            Some(project) => project.redactor(&self.detector.own.current),
            None => Ok(Redactor::by_shape()),
        }
    }

    /// Like `report`, for any kind of text. The result has only the findings and the allowed count.
    pub fn report_from(&self, source: Source, files: Vec<FileSecrets>) -> Result<Scan> {
        let mut scan = Scan::default();
        if files.is_empty() {
            return Ok(scan);
        }
        let allowances = self.allowances()?;
        let redactor = self.redactor()?;
        let redact = |member: &str| redactor.text(&Value::new(member));
        let mut numbering = Numbering::default();
        for FileSecrets { path, commit, candidates } in files {
            for Candidate { occurrence, is_new } in candidates {
                let fingerprint = Fingerprint::new(&path, &occurrence);
                let number = numbering.number_for(&fingerprint);
                if !is_new {
                    continue;
                }
                let printable = if source == Source::File {
                    fingerprint.printable(number)
                } else {
                    fingerprint.printable(place_in_message(commit.as_deref(), &occurrence))
                };
                if allowances.allows(source, &path, commit.as_deref(), &occurrence) {
                    scan.allowed += 1;
                    scan.allowed_fingerprints.push(printable);
                    continue;
                }
                let mut extent = occurrence.position.extent;
                if fingerprint.is_guessable() {
                    extent = extent.first_character();
                }
                scan.findings.push(Finding {
                    source,
                    extent,
                    path: path.clone(),
                    member: occurrence.member.as_deref().map(redact),
                    line: occurrence.line,
                    description: describe(&occurrence),
                    rule: occurrence.rule,
                    variable: occurrence.name,
                    excerpt: redactor.prefix_and_mask(&occurrence.prefix),
                    fingerprint: printable,
                    commit: commit.clone(),
                    allow_entry: fingerprint.allow_entry(),
                });
            }
        }
        Ok(scan)
    }
}

/// Identifies a guessable secret in a message. A number would differ in each range of commits.
fn place_in_message(commit: Option<&str>, found: &Occurrence) -> String {
    let commit = commit.unwrap_or_default();
    digest(format!("{commit}:{}:{}", found.line, found.position.extent.column).as_bytes(), 5)
}

/// The description in a finding, such as "password in DB_PASS".
fn describe(occurrence: &Occurrence) -> String {
    match (&occurrence.name, occurrence.evidence) {
        (Some(name), Evidence::OwnSecret) => format!("the value of {name}"),
        (Some(name), _) => format!("{} in {name}", occurrence.description),
        (None, _) => occurrence.description.clone(),
    }
}

/// Numbers the guessable secrets of each file, which all have the same fingerprint id.
#[derive(Default)]
struct Numbering {
    /// For each fingerprint id, the number of each allow entry.
    by_id: HashMap<String, HashMap<String, usize>>,
}

impl Numbering {
    /// Numbers start at 1. A secret that occurs again gets the same number.
    fn number_for(&mut self, fingerprint: &Fingerprint) -> usize {
        let numbers = self.by_id.entry(fingerprint.id.clone()).or_default();
        let next = numbers.len() + 1;
        *numbers.entry(fingerprint.allow_entry()).or_insert(next)
    }
}
