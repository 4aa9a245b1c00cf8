//! Lists and reads the project's own files: the files that git tracks or would add, without
//! dependencies and build output.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use super::fact::Fact;
use super::pattern::Pattern;
use crate::diagnostic::ConfigNote;
use crate::error::{Error, Result};
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::project::{DirectoryKind, Project};

/// Directories of dependencies and build output. They are skipped even if git does not ignore them,
/// which is common just after a project generator has run.
const SKIPPED_DIRECTORIES: [&str; 9] = [
    "node_modules",
    "vendor",
    "venv",
    ".venv",
    "site-packages",
    "__pycache__",
    "target",
    "dist",
    ".next",
];
/// Larger files are skipped, because they are generated code or data.
const MAX_FILE_SIZE: u64 = 1 << 20;
/// The number of files that are read between two progress reports.
const FILES_PER_BATCH: usize = 512;

/// Progress callback: (files done, total files).
pub type ProgressCallback<'a> = &'a mut dyn FnMut(usize, usize);

/// The project's own files, with methods to find and read them.
pub struct ProjectFiles<'a> {
    pub project: &'a Project,
    pub paths: BTreeSet<TreePath>,
}

/// Whether `path` belongs to tests, examples or helper scripts. Such files do not show how the
/// project runs.
pub fn is_test_or_tooling(path: &TreePath) -> bool {
    let name = path.file_name();
    DirectoryKind::Supporting.contains(&path.parent())
        || name.starts_with("test_")
        || [".test.", ".spec.", "_test.", "_spec.", "conftest."]
            .iter()
            .any(|mark| name.contains(mark))
}

/// Returns `None` if the file cannot be read, is too large, or is not text.
fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let length =
        fs::open_regular(path).ok()?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes).ok()?;
    if length as u64 > MAX_FILE_SIZE {
        return None;
    }
    let (text, _) = decode(&bytes)?;
    Some(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

impl<'a> ProjectFiles<'a> {
    pub fn list(project: &'a Project) -> Result<Self> {
        let mut files = project.repo().project_files(&SKIPPED_DIRECTORIES)?;
        files.retain(|path| {
            !path.as_str().split('/').any(|part| SKIPPED_DIRECTORIES.contains(&part))
        });
        Ok(Self { project, paths: files.into_iter().collect() })
    }

    pub fn root(&self) -> &'a Path {
        &self.project.repo().root
    }

    /// The first of `names` that exists in `dir`. This looks at the disk, not at `paths`, because
    /// lock files and similar files are often ignored by git.
    pub fn find(&self, dir: &TreePath, names: &[&str]) -> Option<TreePath> {
        names
            .iter()
            .filter_map(|name| dir.join(name))
            .find(|path| path.to_path(self.root()).exists())
    }

    /// The first of `names` in `dir`, or else in the nearest parent directory that has one of them.
    pub fn find_above(&self, dir: &TreePath, names: &[&str]) -> Option<TreePath> {
        dir.ancestors().iter().rev().find_map(|dir| self.find(dir, names))
    }

    /// All listed files in `dir` and its subdirectories.
    pub fn below(&self, dir: &TreePath) -> impl Iterator<Item = &TreePath> {
        let with_prefix = self
            .paths
            .range(dir.clone()..)
            .take_while(|path| path.as_str().starts_with(dir.as_str()));
        with_prefix.filter(|path| dir.contains(path))
    }

    /// Reads a text file, and reports a note if it exists but cannot be read. A symlink is followed
    /// only inside the work tree, because the text may end up in a commit.
    pub fn text(&self, path: &TreePath) -> Option<String> {
        let text = path
            .resolve_symlinks(self.root())
            .and_then(|real| read_text(&real.to_path(self.root())));
        if text.is_none() && path.to_path(self.root()).exists() {
            self.project.notes.note(ConfigNote::UnreadableFile { path: path.to_string() });
        }
        text
    }

    /// Tells the user that a file was skipped because of `error`.
    pub fn note_invalid_file(&self, error: Error) {
        self.project.notes.note(ConfigNote::InvalidFile { error: error.message });
    }

    /// Searches the files `names` in order, and returns the capture of the first match of `pattern`
    /// that is not in a comment.
    pub fn search(&self, dir: &TreePath, names: &[&str], pattern: &Pattern) -> Option<Fact> {
        names.iter().filter_map(|name| self.find(dir, &[name])).find_map(|path| {
            let text = self.text(&path)?;
            let found = pattern.all(&text).find(|found| !found.is_commented())?;
            Some(Fact::new(found.first_capture(), format!("{path}:{}", found.line())))
        })
    }

    /// Calls `analyze` in parallel on each readable text file that `is_wanted` accepts. Each run of
    /// consecutive files adds to its own `T`, and these results are in the order of the paths.
    pub fn analyze_in_parallel<T: Default + Send>(
        &self,
        is_wanted: impl Fn(&TreePath) -> bool,
        report_progress: ProgressCallback,
        analyze: impl Fn(&mut T, &TreePath, &str) + Sync,
    ) -> Vec<T> {
        let root = self.root();
        let paths: Vec<_> = self.paths.iter().filter(|path| is_wanted(path)).collect();
        let mut results = Vec::new();
        // The callback cannot be sent to other threads, so it is called between batches.
        for (index, batch) in paths.chunks(FILES_PER_BATCH).enumerate() {
            report_progress(index * FILES_PER_BATCH, paths.len());
            results.par_extend(batch.par_iter().fold(T::default, |mut result, path| {
                if let Some(text) = read_text(&path.to_path(root)) {
                    analyze(&mut result, path, &text);
                }
                result
            }));
        }
        results
    }
}
