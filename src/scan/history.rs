//! Scans commits, for `scan --history` and the pre-push hook. Each blob is read once, and each
//! secret is reported with the first commit that has it.

use std::collections::{HashMap, HashSet};

use super::blobs::{BlobJob, BlobSecrets, ScannedBlobs, scan_blobs};
use super::detect::OwnSecrets;
use super::finding::Scan;
use super::first_seen::SeenSecrets;
use super::introduced::{Changeset, Renames};
use super::messages::MessageSecrets;
use super::missing::{Coverage, Missing};
use super::parallel::join;
use super::scanner::{FileSecrets, Scanner};
use super::versions::{CommitNumber, VersionKey, Versions};
use crate::config::ScanSettings;
use crate::error::Result;
use crate::git::{FileChange, ObjectReader, Repo};
use crate::project::{Progress, Project, Selection};

/// Scans the commits of `revisions`, which are in the syntax of `git log`. If `revisions` is empty,
/// scans every branch and tag.
pub fn history(
    project: &Project,
    selection: &Selection,
    revisions: &[String],
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let arguments = if revisions.is_empty() {
        vec!["--exclude=refs/env/*", "--all"]
    } else {
        ["--end-of-options"].into_iter().chain(revisions.iter().map(String::as_str)).collect()
    };
    scan_commits(project, selection, &arguments, Renames::Report, Coverage::Everything, progress)
}

/// Scans the commits that a push would send and that no remote has yet. `updates` is the input that
/// git gives to a pre-push hook.
pub fn outgoing_commits(
    project: &Project,
    selection: &Selection,
    updates: &str,
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let mut objects = project.repo().scan_reader(1)?;
    let mut pushed = Vec::new();
    let mut already_on_remote = Vec::new();
    for line in updates.lines() {
        // A line is `LOCAL_REF LOCAL_ID REMOTE_REF REMOTE_ID`. It is read from the end, because the
        // local ref may contain spaces, as in `HEAD@{1 day ago}`.
        let fields: Vec<_> = line.rsplit(' ').collect();
        let [remote_id, remote_ref, local_id, ..] = fields[..] else { continue };
        if is_object_id(local_id) && !remote_ref.starts_with("refs/env/") {
            pushed.push(local_id);
        }
        if is_object_id(remote_id) && objects.find(remote_id)?.is_some() {
            already_on_remote.push(remote_id);
        }
    }
    if pushed.is_empty() {
        return Ok(Scan::default());
    }
    let arguments = [pushed, vec!["--not", "--remotes"], already_on_remote].concat();
    scan_commits(project, selection, &arguments, Renames::Ignore, Coverage::LocalWork, progress)
}

/// Whether `text` is the id of a git object. Git sends an id of only zeros for a branch or tag that
/// does not exist.
fn is_object_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.bytes().any(|byte| byte != b'0')
}

/// Scans the commits that `git log` lists for the arguments `revisions`.
fn scan_commits(
    project: &Project,
    selection: &Selection,
    revisions: &[&str],
    renames: Renames,
    coverage: Coverage,
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let repo = project.repo();
    let mut objects = repo.scan_reader(1)?;
    let mut missing = Missing::new(coverage);
    let (history, env_files) = std::thread::scope(|scope| {
        let env_files = scope.spawn(|| repo.search_env_files());
        (History::list(project, revisions, &mut missing, progress), join(env_files))
    });
    let history = history?;
    let own = OwnSecrets::load(project, selection, &env_files?, &mut objects)?;
    let scanner = Scanner::new(project, own);

    let mut skipped = Vec::new();
    let allowed_commits = history.commits_named_in(&scanner.settings);
    let mut plan = history.versions.plan(&scanner.settings, &allowed_commits, &mut skipped);
    for job in plan.first.extract_if(.., |job| missing.contains(job.blob)).collect::<Vec<_>>() {
        missing.add(job.path, job.blob);
    }
    let on_progress = &mut |done, total| progress.count("scanning", done, total);
    let detector = &scanner.detector;
    let (first, messages) = std::thread::scope(|scope| {
        let messages = scope.spawn(|| MessageSecrets::find(repo, detector, revisions));
        let first =
            scan_blobs(repo, detector, &plan.first, &mut objects, &mut missing, on_progress);
        (first, join(messages))
    });
    let first = first?;
    let copies = plan.copies_of(&first.not_clean);
    let in_copies = scan_blobs(repo, detector, &copies, &mut objects, &mut missing, on_progress)?;
    let scanned = ScannedBlobs::merge([first, in_copies]);
    let files_scanned =
        plan.first.iter().chain(&copies).filter(|job| !missing.contains(job.blob)).count();
    skipped.extend(scanned.skipped);
    skipped.extend(missing.report(project)?);

    let files = history.mark_new(repo, &scanner, &scanned.found, renames, &mut objects)?;
    let mut scan = scanner.report(files, files_scanned, skipped)?;
    // The newest finding comes first, as in `git log`.
    scan.findings.reverse();
    messages?.add_to(scan, &scanner)
}

/// The commits to scan, and the versions of files that they add.
struct History {
    /// The ids of the commits, parents first.
    commits: Vec<String>,
    versions: Versions,
}

impl History {
    fn list(
        project: &Project,
        revisions: &[&str],
        missing: &mut Missing,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let repo = project.repo();
        let commits = repo.commit_ids(revisions)?;
        if repo.promisor_remote()?.is_some() {
            missing.list(project, revisions, progress)?;
        }
        let on_progress = &mut |done, total| progress.count("reading commits", done, total);
        if let Some(versions) = Versions::list(repo, &commits, on_progress)? {
            return Ok(Self { commits, versions });
        }
        missing.add_unknown_files();
        let listed = repo.commits_with_present_blobs(revisions)?;
        let commits = listed.iter().map(|commit| commit.id.clone()).collect();
        Ok(Self { commits, versions: Versions::from_commits((0..).zip(listed)) })
    }

    /// The commits that an allow list names.
    fn commits_named_in(&self, settings: &ScanSettings) -> HashSet<CommitNumber> {
        let named = settings.allow.iter().flat_map(|list| &list.commits);
        let named: HashSet<_> = named.map(|id| id.to_ascii_lowercase()).collect();
        let numbered = (0..).zip(&self.commits);
        numbered.filter(|(_, id)| named.contains(*id)).map(|(number, _)| number).collect()
    }

    /// A secret is new only in the first commit that has it in a file, and only if that commit
    /// introduces it. `found` is sorted from the oldest commit to the newest.
    fn mark_new(
        &self,
        repo: &Repo,
        scanner: &Scanner,
        found: &[BlobSecrets<VersionKey>],
        renames: Renames,
        objects: &mut ObjectReader,
    ) -> Result<Vec<FileSecrets>> {
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let allowances = scanner.allowances()?;
        let mut seen = SeenSecrets::default();
        let mut first_seen = Vec::new();
        for blob in found {
            let commit = &self.commits[blob.job.key.commit as usize];
            let are_first = seen.add_version(&allowances, blob.job.path, commit, &blob.occurrences);
            if are_first.contains(&true) {
                first_seen.push((commit, blob, are_first));
            }
        }
        let by_commit: Vec<_> = first_seen.chunk_by(|a, b| a.0 == b.0).collect();
        let ids: Vec<_> = by_commit.iter().map(|blobs| blobs[0].0.as_str()).collect();
        let changes = changes_of(repo, &ids)?;

        let mut files = Vec::new();
        for (blobs, changes) in by_commit.into_iter().zip(changes) {
            let mut changeset = Changeset::new(&scanner.detector, &allowances, &changes, renames);
            let by_blob: HashMap<_, _> = changes
                .iter()
                .filter_map(|change| {
                    Some(((change.path.as_str(), change.blob.as_deref()?), change))
                })
                .collect();
            for (commit, BlobSecrets { job, occurrences }, are_first) in blobs {
                let BlobJob { path, blob, .. } = **job;
                let added = FileChange::added(path, blob);
                let change = by_blob.get(&(path, blob)).copied().unwrap_or(&added);
                let mut candidates = changeset.mark_new(change, occurrences.clone(), objects)?;
                for (candidate, is_first) in candidates.iter_mut().zip(are_first) {
                    candidate.is_new &= is_first;
                }
                let commit = Some(commit.to_string());
                files.push(FileSecrets { path: path.to_owned(), commit, candidates });
            }
        }
        Ok(files)
    }
}

/// The changes of each of the commits `ids`. A commit that a partial clone cannot compare with its
/// parents has none, so that in doubt a secret is reported.
fn changes_of(repo: &Repo, ids: &[&str]) -> Result<Vec<Vec<FileChange>>> {
    if let Some(commits) = repo.changes_of(ids.iter().copied())? {
        return Ok(commits.into_iter().map(|commit| commit.changes).collect());
    }
    let changes = |id: &&str| {
        let commits = repo.changes_of([*id].into_iter())?.unwrap_or_default();
        Ok(commits.into_iter().flat_map(|commit| commit.changes).collect())
    };
    ids.iter().map(changes).collect()
}
