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
    /// Compares each of the commits `ids` with its parents, on all cores.
    pub fn list(repo: &Repo, ids: &[String], on_progress: OnProgress) -> Result<Self> {
        // Git stores older trees as deltas of newer ones, so it reads them faster in this order.
        let mut numbered: Vec<_> = (0..).zip(ids.iter().map(String::as_str)).collect();
        numbered.reverse();
        // Some commits take much longer than others, so each thread gets several batches.
        let batch_size = ids
            .len()
            .div_ceil(3 * thread_count())
            .clamp(MIN_COMMITS_PER_PROCESS, MAX_COMMITS_PER_PROCESS);
        let list_batch = |(): &mut (), batch: &[(CommitNumber, &str)]| -> Result<Self> {
            let commits = repo.changes_of(batch.iter().map(|(_, id)| *id))?;
            Ok(Self::from_commits(batch.iter().map(|(number, _)| *number).zip(commits)))
        };
        let mut all = Self::default();
        for batch in scan_in_batches(&numbered, batch_size, on_progress, list_batch)? {
            for (path, file) in batch.0 {
                let versions = all.0.entry(path).or_default();
                versions.commits.extend(file.commits);
                versions.blobs.push_str(&file.blobs);
            }
        }
        Ok(all)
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

    /// The blobs to scan, in the order in which git reads them fastest.
    pub fn jobs(
        &self,
        settings: &ScanSettings,
        skipped: &mut Vec<Skipped>,
    ) -> Vec<BlobJob<'_, VersionKey>> {
        let mut jobs = Vec::new();
        let mut kinds = Vec::new();
        for (file, (path, FileVersions { commits, blobs })) in (0..).zip(&self.0) {
            kinds.push(FileKind::from_path(path));
            if settings.allows_path(path) {
                skipped.push(Skipped::by_settings(path));
                continue;
            }
            for (index, &commit) in commits.iter().enumerate() {
                let id_length = blobs.len() / commits.len();
                let blob = &blobs[index * id_length..][..id_length];
                jobs.push(BlobJob { path, blob, key: VersionKey { commit, file } });
            }
        }
        // A blob is scanned where it first appears, and again only at a path with different rules.
        jobs.sort_unstable_by_key(|job| job.key);
        let mut planned = HashSet::with_capacity(jobs.len());
        jobs.retain(|job| planned.insert((job.blob, kinds[job.key.file as usize])));
        // Git stores a file's older versions as deltas of the newer ones, and caches the versions
        // that it has just built. So each file is read from newest to oldest.
        jobs.sort_unstable_by_key(|job| (job.key.file, Reverse(job.key.commit)));
        jobs
    }
}

/// Identifies one changed file of one commit. Older commits sort first, and then paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionKey {
    pub commit: CommitNumber,
    /// The position of the path among all paths.
    file: u32,
}
