//! Picks the first place of each secret in the history of a file, so that it is reported once.

use std::collections::BTreeSet;

use super::allowances::Allowances;
use super::detect::Occurrence;
use super::finding::Source;
use crate::value::Content;

/// The secrets that each path has had so far. An allowed occurrence hides no other occurrence.
#[derive(Default)]
pub struct SeenSecrets<'a> {
    reported: BTreeSet<(&'a str, &'a Content)>,
    allowed: BTreeSet<(&'a str, &'a Content)>,
    /// These stay in the file after the commit that may add them, and are not reported there. So
    /// each later version must be compared with its parent.
    allowed_by_commit: BTreeSet<(&'a str, &'a Content)>,
}

impl<'a> SeenSecrets<'a> {
    /// For each of the `occurrences` in one version of a file, whether that version may be the one
    /// to report. The versions must come from oldest to newest.
    pub fn add_version(
        &mut self,
        allowances: &Allowances,
        path: &'a str,
        commit: &str,
        occurrences: &'a [Occurrence],
    ) -> Vec<bool> {
        let mut added = Self::default();
        let is_first = |found: &'a Occurrence| {
            let key = (path, &found.secret);
            if allowances.allows_in_file(path, found) {
                added.allowed.insert(key);
                !self.allowed.contains(&key)
            } else if allowances.allows(Source::File, path, Some(commit), found) {
                added.allowed_by_commit.insert(key);
                true
            } else {
                added.reported.insert(key);
                !self.reported.contains(&key) || self.allowed_by_commit.contains(&key)
            }
        };
        let marks = occurrences.iter().map(is_first).collect();
        self.reported.extend(added.reported);
        self.allowed.extend(added.allowed);
        self.allowed_by_commit.extend(added.allowed_by_commit);
        marks
    }
}
