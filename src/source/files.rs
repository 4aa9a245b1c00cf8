//! Reads the files that `$file:` references name. A cloned repository is not trusted, so a tracked
//! file needs the user's consent to refer to a file outside the work tree.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::request::unavailable;
use super::target::FileTarget;
use crate::diagnostic::ProjectHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, FileFormat};
use crate::fs::{self, TreePath};
use crate::git::GitExposure;
use crate::store::{Store, outside_file_error};
use crate::value::Content;

/// A cache of the referenced files. Each file is read once, so that a command sees only one
/// version of it.
pub struct ReferencedFiles {
    store: Rc<Store>,
    /// Whether git tracks each file that has a reference.
    is_tracked: RefCell<BTreeMap<TreePath, bool>>,
    /// The files that were read from the disk, by real path.
    contents: RefCell<BTreeMap<PathBuf, Content>>,
    /// The last parsed version of each file, by its path with symlinks not resolved.
    documents: RefCell<BTreeMap<PathBuf, ParsedFile>>,
    /// The files that references may read, with symlinks not resolved. They do not have to exist.
    pub targets: RefCell<BTreeSet<PathBuf>>,
}

struct ParsedFile {
    content: Content,
    document: Rc<Document>,
}

impl ReferencedFiles {
    pub fn new(store: Rc<Store>) -> Self {
        Self {
            store,
            is_tracked: RefCell::default(),
            contents: RefCell::default(),
            documents: RefCell::default(),
            targets: RefCell::default(),
        }
    }

    /// The content of the target file on disk.
    pub fn content(&self, target: &FileTarget) -> Result<Content> {
        if let Some(content) = self.contents.borrow().get(&target.real_path) {
            return Ok(content.clone());
        }
        let Some(file) = fs::read_config(&target.real_path)?.into_file() else {
            return Err(unavailable(format!("there is no file {}", target.written_path)));
        };
        self.contents.borrow_mut().insert(target.real_path.clone(), file.content.clone());
        Ok(file.content)
    }

    /// Parses `content` as the target file.
    pub fn document(&self, target: &FileTarget, content: &Content) -> Result<Rc<Document>> {
        let mut documents = self.documents.borrow_mut();
        if let Some(cached) = documents.get_mut(&target.unresolved_path)
            && cached.content == *content
        {
            // Clones share their memory, so the next comparison does not have to read the bytes.
            cached.content = content.clone();
            return Ok(Rc::clone(&cached.document));
        }
        let document = self.parse(target, content)?;
        let parsed = ParsedFile { content: content.clone(), document: Rc::clone(&document) };
        documents.insert(target.unresolved_path.clone(), parsed);
        Ok(document)
    }

    /// Parses the target file. Its format comes from the file name in the reference, or else from
    /// the name with symlinks resolved. The default is dotenv.
    fn parse(&self, target: &FileTarget, content: &Content) -> Result<Rc<Document>> {
        let written_path = &target.written_path;
        let names = [
            TreePath::new(Path::new(written_path).file_name().unwrap_or_default()),
            self.tree_path(&target.real_path),
            TreePath::new(".env"),
        ];
        let name = names
            .into_iter()
            .flatten()
            .find(|name| FileFormat::of(name).is_supported())
            .unwrap_or_default();
        Document::parse(&name, content)
            .map(Rc::new)
            .map_err(|error| unavailable(format!("{written_path} cannot be read: {error}")))
    }

    /// `path` relative to the root of the work tree. `None` if it is outside the work tree.
    pub fn tree_path(&self, path: &Path) -> Option<TreePath> {
        TreePath::new(path.strip_prefix(&self.store.repo.root).ok()?)
    }

    /// Fails if the reference in `referring_file` leaves the work tree in a way that may have come
    /// with a clone. That can be a path in a tracked file, or a symlink on the way to the target.
    pub fn check_may_read(&self, referring_file: &Path, target: &FileTarget) -> Result<()> {
        self.check_referring_file(referring_file, target)?;
        match self.store.checked_real_path_anywhere(&target.unresolved_path, &target.written_path) {
            Ok(_) => Ok(()),
            Err(error) if error.kind == Kind::Refused => {
                Err(Error { kind: Kind::Invalid, ..error })
            }
            Err(error) => Err(error),
        }
    }

    /// Fails if a tracked file refers to a file outside the work tree without the user's consent.
    fn check_referring_file(&self, referring_file: &Path, target: &FileTarget) -> Result<()> {
        // A referring file outside the work tree belongs to the user, who allowed reading it.
        let Some(referring_file) = self.tree_path(referring_file) else { return Ok(()) };
        let is_target_inside = self.tree_path(&target.real_path).is_some();
        if is_target_inside
            || !self.is_tracked(&referring_file)?
            || self.store.is_file_allowed(&target.real_path)?
        {
            return Ok(());
        }
        if self.store.repo.lacks_git() {
            return Err(outside_file_error(Kind::Invalid, &target.written_path, &target.real_path));
        }
        let message = format!(
            "{} was not read: it is outside the work tree, and git tracks {referring_file}, so \
             someone else may have written the reference",
            target.written_path
        );
        let path = target.real_path.display().to_string();
        Err(unavailable(message).hint(ProjectHint::AllowOutsideFile { path }))
    }

    fn is_tracked(&self, file: &TreePath) -> Result<bool> {
        if let Some(&is_tracked) = self.is_tracked.borrow().get(file) {
            return Ok(is_tracked);
        }
        let is_tracked = self.store.repo.exposure(file)? == GitExposure::Tracked;
        self.is_tracked.borrow_mut().insert(file.clone(), is_tracked);
        Ok(is_tracked)
    }
}
