//! Which of the secrets in a changed file the change itself brings in. Nobody is stopped for a line
//! that was there before, or that only moved.

use std::collections::{BTreeSet, HashMap};

use super::detector::Detector;
use super::stream::Sighting;
use crate::error::Result;
use crate::git::{FileChange, Objects};
use crate::value::Content;

/// One commit's changes, or the index's.
pub struct Changeset<'a> {
    detector: &'a Detector,
    changes: &'a [FileChange],
    /// Whether a file that moves whole is excused even if it is judged more strictly where it lands.
    excuses_moves: bool,
    /// Secrets that left one of the files. Only worked out if something needs explaining.
    moved: Option<BTreeSet<Content>>,
}

impl<'a> Changeset<'a> {
    pub fn new(detector: &'a Detector, changes: &'a [FileChange], excuses_moves: bool) -> Self {
        Self { detector, changes, excuses_moves, moved: None }
    }

    /// Each sighting in the new version of `change`, with whether it is news.
    pub fn sort_out(
        &mut self,
        change: &FileChange,
        sightings: Vec<Sighting>,
        objects: &mut Objects,
    ) -> Result<Vec<(Sighting, bool)>> {
        let mut old = self.secrets_in(&change.path, &change.earlier, objects)?;
        if sightings.iter().any(|sighting| !old.contains(&sighting.secret)) {
            old.extend(self.moved(objects)?.iter().cloned());
        }
        Ok(sightings
            .into_iter()
            .map(|sighting| {
                let is_new = !old.contains(&sighting.secret);
                (sighting, is_new)
            })
            .collect())
    }

    fn moved(&mut self, objects: &mut Objects) -> Result<&BTreeSet<Content>> {
        if self.moved.is_none() {
            let mut moved = BTreeSet::new();
            let landings: HashMap<_, _> = self
                .changes
                .iter()
                .filter(|_| self.excuses_moves)
                .filter_map(|c| Some((c.blob.as_ref()?, &c.path)))
                .collect();
            for change in self.changes.iter().filter(|change| !change.earlier.is_empty()) {
                let path = change
                    .earlier
                    .iter()
                    .find_map(|blob| landings.get(blob).copied())
                    .unwrap_or(&change.path);
                let before = self.secrets_in(path, &change.earlier, objects)?;
                if !before.is_empty() {
                    moved.extend(
                        &before
                            - &self.secrets_in(&change.path, change.blob.as_slice(), objects)?,
                    );
                }
            }
            self.moved = Some(moved);
        }
        Ok(self.moved.get_or_insert_default())
    }

    /// A blob that a partial clone lacks counts as empty, which errs towards reporting.
    fn secrets_in(
        &self,
        path: &str,
        blobs: &[String],
        objects: &mut Objects,
    ) -> Result<BTreeSet<Content>> {
        let mut secrets = BTreeSet::new();
        for blob in blobs {
            let sightings =
                objects.stream(blob, |bytes| self.detector.read(path, bytes, &mut Vec::new()))?;
            secrets.extend(sightings.into_iter().flatten().map(|sighting| sighting.secret));
        }
        Ok(secrets)
    }
}
