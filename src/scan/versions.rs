//! Lists the versions of each file in a range of commits, and chooses the ones to scan.
//!
//! A long history has millions of changes, so only a commit's number and a blob's id are kept for
//! each. The scan asks git again about the few commits in which it finds something.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::blobs::BlobJob;
use super::detect::FileKind;
use super::finding::Skipped;
use super::parallel::{OnProgress, scan_in_batches, thread_count};
use crate::config::ScanSettings;
use crate::error::Result;
use crate::git::{Commit, Repo};

/// The limits for the number of commits that one git process compares. With fewer, starting it
/// costs too much. With more, it uses much memory.
const MIN_COMMITS_PER_PROCESS: usize = 400;
const MAX_COMMITS_PER_PROCESS: usize = 4000;

/// The position of a commit in the scanned range. Parents come before their children.
pub type CommitNumber = u32;

/// The versions that a range of commits gives to each path.
#[derive(Default)]
pub struct Versions(BTreeMap<String, FileVersions>);

#[derive(Default)]
struct FileVersions {
    commits: Vec<CommitNumber>,
    /// The id of the blob that each of the `commits` has, without separators.
    blobs: String,
}

impl Versions {
    /// Compares each of the commits `ids` with its parents, on all cores. `None` if a partial clone
    /// lacks a tree for that.
    pub fn list(repo: &Repo, ids: &[String], on_progress: OnProgress) -> Result<Option<Self>> {
        // Git stores older trees as deltas of newer ones, so it reads them faster in this order.
        let mut numbered: Vec<_> = (0..).zip(ids.iter().map(String::as_str)).collect();
        numbered.reverse();
        // Some commits take much longer than others, so each thread gets several batches.
        let batch_size = ids
            .len()
            .div_ceil(3 * thread_count())
            .clamp(MIN_COMMITS_PER_PROCESS, MAX_COMMITS_PER_PROCESS);
        let list_batch = |(): &mut (), batch: &[(CommitNumber, &str)]| -> Result<_> {
            let commits = repo.changes_of(batch.iter().map(|(_, id)| *id))?;
            let numbers = batch.iter().map(|(number, _)| *number);
            Ok(commits.map(|commits| Self::from_commits(numbers.zip(commits))))
        };
        let mut all = Self::default();
        for batch in scan_in_batches(&numbered, batch_size, on_progress, list_batch)? {
            let Some(batch) = batch else { return Ok(None) };
            for (path, file) in batch.0 {
                let versions = all.0.entry(path).or_default();
                versions.commits.extend(file.commits);
                versions.blobs.push_str(&file.blobs);
            }
        }
        Ok(Some(all))
    }

    pub fn from_commits(commits: impl Iterator<Item = (CommitNumber, Commit)>) -> Self {
        let mut versions = Self::default();
        for (number, commit) in commits {
            for change in commit.changes {
                let file = versions.0.entry(change.path).or_default();
                if let Some(blob) = change.blob {
                    file.commits.push(number);
                    file.blobs.push_str(&blob);
                }
            }
        }
        versions
    }

    /// The blobs to scan. `allowed_commits` are those that an allow list names.
    pub fn plan(
        &self,
        settings: &ScanSettings,
        allowed_commits: &HashSet<CommitNumber>,
        skipped: &mut Vec<Skipped>,
    ) -> Plan<'_> {
        let mut jobs = Vec::new();
        let mut kinds = Vec::new();
        for (file, (path, FileVersions { commits, blobs })) in (0..).zip(&self.0) {
            kinds.push(FileKind::from_path(path));
            if settings.allows_path(path) {
                skipped.push(Skipped::by_settings(path));
                continue;
            }
            // If one commit may add a secret, the next commit that adds it must still be found.
            let is_always_kept = commits.iter().any(|commit| allowed_commits.contains(commit));
            for (index, &commit) in commits.iter().enumerate() {
                let id_length = blobs.len() / commits.len();
                let blob = &blobs[index * id_length..][..id_length];
                jobs.push(BlobJob { path, blob, key: VersionKey { commit, file }, is_always_kept });
            }
        }
        jobs.sort_unstable_by_key(|job| job.key);
        let mut planned = HashSet::with_capacity(jobs.len());
        let repeats = jobs
            .extract_if(.., |job| !planned.insert((job.blob, kinds[job.key.file as usize])))
            .collect();
        sort_for_reading(&mut jobs);
        Plan { first: jobs, repeats }
    }
}

pub type VersionJob<'a> = BlobJob<'a, VersionKey>;

pub struct Plan<'a> {
    /// Each blob where it first appears, and again at a path with different rules.
    pub first: Vec<VersionJob<'a>>,
    /// The other places of these blobs, oldest first.
    repeats: Vec<VersionJob<'a>>,
}

impl<'a> Plan<'a> {
    /// The other paths of the blobs that are `not_clean`. What is allowed or skipped at one path may
    /// have to be reported at another.
    pub fn copies_of(&self, not_clean: &HashSet<&str>) -> Vec<VersionJob<'a>> {
        if not_clean.is_empty() {
            return Vec::new();
        }
        let is_not_clean = |job: &&VersionJob| not_clean.contains(job.blob);
        let mut scanned: HashSet<_> =
            self.first.iter().filter(is_not_clean).map(|job| (job.blob, job.path)).collect();
        let repeats = self.repeats.iter().filter(is_not_clean);
        let copies =
            repeats.filter(|job| scanned.insert((job.blob, job.path)) || job.is_always_kept);
        let mut copies: Vec<_> = copies.copied().collect();
        sort_for_reading(&mut copies);
        copies
    }
}

/// Git stores a file's older versions as deltas of the newer ones, and caches the versions that it
/// has just built. So each file is read from newest to oldest.
fn sort_for_reading(jobs: &mut [VersionJob]) {
    jobs.sort_unstable_by_key(|job| (job.key.file, Reverse(job.key.commit)));
}

/// Identifies one changed file of one commit. Older commits sort first, and then paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionKey {
    pub commit: CommitNumber,
    /// The position of the path among all paths.
    file: u32,
}
