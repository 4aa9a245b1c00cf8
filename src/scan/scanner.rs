//! Turns occurrences of secrets into findings: drops the allowed ones, and masks the rest.

use std::collections::{HashMap, HashSet};

use super::allow_file;
use super::detector::{Detector, Evidence};
use super::finding::{Finding, Fingerprint, Scan, Skipped};
use super::own::OwnSecrets;
use super::read_options::ReadOptions;
use super::stream::Occurrence;
use crate::config::ScanSettings;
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
        let names_members = skipped.iter().any(|file| file.member.is_some());
        let mut scan = Scan { files_scanned, skipped, ..Scan::default() };
        if files.is_empty() && !names_members {
            return Ok(scan);
        }
        let mut allowed_entries = HashSet::new();
        let redactor = match self.project {
            Some(project) => {
                allowed_entries = allow_file::read_entries(project)?;
                project.redactor(&self.detector.own.current)?
            }
            None => Redactor::by_shape(),
        };
        let redact = |member: &str| redactor.text(&Value::new(member));
        for member in scan.skipped.iter_mut().filter_map(|file| file.member.as_mut()) {
            *member = redact(member).to_string();
        }
        let mut numbering = Numbering::default();
        for FileSecrets { path, commit, candidates } in files {
            for Candidate { occurrence, is_new } in candidates {
                let fingerprint = Fingerprint::new(&path, &occurrence);
                let number = numbering.number_for(&fingerprint);
                if !is_new {
                    continue;
                }
                let allow_entry = fingerprint.allow_entry();
                if allowed_entries.contains(&allow_entry) {
                    scan.allowed += 1;
                    continue;
                }
                scan.findings.push(Finding {
                    path: path.clone(),
                    member: occurrence.member.as_deref().map(redact),
                    line: occurrence.line,
                    description: describe(&occurrence),
                    rule: occurrence.rule,
                    variable: occurrence.name,
                    excerpt: redactor.prefix_and_mask(&occurrence.prefix),
                    fingerprint: fingerprint.printable(number),
                    commit: commit.clone(),
                    allow_entry,
                });
            }
        }
        Ok(scan)
    }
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
