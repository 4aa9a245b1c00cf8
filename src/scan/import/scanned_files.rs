//! Scans the versions of files that the entries of another tool refer to.

use std::collections::HashMap;

use crate::error::Result;
use crate::format::decode;
use crate::fs::TreePath;
use crate::git::ObjectReader;
use crate::project::Project;
use crate::scan::detect::{Detector, Occurrence};

pub const NO_SUCH_FILE: &str = "this clone does not have that version of the file";
pub const NO_FINDING: &str = "git env finds no such secret there, so there is nothing to allow";

pub struct ScannedFiles<'a> {
    project: &'a Project,
    detector: &'a Detector,
    objects: ObjectReader,
    scanned: HashMap<(Option<String>, TreePath), Option<Vec<Occurrence>>>,
}

impl<'a> ScannedFiles<'a> {
    pub fn new(project: &'a Project, detector: &'a Detector) -> Result<Self> {
        let objects = project.repo().scan_reader(1)?;
        Ok(Self { project, detector, objects, scanned: HashMap::new() })
    }

    /// The secrets of `path` in `commit`, or else in the work tree. `None` if it cannot be read.
    pub fn secrets(
        &mut self,
        commit: Option<&str>,
        path: &TreePath,
    ) -> Result<Option<&[Occurrence]>> {
        let key = (commit.map(String::from), path.clone());
        if !self.scanned.contains_key(&key) {
            let found = match commit {
                Some(commit) => self.objects.stream(&format!("{commit}:{path}"), |bytes| {
                    Ok(self.detector.read(path.as_str(), bytes, &mut Vec::new())?.occurrences)
                })?,
                None => {
                    let content = self.project.store.read_file(path).ok().flatten();
                    content.map(|content| self.detector.read_whole(path.as_str(), content.expose()))
                }
            };
            self.scanned.insert(key.clone(), found);
        }
        Ok(self.scanned[&key].as_deref())
    }

    /// For the text of each committed line of `file`, the commit that wrote it. A line number in an
    /// entry was right in that commit, and may point to another secret today.
    pub fn commits_of_lines(&self, file: Option<&TreePath>) -> Result<HashMap<String, String>> {
        let blame = file.map(|file| self.project.repo().blame(file)).transpose()?.flatten();
        let Some(blame) = blame else { return Ok(HashMap::new()) };
        let text = decode(&blame.content).map(|decoded| decoded.0).unwrap_or_default();
        let with_commit = |(index, line): (usize, &str)| {
            let origin = blame.origins.get(*blame.origin_of_line.get(&(index + 1))?)?;
            Some((line.trim().to_owned(), origin.clone()))
        };
        Ok(text.lines().enumerate().filter_map(with_commit).collect())
    }

    /// The last commit that wrote a line of `file`. `None` if its `text` is not committed.
    pub fn last_commit(&self, file: Option<&TreePath>, text: &str) -> Result<Option<String>> {
        let blame = file.map(|file| self.project.repo().blame(file)).transpose()?.flatten();
        let is_same =
            |content: &[u8]| decode(content).is_some_and(|old| old.0.lines().eq(text.lines()));
        let committed = blame.filter(|blame| is_same(&blame.content));
        Ok(committed.and_then(|blame| blame.origins.first().cloned()))
    }
}

/// The path in an entry, which may have been written on Windows. `None` if it leaves the work tree.
pub fn entry_path(path: &str) -> Option<TreePath> {
    TreePath::new(path.replace('\\', "/").trim_start_matches("./"))
}
