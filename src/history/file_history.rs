//! Walks git's history of config files, and gives each commit with the versions around it.
//!
//! A commit changes a key only if the value differs from the value in every parent. So neither a
//! merge nor a new data key counts as a change. One git process lists the commits, and one reads
//! the blobs. Each earlier name of a file takes one more list.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::rc::Rc;

use jiff::Timestamp;

use super::renames::{can_be_renamed, renamed_from};
use super::version_reader::VersionReader;
use crate::diagnostic::HistoryNote;
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::git::{CommitInfo, FileCommit};
use crate::project::Project;
use crate::store::FileVersion;

/// What one commit did to one file.
pub struct FileStep {
    pub commit: Rc<CommitInfo>,
    /// The name that the file has now.
    pub file: TreePath,
    pub version: Rc<FileVersion>,
    /// The file in each parent. `None` for a version that cannot be read.
    parents: Vec<Option<Rc<FileVersion>>>,
}

impl FileStep {
    /// The file in the first parent, if it can be read.
    pub fn previous(&self) -> Option<&Rc<FileVersion>> {
        self.parents.first()?.as_ref()
    }

    /// Whether the commit changed `key`. If that cannot be told, returns `None`, and the user has
    /// got a note with the reason.
    pub fn has_changed(&self, project: &Project, key: &str) -> Option<bool> {
        let value = self.version.value(key);
        let is_equal =
            |parent: &Option<Rc<FileVersion>>| parent.as_ref()?.value(key).equals(&value);
        let answers: Vec<_> = self.parents.iter().map(is_equal).collect();
        if answers.contains(&Some(true)) {
            return Some(false);
        }
        if !answers.contains(&None) {
            return Some(true);
        }
        if self.parents.iter().all(Option::is_some) {
            let (file, commit) = (self.file.to_string(), self.commit.id.clone());
            project.notes.note(HistoryNote::RotationNotCompared { file, commit });
        }
        None
    }
}

/// The part of the history to walk.
pub struct HistoryRange<'a> {
    /// The ids of the newest commits.
    pub starts: Vec<String>,
    pub files: &'a BTreeSet<TreePath>,
    /// Commits from before this time are left out.
    pub since: Option<Timestamp>,
}

/// Files whose commits one git process lists.
struct Listing {
    starts: Vec<String>,
    /// For each path in those commits, the name that the file has now.
    names: BTreeMap<TreePath, TreePath>,
}

/// Calls `visit` for each step in `range`, newest first. The steps of a file's earlier name follow
/// those of its later name, and `Break` ends only the steps of one name. A note tells the user
/// about each version that cannot be read.
pub fn walk_history(
    reader: &mut VersionReader,
    HistoryRange { starts, files, since }: HistoryRange,
    mut visit: impl FnMut(FileStep) -> ControlFlow<()>,
) -> Result<()> {
    let project = reader.project;
    let names = files.iter().map(|file| (file.clone(), file.clone())).collect();
    let mut listings = VecDeque::from([Listing { starts, names }]);
    let mut visited = HashSet::new();
    'listings: while let Some(Listing { starts, names }) = listings.pop_front() {
        // Without a path, git would list every commit.
        if names.is_empty() || starts.is_empty() {
            continue;
        }
        let (commits, is_complete) =
            project.repo().file_log(&starts, &Vec::from_iter(names.keys()), since)?;
        for commit in commits {
            let Some(file) = names.get(&commit.path) else { continue };
            if !visited.insert((commit.commit.id.clone(), commit.path.clone())) {
                continue;
            }
            match read_step(reader, &commit, file, &mut listings).map(&mut visit) {
                Ok(ControlFlow::Break(())) => continue 'listings,
                Ok(ControlFlow::Continue(())) => {}
                Err(error) => note_unreadable_version(project, file, &error),
            }
            if let Some(blob) = commit.blob {
                reader.forget(commit.path, blob);
            }
        }
        if !is_complete {
            project.notes.note(HistoryNote::CommitsMissing);
        }
    }
    Ok(())
}

pub(super) fn note_unreadable_version(project: &Project, file: &TreePath, error: &Error) {
    let (file, cause) = (file.to_string(), error.message.clone());
    project.notes.note(HistoryNote::CommitsNotCompared { file, cause });
}

fn read_step(
    reader: &mut VersionReader,
    commit: &FileCommit,
    file: &TreePath,
    listings: &mut VecDeque<Listing>,
) -> Result<FileStep> {
    // The newer version comes first, because its data key may also open the parents.
    let version = reader.version(&commit.path, commit.blob.as_deref())?;
    let mut parents = Vec::new();
    for (index, blob) in commit.parent_blobs.iter().enumerate() {
        let renamed = match (blob, commit.commit.parents.get(index)) {
            (None, Some(parent)) => follow_rename(reader, commit, parent, file, listings),
            _ => Ok(None),
        };
        let parent = renamed.and_then(|renamed| match renamed {
            Some((old_path, blob)) => reader.version(&old_path, Some(&blob)),
            None => reader.version(&commit.path, blob.as_deref()),
        });
        parents.push(parent.map_err(|it| note_unreadable_version(reader.project, file, &it)).ok());
    }
    Ok(FileStep { commit: Rc::clone(&commit.commit), file: file.clone(), version, parents })
}

/// If `parent` has the file under another name, returns that path and its blob, and adds the
/// history of that path to `listings`.
fn follow_rename(
    reader: &mut VersionReader,
    commit: &FileCommit,
    parent: &str,
    file: &TreePath,
    listings: &mut VecDeque<Listing>,
) -> Result<Option<(TreePath, String)>> {
    let Some(blob) = &commit.blob else { return Ok(None) };
    let project = reader.project;
    let mut deleted = project.repo().deleted_files(parent, &commit.commit.id)?;
    deleted.retain(|(path, _)| {
        can_be_renamed(path, &commit.path) && project.check_format(path).is_ok()
    });
    let contents: Vec<_> = deleted
        .iter()
        .filter_map(|(path, blob)| Some((path, reader.blobs.read(blob, path).ok()?)))
        .collect();
    let candidates = contents.iter().map(|(path, content)| (*path, content));
    let content = reader.blobs.read(blob, &commit.path)?;
    let Some(old_path) = renamed_from(&commit.path, &content, candidates) else { return Ok(None) };
    // The work tree has no file of the old name that could give the data key.
    reader.learn_current_key(file);
    let names = BTreeMap::from([(old_path.clone(), file.clone())]);
    match listings.iter_mut().find(|listing| listing.names == names) {
        Some(listing) => listing.starts.push(parent.to_owned()),
        None => listings.push_back(Listing { starts: vec![parent.to_owned()], names }),
    }
    Ok(deleted.iter().find(|(path, _)| path == old_path).cloned())
}
