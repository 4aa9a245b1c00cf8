//! Decides which secrets in a changed file the change itself introduces. A secret that was already
//! there, or that only moved from another file, does not block a commit.

use std::collections::{BTreeSet, HashMap};

use super::detect::{Detector, Occurrence};
use super::scanner::Candidate;
use crate::error::Result;
use crate::git::{FileChange, ObjectReader};
use crate::value::Content;

/// How to treat a file that is renamed, unchanged, to a path with stricter rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Renames {
    /// Its secrets are not new. Hooks use this, so that a rename is never blocked.
    Ignore,
    /// Secrets that only the stricter rules find are new.
    Report,
}

/// The changes of one commit, or the staged changes.
pub struct Changeset<'a> {
    detector: &'a Detector,
    changes: &'a [FileChange],
    renames: Renames,
    /// The secrets that were removed from any changed file. Computed on first use.
    removed: Option<BTreeSet<Content>>,
}

impl<'a> Changeset<'a> {
    pub fn new(detector: &'a Detector, changes: &'a [FileChange], renames: Renames) -> Self {
        Self { detector, changes, renames, removed: None }
    }

    /// Decides for each of the `occurrences` in the new version of `change` whether it is new.
    pub fn mark_new(
        &mut self,
        change: &FileChange,
        occurrences: Vec<Occurrence>,
        objects: &mut ObjectReader,
    ) -> Result<Vec<Candidate>> {
        let mut existing_secrets =
            self.secrets_in(&change.path, &change.previous_versions, objects)?;
        if occurrences.iter().any(|occurrence| !existing_secrets.contains(&occurrence.secret)) {
            if self.removed.is_none() {
                self.removed = Some(self.find_removed_secrets(objects)?);
            }
            existing_secrets.extend(self.removed.iter().flatten().cloned());
        }
        let mark = |occurrence: Occurrence| {
            let is_new = !existing_secrets.contains(&occurrence.secret);
            Candidate { occurrence, is_new }
        };
        Ok(occurrences.into_iter().map(mark).collect())
    }

    /// The secrets that the old version of a changed file has and its new version does not.
    fn find_removed_secrets(&self, objects: &mut ObjectReader) -> Result<BTreeSet<Content>> {
        let mut new_path_of_blob = HashMap::new();
        if self.renames == Renames::Ignore {
            for change in self.changes {
                if let Some(blob) = &change.blob {
                    new_path_of_blob.insert(blob, &change.path);
                }
            }
        }
        let mut removed = BTreeSet::new();
        for change in self.changes.iter().filter(|change| !change.previous_versions.is_empty()) {
            // The old version of a renamed file is scanned with the rules for its new path.
            let new_path =
                change.previous_versions.iter().find_map(|blob| new_path_of_blob.get(blob));
            let path = new_path.copied().unwrap_or(&change.path);
            let before = self.secrets_in(path, &change.previous_versions, objects)?;
            if !before.is_empty() {
                let after = self.secrets_in(&change.path, change.blob.as_slice(), objects)?;
                removed.extend(&before - &after);
            }
        }
        Ok(removed)
    }

    /// The secrets in `blobs`, by the rules for `path`. A blob that a partial clone does not have
    /// counts as empty, so that in doubt a secret is reported.
    fn secrets_in(
        &self,
        path: &str,
        blobs: &[String],
        objects: &mut ObjectReader,
    ) -> Result<BTreeSet<Content>> {
        let mut secrets = BTreeSet::new();
        for blob in blobs {
            let contents =
                objects.stream(blob, |bytes| self.detector.read(path, bytes, &mut Vec::new()))?;
            let occurrences = contents.unwrap_or_default().occurrences;
            secrets.extend(occurrences.into_iter().map(|occurrence| occurrence.secret));
        }
        Ok(secrets)
    }
}
