//! Decides which secrets in a changed file the change itself introduces. A secret that was already
//! there, or that only moved from another file, does not block a commit. An occurrence that was
//! allowed does not count as already there for one that is not.

use std::collections::{BTreeSet, HashMap};

use super::allowances::Allowances;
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

/// A secret, as far as two versions of a file are compared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Secret {
    text: Content,
    is_allowed: bool,
}

/// The changes of one commit, or the staged changes.
pub struct Changeset<'a> {
    detector: &'a Detector,
    allowances: &'a Allowances<'a>,
    changes: &'a [FileChange],
    renames: Renames,
    /// For the id of each blob whose file is deleted, that deletion.
    deletions: HashMap<&'a String, &'a FileChange>,
    /// The secrets that were removed from any changed file. Computed on first use.
    removed: Option<BTreeSet<Secret>>,
}

impl<'a> Changeset<'a> {
    pub fn new(
        detector: &'a Detector,
        allowances: &'a Allowances<'a>,
        changes: &'a [FileChange],
        renames: Renames,
    ) -> Self {
        let deleted = changes.iter().filter(|change| change.blob.is_none());
        let deletions = deleted
            .filter_map(|change| Some((change.previous_versions.first()?, change)))
            .collect();
        Self { detector, allowances, changes, renames, deletions, removed: None }
    }

    /// Decides for each of the `occurrences` in the new version of `change` whether it is new.
    pub fn mark_new(
        &mut self,
        change: &FileChange,
        occurrences: Vec<Occurrence>,
        objects: &mut ObjectReader,
    ) -> Result<Vec<Candidate>> {
        let path = &change.path;
        let secrets: Vec<_> = occurrences.iter().map(|found| self.secret(path, found)).collect();
        let mut existing = self.secrets_in(path, path, &change.previous_versions, objects)?;
        // Looking at a renamed file first nearly always saves reading all other changed files.
        if let Some(old) = change.blob.as_ref().and_then(|blob| self.deletions.get(blob)) {
            let rules_path = if self.renames == Renames::Ignore { path } else { &old.path };
            existing.extend(self.secrets_in(
                &old.path,
                rules_path,
                &old.previous_versions,
                objects,
            )?);
        }
        if self.removed.is_none() && secrets.iter().any(|secret| !existing.contains(secret)) {
            self.removed = Some(self.find_removed_secrets(objects)?);
        }
        let mark = |(occurrence, secret): (Occurrence, Secret)| {
            let has_moved = self.removed.as_ref().is_some_and(|removed| removed.contains(&secret));
            Candidate { occurrence, is_new: !existing.contains(&secret) && !has_moved }
        };
        Ok(occurrences.into_iter().zip(secrets).map(mark).collect())
    }

    /// The secrets that the old version of a changed file has and its new version does not.
    fn find_removed_secrets(&self, objects: &mut ObjectReader) -> Result<BTreeSet<Secret>> {
        let mut new_path_of_blob = HashMap::new();
        if self.renames == Renames::Ignore {
            for change in self.changes {
                if let Some(blob) = &change.blob {
                    new_path_of_blob.insert(blob, &change.path);
                }
            }
        }
        let mut removed = BTreeSet::new();
        for FileChange { path, blob, previous_versions } in self.changes {
            // The old version of a renamed file is scanned with the rules for its new path.
            let new_path = previous_versions.iter().find_map(|blob| new_path_of_blob.get(blob));
            let rules_path = new_path.copied().unwrap_or(path);
            let before = self.secrets_in(path, rules_path, previous_versions, objects)?;
            if !before.is_empty() {
                removed.extend(&before - &self.secrets_in(path, path, blob.as_slice(), objects)?);
            }
        }
        Ok(removed)
    }

    /// The secrets in `blobs`, which are at `path`, by the rules for `rules_path`. A blob that a
    /// partial clone does not have counts as empty, so that in doubt a secret is reported.
    fn secrets_in(
        &self,
        path: &str,
        rules_path: &str,
        blobs: &[String],
        objects: &mut ObjectReader,
    ) -> Result<BTreeSet<Secret>> {
        let mut secrets = BTreeSet::new();
        for blob in blobs {
            let contents = objects
                .stream(blob, |bytes| self.detector.read(rules_path, bytes, &mut Vec::new()))?;
            let occurrences = contents.unwrap_or_default().occurrences;
            secrets.extend(occurrences.iter().map(|found| self.secret(path, found)));
        }
        Ok(secrets)
    }

    fn secret(&self, path: &str, found: &Occurrence) -> Secret {
        let is_allowed = self.allowances.skips(path, found)
            || match self.renames {
                // Somebody has judged the secrets in `.git-env-allow`, so they may move.
                Renames::Ignore => self.allowances.is_listed(path, found),
                Renames::Report => self.allowances.allows_in_file(path, found),
            };
        Secret { text: found.secret.clone(), is_allowed }
    }
}
