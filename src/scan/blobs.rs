//! Scans many git blobs (versions of files) in parallel, with one `git cat-file` for each core.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;

use super::changed_parts::VersionPair;
use super::detect::{Detector, Occurrence};
use super::finding::{Contents, Skipped};
use super::missing::Missing;
use super::parallel::{OnProgress, scan_in_batches, thread_count};
use crate::error::Result;
use crate::git::{ObjectReader, Repo};

/// Twice this many ids fit into a pipe's buffer, so requesting them in advance cannot block.
const BLOBS_PER_REQUEST: usize = 64;

/// A long batch keeps the versions of a file on one thread, where each is compared with the one
/// before it, and git builds it from the one before it.
const MAX_BLOBS_PER_BATCH: usize = 512;

/// A blob to scan with the rules for `path`. The caller chooses a `key` to identify the result.
#[derive(Clone, Copy)]
pub struct BlobJob<'a, Key> {
    pub path: &'a str,
    pub blob: &'a str,
    pub key: Key,
    /// Whether the result is needed even if an earlier version has the same secrets.
    pub is_always_kept: bool,
}

/// The secrets in the blob of a job.
pub struct BlobSecrets<'a, Key> {
    pub job: &'a BlobJob<'a, Key>,
    pub occurrences: Vec<Occurrence>,
}

impl<Key: Ord> BlobSecrets<'_, Key> {
    /// Whether this is an earlier version of the same file that has all secrets of `other`, on the
    /// same lines. Whatever allows or reports them here then does the same in `other`.
    fn precedes_and_includes(&self, other: &Self) -> bool {
        fn identity(found: &Occurrence) -> impl Ord {
            (&found.secret, &found.member, &found.rule, &found.name, &found.position.line)
        }
        if self.job.path != other.job.path || self.job.key >= other.job.key {
            return false;
        }
        let secrets = BTreeSet::from_iter(self.occurrences.iter().map(identity));
        other.occurrences.iter().all(|found| secrets.contains(&identity(found)))
    }
}

pub struct ScannedBlobs<'a, Key> {
    /// The blobs that have secrets, sorted by key. One may be left out if a blob with the same path
    /// and a lower key has all its secrets.
    pub found: Vec<BlobSecrets<'a, Key>>,
    /// The content that was not opened.
    pub skipped: Vec<Skipped>,
    /// The id of each blob that has a secret or skipped content, even if `found` leaves it out.
    pub not_clean: HashSet<&'a str>,
}

impl<Key: Copy + Ord> ScannedBlobs<'_, Key> {
    fn new() -> Self {
        Self { found: Vec::new(), skipped: Vec::new(), not_clean: HashSet::new() }
    }

    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::new();
        for part in parts {
            all.found.extend(part.found);
            all.skipped.extend(part.skipped);
            all.not_clean.extend(part.not_clean);
        }
        all.found.sort_by_key(|blob| blob.job.key);
        all
    }
}

/// Scans the blobs of `jobs`, and adds those that git does not have to `missing`.
pub fn scan_blobs<'a, Key: Copy + Ord + Send + Sync>(
    repo: &Repo,
    detector: &Detector,
    jobs: &'a [BlobJob<'a, Key>],
    objects: &mut ObjectReader,
    missing: &mut Missing,
    on_progress: OnProgress,
) -> Result<ScannedBlobs<'a, Key>> {
    let batches = if jobs.len() <= BLOBS_PER_REQUEST {
        vec![scan_batch(detector, jobs, objects, &mut Buffers::default())?]
    } else {
        let scan = |worker: &mut Worker, batch: &'a [BlobJob<'a, Key>]| {
            let objects = match &mut worker.objects {
                Some(objects) => objects,
                unstarted => unstarted.insert(repo.scan_reader(thread_count())?),
            };
            scan_batch(detector, batch, objects, &mut worker.buffers)
        };
        let batch_size = jobs.len() / (16 * thread_count());
        let batch_size = batch_size.clamp(BLOBS_PER_REQUEST, MAX_BLOBS_PER_BATCH);
        scan_in_batches(jobs, batch_size, on_progress, scan)?
    };
    batches.iter().flat_map(|batch| &batch.missing).for_each(|job| missing.add(job.path, job.blob));
    Ok(ScannedBlobs::merge(batches.into_iter().map(|batch| batch.scanned)))
}

/// What one thread reuses for all its batches.
#[derive(Default)]
struct Worker {
    /// The `git cat-file` process, which starts with the first batch.
    objects: Option<ObjectReader>,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    versions: VersionPair,
    window: Vec<u8>,
}

struct BatchResult<'a, Key> {
    scanned: ScannedBlobs<'a, Key>,
    missing: Vec<&'a BlobJob<'a, Key>>,
}

fn scan_batch<'a, Key: Copy + Ord>(
    detector: &Detector,
    batch: &'a [BlobJob<'a, Key>],
    objects: &mut ObjectReader,
    Buffers { versions, window }: &mut Buffers,
) -> Result<BatchResult<'a, Key>> {
    let mut result = ScannedBlobs::new();
    let mut missing = Vec::new();
    // Git always has requests waiting, so that it unpacks blobs while others are scanned.
    let mut requests = batch.chunks(BLOBS_PER_REQUEST).map(|jobs| jobs.iter().map(|job| job.blob));
    objects.request(requests.next().into_iter().flatten());
    for (index, job) in batch.iter().enumerate() {
        if index % BLOBS_PER_REQUEST == 0 {
            objects.request(requests.next().into_iter().flatten());
        }
        let contents = objects.receive(|bytes| {
            if versions.read_and_check(detector, job.path, &mut *bytes)? {
                return Ok(Contents::default());
            }
            detector.read(job.path, versions.bytes_read().chain(bytes), window)
        })?;
        let Some(Contents { occurrences, skipped }) = contents else {
            missing.push(job);
            continue;
        };
        if occurrences.is_empty() && skipped.is_empty() {
            versions.mark_clean();
        } else {
            result.not_clean.insert(job.blob);
        }
        result.skipped.extend(skipped);
        if !occurrences.is_empty() {
            // Keeping the same secrets for each version of a file would use much memory.
            let blob = BlobSecrets { job, occurrences };
            result
                .found
                .pop_if(|newer| !newer.job.is_always_kept && blob.precedes_and_includes(newer));
            result.found.push(blob);
        }
    }
    Ok(BatchResult { scanned: result, missing })
}
