//! Walks git's history of config files, and finds the keys that each commit changed.
//!
//! A commit changes a key only if the value differs from the value in every parent. So neither a
//! merge nor a new data key counts as a change. One git process lists the commits, and one reads
//! the blobs. Each earlier name of a file takes one more list.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::rc::Rc;

use super::renames::{can_be_renamed, renamed_from};
use crate::diagnostic::HistoryNote;
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::git::{BlobReader, CommitInfo, FileCommit};
use crate::project::Project;
use crate::store::{FileVersion, KeyValue, VersionParser};
use crate::value::Content;

/// A change that a commit made to one key.
pub struct CommittedChange {
    pub commit: Rc<CommitInfo>,
    /// The name that the file has now.
    pub file: TreePath,
    pub key: String,
    /// The file in the first parent, and in the commit.
    pub versions: [Rc<FileVersion>; 2],
    pub previous: KeyValue,
    pub current: KeyValue,
}

pub struct FileHistory<'a> {
    project: &'a Project,
    blobs: BlobReader,
    parser: VersionParser<'a>,
    /// The versions whose own commits have not been visited yet, by path and blob.
    parsed: HashMap<(TreePath, String), Result<Rc<FileVersion>>>,
}

/// Files whose commits one git process lists.
struct Listing {
    starts: Vec<String>,
    /// For each path in those commits, the name that the file has now.
    names: BTreeMap<TreePath, TreePath>,
}

impl<'a> FileHistory<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let parser = VersionParser::new(&project.store.keyring);
        Ok(Self { project, blobs: project.repo().blob_reader()?, parser, parsed: HashMap::new() })
    }

    /// The id of the object `name`, such as `HEAD` or `HEAD:.env`. `None` if it is missing.
    pub fn id_of(&mut self, name: &str) -> Result<Option<String>> {
        self.blobs.id_of(name)
    }

    pub fn content(&mut self, path: &TreePath, blob: &str) -> Result<Content> {
        self.blobs.read(blob, path)
    }

    /// Parses a version of `path` from outside git, with the data keys that are known so far.
    pub fn parse(&mut self, path: &TreePath, content: Option<&Content>) -> Result<FileVersion> {
        self.parser.parse(path, content)
    }

    pub fn version(&mut self, path: &TreePath, blob: Option<&str>) -> Result<Rc<FileVersion>> {
        let Some(blob) = blob else { return self.parser.parse(path, None).map(Rc::new) };
        let version = self.parsed.entry((path.clone(), blob.to_owned())).or_insert_with(|| {
            let content = self.blobs.read(blob, path)?;
            self.parser.parse(path, Some(&content)).map(Rc::new)
        });
        version.clone()
    }

    /// Calls `visit` for each change to a key that `is_wanted`, in the history of the commit with the
    /// id `start`, newest first. A note tells the user about each part that cannot be compared.
    pub fn walk(
        &mut self,
        start: &str,
        files: &BTreeSet<TreePath>,
        is_wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(CommittedChange) -> ControlFlow<()>,
    ) -> Result<()> {
        let names = files.iter().map(|file| (file.clone(), file.clone())).collect();
        let mut listings = VecDeque::from([Listing { starts: vec![start.to_owned()], names }]);
        let mut visited = HashSet::new();
        while let Some(Listing { starts, names }) = listings.pop_front() {
            // Without a path, git would list every commit.
            if names.is_empty() {
                continue;
            }
            let (commits, is_complete) =
                self.project.repo().file_log(&starts, &Vec::from_iter(names.keys()))?;
            for commit in commits {
                let Some(file) = names.get(&commit.path) else { continue };
                if !visited.insert((commit.commit.id.clone(), commit.path.clone())) {
                    continue;
                }
                match self.changes_of(&commit, file, &is_wanted, &mut listings) {
                    Ok(changes) => {
                        if changes.into_iter().try_for_each(&mut visit).is_break() {
                            return Ok(());
                        }
                    }
                    Err(error) => self.note_unreadable_version(file, &error),
                }
                if let Some(blob) = commit.blob {
                    self.parsed.remove(&(commit.path, blob));
                }
            }
            if !is_complete {
                self.project.notes.note(HistoryNote::CommitsMissing);
            }
        }
        Ok(())
    }

    pub fn note_unreadable_version(&self, file: &TreePath, error: &Error) {
        let (file, cause) = (file.to_string(), error.message.clone());
        self.project.notes.note(HistoryNote::CommitsNotCompared { file, cause });
    }

    fn changes_of(
        &mut self,
        commit: &FileCommit,
        file: &TreePath,
        is_wanted: impl Fn(&str) -> bool,
        listings: &mut VecDeque<Listing>,
    ) -> Result<Vec<CommittedChange>> {
        // The newer version comes first, because its data key may also open the parents.
        let new = self.version(&commit.path, commit.blob.as_deref())?;
        let mut parents = Vec::new();
        for (index, blob) in commit.parent_blobs.iter().enumerate() {
            let renamed = match (blob, commit.commit.parents.get(index)) {
                (None, Some(parent)) => self.follow_rename(commit, parent, file, listings)?,
                _ => None,
            };
            parents.push(match renamed {
                Some((old_path, blob)) => self.version(&old_path, Some(&blob))?,
                None => self.version(&commit.path, blob.as_deref())?,
            });
        }
        let Some(old) = parents.first() else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for key in old.keys_that_may_differ(&new).into_iter().filter(|key| is_wanted(key)) {
            let current = new.value(key);
            let answers: Vec<_> =
                parents.iter().map(|parent| parent.value(key).equals(&current)).collect();
            if answers.contains(&Some(true)) {
                continue;
            }
            if answers.contains(&None) {
                let (file, commit) = (file.to_string(), commit.commit.id.clone());
                self.project.notes.note(HistoryNote::RotationNotCompared { file, commit });
                continue;
            }
            changes.push(CommittedChange {
                commit: Rc::clone(&commit.commit),
                file: file.clone(),
                key: key.to_owned(),
                versions: [Rc::clone(old), Rc::clone(&new)],
                previous: old.value(key),
                current,
            });
        }
        Ok(changes)
    }

    /// If `parent` has the file under another name, returns that path and its blob, and adds the
    /// history of that path to `listings`.
    fn follow_rename(
        &mut self,
        commit: &FileCommit,
        parent: &str,
        file: &TreePath,
        listings: &mut VecDeque<Listing>,
    ) -> Result<Option<(TreePath, String)>> {
        let Some(blob) = &commit.blob else { return Ok(None) };
        let mut deleted = self.project.repo().deleted_files(parent, &commit.commit.id)?;
        deleted.retain(|(path, _)| {
            can_be_renamed(path, &commit.path) && self.project.check_format(path).is_ok()
        });
        let contents: Vec<_> = deleted
            .iter()
            .filter_map(|(path, blob)| Some((path, self.blobs.read(blob, path).ok()?)))
            .collect();
        let candidates = contents.iter().map(|(path, content)| (*path, content));
        let content = self.blobs.read(blob, &commit.path)?;
        let Some(old_path) = renamed_from(&commit.path, &content, candidates) else {
            return Ok(None);
        };
        let names = BTreeMap::from([(old_path.clone(), file.clone())]);
        match listings.iter_mut().find(|listing| listing.names == names) {
            Some(listing) => listing.starts.push(parent.to_owned()),
            None => listings.push_back(Listing { starts: vec![parent.to_owned()], names }),
        }
        Ok(deleted.iter().find(|(path, _)| path == old_path).cloned())
    }
}
