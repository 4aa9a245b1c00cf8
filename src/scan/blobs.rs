//! Scans many blobs, with one `git cat-file` for each core.

use super::detector::Detector;
use super::stream::Sighting;
use crate::error::{Error, Kind, Result};
use crate::git::{Objects, Repo};
use crate::threads::{Counter, share_counted};

/// Few enough that their names fit a pipe's buffer, so that asking for them all cannot block.
const BATCH: usize = 64;

pub struct Job<'a, T> {
    pub path: &'a str,
    pub blob: &'a str,
    pub tag: T,
}

type Found<T> = Vec<(T, Vec<Sighting>)>;

/// The tags of the jobs with sightings, in order. A blob that is missing is an error.
pub fn scan_blobs<T: Copy + Ord + Send + Sync>(
    repo: &Repo,
    detector: &Detector,
    jobs: &[Job<T>],
    objects: &mut Objects,
    counter: Counter,
) -> Result<Found<T>> {
    let mut found = Vec::new();
    if jobs.len() <= BATCH {
        scan_batch(detector, jobs, objects, &mut Vec::new(), &mut found)?;
        found.sort_by_key(|(tag, _)| *tag);
        return Ok(found);
    }
    let work = |batches: &mut dyn Iterator<Item = &[Job<T>]>| -> Result<Found<T>> {
        let (mut objects, mut buffer, mut found) = (repo.objects()?, Vec::new(), Vec::new());
        for batch in batches {
            scan_batch(detector, batch, &mut objects, &mut buffer, &mut found)?;
        }
        Ok(found)
    };
    for part in share_counted(jobs, BATCH, counter, work) {
        found.extend(part?);
    }
    found.sort_by_key(|(tag, _)| *tag);
    Ok(found)
}

fn scan_batch<T: Copy>(
    detector: &Detector,
    batch: &[Job<T>],
    objects: &mut Objects,
    buffer: &mut Vec<u8>,
    found: &mut Found<T>,
) -> Result<()> {
    objects.request(batch.iter().map(|job| job.blob))?;
    for job in batch {
        let sightings =
            objects.receive(job.blob, |bytes| detector.read(job.path, bytes, buffer))?;
        let sightings = sightings.ok_or_else(|| {
            Error::new(Kind::Git, format!("a version of {} is missing from the repository, so it cannot be scanned", job.path))
                .hint("in a partial clone, fetch it with `git fetch --refetch --no-filter`; else try `git fsck`")
        })?;
        found.extend((!sightings.is_empty()).then_some((job.tag, sightings)));
    }
    Ok(())
}
