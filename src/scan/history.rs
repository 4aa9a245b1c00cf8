//! Scans commits, for `scan --history` and the pre-push hook. Each blob is read once, and each
//! secret is reported with the first commit that has it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::blobs::{BlobJob, BlobSecrets, scan_blobs};
use super::file_kind::FileKind;
use super::finding::{Scan, Skipped};
use super::introduced::{Changeset, Renames};
use super::messages::MessageSecrets;
use super::own::OwnSecrets;
use super::parallel::join;
use super::scanner::{FileSecrets, Scanner};
use crate::error::Result;
use crate::git::FileChange;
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
    scan_commits(project, selection, &arguments, Renames::Report, progress)
}

/// Scans the commits that a push would send and that no remote has yet. `updates` is the input that
/// git gives to a pre-push hook.
pub fn outgoing_commits(
    project: &Project,
    selection: &Selection,
    updates: &str,
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let mut objects = project.repo().object_reader()?;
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
    scan_commits(project, selection, &arguments, Renames::Ignore, progress)
}

/// Whether `text` is the id of a git object. Git sends an id of only zeros for a branch or tag that
/// does not exist.
fn is_object_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.bytes().any(|byte| byte != b'0')
}

/// Identifies one changed file of one commit. Older commits sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ChangeIndex {
    commit: usize,
    change: usize,
}

/// Scans the commits that `git log` lists for the arguments `revisions`.
fn scan_commits(
    project: &Project,
    selection: &Selection,
    revisions: &[&str],
    renames: Renames,
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let repo = project.repo();
    let mut objects = repo.object_reader()?;
    let (commits, env_files) = std::thread::scope(|scope| {
        let env_files = scope.spawn(|| repo.env_files());
        let commits =
            repo.commits(revisions, |done, total| progress.count("reading commits", done, total));
        (commits, join(env_files))
    });
    let commits = commits?;
    let own = OwnSecrets::load(project, selection, &env_files?, &mut objects)?;
    let scanner = Scanner::new(project, own);

    let mut skipped = Vec::new();
    let changes_by_commit = commits.iter().map(|commit| commit.changes.as_slice());
    let jobs = plan_jobs(&scanner, changes_by_commit, &mut skipped);
    let on_progress = &mut |done, total| progress.count("scanning", done, total);
    let detector = &scanner.detector;
    let (found, messages) = std::thread::scope(|scope| {
        let messages = scope.spawn(|| MessageSecrets::find(repo, detector, revisions));
        (scan_blobs(repo, detector, &jobs, &mut objects, &mut skipped, on_progress), join(messages))
    });
    let found = found?;

    // A secret is new only in the first commit that has it in a file, and only if that commit
    // introduces it. `found` is sorted from the oldest commit to the newest.
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    for blobs in found.chunk_by(|a, b| a.key.commit == b.key.commit) {
        let commit = &commits[blobs[0].key.commit];
        let mut changeset = Changeset::new(&scanner.detector, &commit.changes, renames);
        for BlobSecrets { key, occurrences } in blobs {
            let change = &commit.changes[key.change];
            let mut first_seen_here = BTreeSet::new();
            for occurrence in occurrences {
                if seen.insert((&change.path, &occurrence.secret)) {
                    first_seen_here.insert(&occurrence.secret);
                }
            }
            if first_seen_here.is_empty() {
                continue;
            }
            let mut candidates = changeset.mark_new(change, occurrences.clone(), &mut objects)?;
            for candidate in &mut candidates {
                candidate.is_new &= first_seen_here.contains(&candidate.occurrence.secret);
            }
            let path = change.path.clone();
            files.push(FileSecrets { path, commit: Some(commit.id.clone()), candidates });
        }
    }
    let mut scan = scanner.report(files, jobs.len(), skipped)?;
    // The newest finding comes first, as in `git log`.
    scan.findings.reverse();
    messages?.add_to(scan, &scanner)
}

/// The blobs to scan, in the order in which git reads them fastest.
fn plan_jobs<'a>(
    scanner: &Scanner,
    changes_by_commit: impl Iterator<Item = &'a [FileChange]>,
    skipped: &mut Vec<Skipped>,
) -> Vec<BlobJob<'a, ChangeIndex>> {
    let mut versions_by_path = BTreeMap::<&str, Vec<_>>::new();
    for (commit_index, changes) in changes_by_commit.enumerate() {
        for (change_index, FileChange { path, blob, .. }) in changes.iter().enumerate() {
            let versions = versions_by_path.entry(path).or_default();
            if let Some(blob) = blob {
                let key = ChangeIndex { commit: commit_index, change: change_index };
                versions.push(BlobJob { path, blob, key });
            }
        }
    }
    let mut jobs = Vec::new();
    for (path, versions) in versions_by_path {
        if scanner.settings.allows_path(path) {
            skipped.push(Skipped::by_settings(path));
        } else {
            let kind = FileKind::from_path(path);
            jobs.extend(versions.into_iter().map(|job| (job, kind)));
        }
    }
    // A blob is scanned where it first appears, and again only at a path with different rules.
    jobs.sort_by_key(|(job, _)| job.key);
    let mut planned = HashSet::new();
    jobs.retain(|(job, kind)| planned.insert((job.blob, *kind)));
    let mut jobs: Vec<_> = jobs.into_iter().map(|(job, _)| job).collect();
    // Git stores a file's older versions as deltas of the newer ones, and caches the versions that
    // it has just built. So each file is read from newest to oldest.
    jobs.sort_by_key(|job| (job.path, Reverse(job.key)));
    jobs
}
