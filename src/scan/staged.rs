//! `scan --staged`: the secrets that the next commit would introduce.

use std::collections::BTreeSet;

use super::blobs::{BlobJob, BlobSecrets, scan_blobs};
use super::conflict_markers::check_no_conflict_markers;
use super::detect::{Detector, Evidence, Occurrence, OwnSecrets, is_placeholder};
use super::env_search::EnvSearch;
use super::finding::{Scan, Skipped};
use super::introduced::{Changeset, Renames};
use super::missing::{Coverage, Missing};
use super::parallel::join;
use super::scanner::{FileSecrets, Scanner};
use crate::diagnostic::ScanHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::TreePath;
use crate::git::{FileChange, ObjectReader, Repo};
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::secret::{Classifier, Strength, strength};
use crate::value::{Content, SIZE_LIMIT, Value};

/// Scans the changes in git's index.
pub fn staged(project: &Project, selection: &Selection) -> Result<Scan> {
    let repo = project.repo();
    // This comes first, because the bisect can end while the index is read.
    let trial_files = project.store.files_of_other_bisect().unwrap_or_default();
    // Starting git and reading the index take as long as building the scanner, so both run at once.
    let (listed, prepared) = std::thread::scope(|scope| {
        let listed = scope.spawn(|| list_changes(repo));
        let prepared = EnvSearch::start(project).and_then(|search| {
            let own = OwnSecrets::load_without_exemptions(project, selection, &search.expected)?;
            Ok((search, Scanner::new(project, own)))
        });
        (join(listed), prepared)
    });
    let (changes, mut objects) = listed?;
    let (env_search, mut scanner) = prepared?;
    check_no_trial_file(&changes, &trial_files)?;
    check_no_conflict_markers(&changes, &mut objects)?;
    let expected = env_search.expected.clone();
    let env_files = env_search.finish(changes.iter().map(|change| change.path.as_str()))?;
    if env_files != expected {
        let own = OwnSecrets::load_without_exemptions(project, selection, &env_files)?;
        scanner = Scanner::new(project, own);
    }

    // The key of a job is its index in `changes`.
    let mut jobs = Vec::new();
    let mut skipped = Vec::new();
    for (key, FileChange { path, blob, .. }) in changes.iter().enumerate() {
        let Some(blob) = blob else { continue };
        if scanner.settings.allows_path(path) {
            skipped.push(Skipped::by_settings(path));
        } else {
            jobs.push(BlobJob { path, blob, key, is_always_kept: true });
        }
    }
    let mut missing = Missing::new(Coverage::LocalWork);
    let mut scan = |detector: &Detector, objects: &mut ObjectReader| {
        scan_blobs(repo, detector, &jobs, objects, &mut missing, &mut |_, _| {})
    };
    let mut scanned = scan(&scanner.detector, &mut objects)?;
    // Most commits have none of the project's values, and need not know which of them are exempt.
    if !scanned.found.is_empty() {
        scanner.detector.own.load_exemptions(project, &env_files, &mut objects)?;
        let mut occurrences = scanned.found.iter().flat_map(|blob| &blob.occurrences);
        if occurrences.any(|occurrence| occurrence.evidence == Evidence::OwnSecret) {
            scanned = scan(&scanner.detector, &mut objects)?;
        }
    }
    let mut found = scanned.found;
    skipped.extend(scanned.skipped);
    let files_scanned = jobs.iter().filter(|job| !missing.contains(job.blob)).count();
    skipped.extend(missing.report(project)?);
    // A new file in which nothing was found may still be an env file that git should ignore.
    for job in jobs.iter().filter(|job| changes[job.key].previous_versions.is_empty()) {
        if let Err(position) = found.binary_search_by_key(&job.key, |blob| blob.job.key)
            && let Some(occurrence) = secret_in_ignored_env_file(project, job, &mut objects)?
        {
            found.insert(position, BlobSecrets { job, occurrences: vec![occurrence] });
        }
    }

    if found.is_empty() {
        return scanner.report(Vec::new(), files_scanned, skipped);
    }
    let allowances = scanner.allowances()?;
    let mut changeset = Changeset::new(&scanner.detector, &allowances, &changes, Renames::Ignore);
    let mut files = Vec::new();
    for BlobSecrets { job, occurrences } in found {
        let change = &changes[job.key];
        let candidates = changeset.mark_new(change, occurrences, &mut objects)?;
        files.push(FileSecrets { path: change.path.clone(), commit: None, candidates });
    }
    scanner.report(files, files_scanned, skipped)
}

/// The staged changes, and a reader for their blobs, which starts while git reads the index.
fn list_changes(repo: &Repo) -> Result<(Vec<FileChange>, ObjectReader)> {
    let listing = repo.start_listing_staged()?;
    let mut objects = repo.scan_reader(1)?;
    Ok((listing.finish(&mut objects)?, objects))
}

/// `git commit -a` during a bisect would commit the old values of a trial.
fn check_no_trial_file(changes: &[FileChange], trial_files: &BTreeSet<TreePath>) -> Result<()> {
    let is_staged = |file: &&TreePath| changes.iter().any(|change| change.path == file.as_str());
    let staged = Vec::from_iter(trial_files.iter().filter(is_staged));
    if staged.is_empty() {
        return Ok(());
    }
    let message = format!(
        "a running bisect has rewritten {}, so the commit could get a trial's values",
        comma_list(staged)
    );
    Err(Error::new(Kind::Refused, message).hint(ScanHint::StageAgainAfterBisect))
}

/// The first secret of an ignored env file that was added with `git add -f`. The file is ignored
/// for a reason, so values that are too weak for the detector count too.
fn secret_in_ignored_env_file(
    project: &Project,
    job: &BlobJob<usize>,
    objects: &mut ObjectReader,
) -> Result<Option<Occurrence>> {
    let Some(path) = TreePath::new(job.path).filter(is_layer_name) else { return Ok(None) };
    if objects.find(job.blob)?.is_none_or(|blob| blob.size > SIZE_LIMIT as u64) {
        return Ok(None);
    }
    let Some(blob) = objects.read(job.blob)? else { return Ok(None) };
    let Ok(document) = Document::parse(&path, &Content::new(blob.bytes)) else { return Ok(None) };
    match first_masked_value(&project.classifier, &document) {
        Some(occurrence) if project.repo().would_ignore(&path)? => Ok(Some(occurrence)),
        _ => Ok(None),
    }
}

/// The first value that git env would mask, other than common passwords and placeholders.
fn first_masked_value(classifier: &Classifier, document: &Document) -> Option<Occurrence> {
    let is_real = |secret: &Value| {
        strength(secret.expose().as_bytes()) > Strength::Common && !is_placeholder(secret.expose())
    };
    document.entries.iter().find_map(|entry| {
        let secrets = classifier.secrets_in(&entry.key, &entry.template.expand_without_variables());
        let secret = secrets.into_iter().find(is_real)?;
        Some(Occurrence {
            member: None,
            line: entry.line,
            rule: "ignored-env-file".into(),
            description: "a secret in a file that git should ignore".into(),
            name: Some(entry.key.clone()),
            evidence: Evidence::Context,
            secret: Content::new(secret.expose()),
            prefix: Value::new(format!("{}=", entry.key)),
            position: Default::default(),
        })
    })
}
