//! Scans many git blobs (versions of files) in parallel, with one `git cat-file` for each core.

use super::detector::Detector;
use super::finding::{Contents, Skipped};
use super::parallel::{OnProgress, scan_in_batches};
use super::stream::Occurrence;
use crate::diagnostic::ScanHint;
use crate::error::{Error, Kind, Result};
use crate::git::{ObjectReader, Repo};

/// The ids of this many blobs fit into a pipe's buffer, so requesting them at once cannot block.
const BLOBS_PER_BATCH: usize = 64;

/// A blob to scan with the rules for `path`. The caller chooses a `key` to identify the result.
pub struct BlobJob<'a, Key> {
    pub path: &'a str,
    pub blob: &'a str,
    pub key: Key,
}

/// The secrets in the blob of the job with this `key`.
pub struct BlobSecrets<Key> {
    pub key: Key,
    pub occurrences: Vec<Occurrence>,
}

/// Returns the blobs that have secrets, sorted by key. A missing blob is an error. Content that
/// cannot be opened is added to `skipped`.
pub fn scan_blobs<Key: Copy + Ord + Send + Sync>(
    repo: &Repo,
    detector: &Detector,
    jobs: &[BlobJob<Key>],
    objects: &mut ObjectReader,
    skipped: &mut Vec<Skipped>,
    on_progress: OnProgress,
) -> Result<Vec<BlobSecrets<Key>>> {
    let scanned = if jobs.len() <= BLOBS_PER_BATCH {
        scan_batch(detector, jobs, objects, &mut Vec::new())?
    } else {
        let scan = |worker: &mut Worker, batch: &[BlobJob<Key>]| {
            let objects = match &mut worker.objects {
                Some(objects) => objects,
                unstarted => unstarted.insert(repo.object_reader()?),
            };
            scan_batch(detector, batch, objects, &mut worker.buffer)
        };
        scan_in_batches(jobs, BLOBS_PER_BATCH, on_progress, scan)?.into_iter().flatten().collect()
    };
    let mut found = Vec::new();
    for (key, Contents { occurrences, skipped: unopened }) in scanned {
        skipped.extend(unopened);
        if !occurrences.is_empty() {
            found.push(BlobSecrets { key, occurrences });
        }
    }
    found.sort_by_key(|blob| blob.key);
    Ok(found)
}

/// What one thread reuses for all its batches.
#[derive(Default)]
struct Worker {
    /// The `git cat-file` process, which starts with the first batch.
    objects: Option<ObjectReader>,
    buffer: Vec<u8>,
}

fn scan_batch<Key: Copy>(
    detector: &Detector,
    batch: &[BlobJob<Key>],
    objects: &mut ObjectReader,
    buffer: &mut Vec<u8>,
) -> Result<Vec<(Key, Contents)>> {
    let mut found = Vec::new();
    objects.request(batch.iter().map(|job| job.blob))?;
    for job in batch {
        let contents = objects.receive(job.blob, |bytes| detector.read(job.path, bytes, buffer))?;
        let contents = contents.ok_or_else(|| missing_blob(job.path))?;
        if !contents.occurrences.is_empty() || !contents.skipped.is_empty() {
            found.push((job.key, contents));
        }
    }
    Ok(found)
}

fn missing_blob(path: &str) -> Error {
    let message =
        format!("a version of {path} is missing from the repository, so it cannot be scanned");
    Error::new(Kind::Git, message).hint(ScanHint::FetchMissingBlob)
}
