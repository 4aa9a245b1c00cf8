//! Reports the objects that a scan needs and the repository lacks. A scan never fetches them.

use std::collections::{BTreeSet, HashSet};

use super::finding::Skipped;
use crate::diagnostic::{ScanHint, ScanNote};
use crate::display::pluralize;
use crate::error::Result;
use crate::project::{Progress, Project};

/// What a scan has to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// That no commit has a secret, so every missing object makes the scan incomplete.
    Everything,
    /// That the user adds no secret. What a partial clone lacks came from its remote, so it is not
    /// the user's work.
    LocalWork,
}

/// The objects that a scan cannot read.
pub struct Missing {
    coverage: Coverage,
    ids: HashSet<String>,
    paths: BTreeSet<String>,
    /// Whether trees are missing, so that not all missing files are known.
    has_unknown_files: bool,
}

impl Missing {
    pub fn new(coverage: Coverage) -> Self {
        Self { coverage, ids: HashSet::new(), paths: BTreeSet::new(), has_unknown_files: false }
    }

    /// Asks git which objects of `revisions` a partial clone lacks. That is much faster than
    /// requesting each of them, and the user learns it before the scan.
    pub fn list(
        &mut self,
        project: &Project,
        revisions: &[&str],
        progress: &mut dyn Progress,
    ) -> Result<()> {
        self.ids = project.repo().missing_objects(revisions)?;
        if !self.ids.is_empty() && self.coverage == Coverage::Everything {
            let objects = pluralize(self.ids.len(), "object");
            progress.step(&format!("this partial clone lacks {objects}; scanning the rest"));
        }
        Ok(())
    }

    pub fn contains(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// Records that the version `blob` of the file at `path` was not scanned.
    pub fn add(&mut self, path: &str, blob: &str) {
        self.ids.insert(blob.to_owned());
        self.paths.insert(path.to_owned());
    }

    /// Records that the files of the objects from `list` cannot be named.
    pub fn add_unknown_files(&mut self) {
        self.has_unknown_files = !self.ids.is_empty();
    }

    /// The files that were not scanned. If they make the scan incomplete, a note says how many
    /// objects are missing, and a hint how to get them.
    pub fn report(self, project: &Project) -> Result<Vec<Skipped>> {
        if self.paths.is_empty() && !self.has_unknown_files {
            return Ok(Vec::new());
        }
        let remote = project.repo().promisor_remote()?;
        let is_error = self.coverage == Coverage::Everything || remote.is_none();
        if is_error {
            let (count, has_trees) = (self.ids.len(), self.has_unknown_files);
            project.notes.note(ScanNote::ObjectsMissing { count, has_trees });
            project.notes.hint(match remote {
                Some(remote) => ScanHint::FetchMissingObjects { remote },
                None => ScanHint::RepairMissingObjects,
            });
        }
        let skip =
            |path: &str, reason: &str| Skipped { is_error, ..Skipped::on_purpose(path, reason) };
        let files = self.paths.into_iter();
        let mut skipped: Vec<_> =
            files.map(|path| skip(&path, "a version is missing from this clone")).collect();
        if self.has_unknown_files {
            skipped.push(skip(".", "the files of some commits are missing from this clone"));
        }
        Ok(skipped)
    }
}
