//! `State`: a work tree's config at one moment. A snapshot stores one state, and a change is a pair
//! of states.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::EncryptedEnvFile;
use super::conflicted_file::{ConflictedFile, check_no_new_placeholder};
use crate::crypto::Keyring;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EncryptionTool, FileFormat, decode};
use crate::fs::{FileData, PRIVATE_MODE, TreePath};
use crate::value::{Content, Value, sealed};

/// Temporary values by variable name. A value of `None` unsets the variable.
pub type Overrides = BTreeMap<String, Option<Value>>;

/// The config files, the temporary overrides and the selected environment. A state holds values, so
/// it must be encrypted whenever it is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub files: BTreeMap<TreePath, FileData>,
    #[serde(with = "sealed")]
    pub overrides: Overrides,
    /// The environment selected with `use`.
    pub environment: Option<String>,
    /// Files that exist but could not be read. Only an operation that needs such a file fails.
    #[serde(skip)]
    pub unreadable: BTreeMap<TreePath, Error>,
    /// Config files that are named pipes. Their content is never in a state.
    #[serde(skip)]
    pub pipes: BTreeSet<TreePath>,
    /// Files that a planned change deletes. They are still on disk, and must not be loaded from it.
    #[serde(skip)]
    pub removed: BTreeSet<TreePath>,
    /// Clones of a state share this cache, so that a command parses each version of a file once.
    #[serde(skip)]
    pub parsed: Rc<RefCell<ParseCache>>,
    /// Files that git ignored when this state was loaded. Git may also ignore other files.
    #[serde(skip)]
    pub known_ignored: Rc<BTreeSet<TreePath>>,
    /// The ignored config files that the search has found by their names. They are recorded.
    #[serde(skip)]
    pub found: BTreeSet<TreePath>,
    /// Files that are here only because their names look like config. An error in such a file is
    /// not reported, and an edit goes to it only if the user names the file.
    #[serde(skip)]
    pub undeclared: BTreeSet<TreePath>,
    /// Files that start like a work tree's own layer, but that git tracks.
    #[serde(skip)]
    pub tracked_with_header: BTreeSet<TreePath>,
    /// Without a keyring, the values of encrypted files cannot be decrypted.
    #[serde(skip)]
    pub keyring: Option<Rc<Keyring>>,
}

/// For each file, the versions that have been parsed.
type ParseCache = BTreeMap<TreePath, Vec<ParsedVersion>>;

#[derive(Debug)]
pub struct ParsedVersion {
    content: Content,
    document: Result<Rc<Document>>,
}

impl State {
    /// The bytes of a file, or `None` if the file is missing.
    pub fn content(&self, path: &TreePath) -> Option<&Content> {
        self.files.get(path).map(|file| &file.content)
    }

    /// Whether `path` is a file or a named pipe.
    pub fn has_layer(&self, path: &TreePath) -> bool {
        self.files.contains_key(path) || self.pipes.contains(path)
    }

    /// Whether sops has encrypted the file as a whole, names included.
    pub fn is_wrapped_by_sops(&self, path: &TreePath) -> bool {
        let tool = |content: &Content| EncryptionTool::of_whole_file(path, content.expose());
        self.content(path).and_then(tool) == Some(EncryptionTool::Sops)
    }

    /// Whether only another program can tell which variables the layer `path` has.
    pub fn hides_names(&self, path: &TreePath) -> bool {
        self.pipes.contains(path) || self.is_wrapped_by_sops(path)
    }

    /// Fills `removed` with the files that only `before` has.
    pub fn note_removed_since(&mut self, before: &Self) {
        let removed = before.files.keys().filter(|path| !self.files.contains_key(path));
        self.removed.extend(removed.cloned());
    }

    /// The text of a file, or `None` if the file is missing or is not text. For an encrypted file,
    /// this is the text of its decrypted document.
    pub fn text(&self, path: &TreePath) -> Option<Value> {
        let content = self.content(path)?;
        if FileFormat::of(path).has_envelope() {
            self.document(path).ok().map(|document| document.text.clone())
        } else {
            decode(content.expose()).map(|(text, _)| Value::new(text))
        }
    }

    /// Opens `path` as an encrypted file. Returns `None` if it is not a file that git env
    /// encrypted. Fails if the file has a merge conflict.
    pub fn encrypted_file(&self, path: &TreePath) -> Result<Option<EncryptedEnvFile>> {
        if !FileFormat::of(path).has_envelope() {
            return Ok(None);
        }
        let Some(content) = self.content(path) else { return Ok(None) };
        EncryptedEnvFile::open(path, content, self.keyring.as_deref()).map_err(|error| {
            match ConflictedFile::open(path, content, None) {
                Ok(Some(file)) => file.error(),
                Ok(None) => error,
                Err(error_of_side) => error_of_side,
            }
        })
    }

    /// Opens `path` if it is an encrypted file with a merge conflict, and both sides can be parsed.
    pub fn conflicted_file(&self, path: &TreePath) -> Option<ConflictedFile> {
        let content = self.content(path).filter(|_| FileFormat::of(path).has_envelope())?;
        ConflictedFile::open(path, content, self.keyring.clone()).ok()?
    }

    pub fn conflicted_files(&self) -> impl Iterator<Item = ConflictedFile> {
        self.files.keys().filter_map(|path| self.conflicted_file(path))
    }

    /// Like `encrypted_file`, but also opens a file with a merge conflict. The result is therefore
    /// not for reading or changing values.
    pub fn key_and_readers(&self, path: &TreePath) -> Result<Option<EncryptedEnvFile>> {
        match self.conflicted_file(path) {
            Some(file) => file.key_and_readers().map(Some),
            None => self.encrypted_file(path),
        }
    }

    /// Takes from `current` each file that has a merge conflict there. Git wrote that file, so it
    /// is not shown as a manual edit.
    pub fn copy_conflicted_files_from(&mut self, current: &Self) {
        for file in current.conflicted_files() {
            self.copy_file_from(current, file.envelope.path());
        }
    }

    /// Makes `document` return `error` for the current version of the file. The file's bytes can
    /// still be backed up and replaced.
    pub fn set_document_error(&self, path: &TreePath, error: Error) {
        let content = self.content(path).cloned().unwrap_or_default();
        let version = ParsedVersion { content, document: Err(error) };
        // The first match in the cache wins, so this overrides an earlier result.
        self.parsed.borrow_mut().entry(path.clone()).or_default().insert(0, version);
    }

    /// Parses a file. A missing file gives an empty document.
    pub fn document(&self, path: &TreePath) -> Result<Rc<Document>> {
        if let Some(error) = self.unreadable.get(path) {
            return Err(error.clone());
        }
        let content = self.content(path).cloned().unwrap_or_default();
        let mut cache = self.parsed.borrow_mut();
        let versions = cache.entry(path.clone()).or_default();
        if let Some(cached) = versions.iter().find(|version| version.content == content) {
            return cached.document.clone();
        }
        let document = self.parse(path, &content).map(Rc::new);
        versions.push(ParsedVersion { content, document: document.clone() });
        document
    }

    fn parse(&self, path: &TreePath, content: &Content) -> Result<Document> {
        if let Some(file) = self.conflicted_file(path) {
            return file.document();
        }
        match self.encrypted_file(path)? {
            Some(encrypted) => encrypted.document(),
            None if FileFormat::of(path).has_envelope() => {
                Document::parse_replacement(path, None, "")
            }
            None => Document::parse(path, content),
        }
    }

    /// Like `editable_document`, but also fails for a file with a merge conflict. So every value of
    /// the result is real.
    pub fn readable_document(&self, path: &TreePath) -> Result<Rc<Document>> {
        let document = self.editable_document(path)?;
        document.check_no_conflict()?;
        Ok(document)
    }

    /// Like `document`, but fails for a file that the user cannot decrypt. For such a file,
    /// `document` returns only placeholder values. A key in conflict has a placeholder here too.
    pub fn editable_document(&self, path: &TreePath) -> Result<Rc<Document>> {
        let document = self.document(path)?;
        match &document.decryption_error {
            Some(error) => Err(error.clone()),
            None => Ok(document),
        }
    }

    /// The document of every file that can be parsed and, if it is encrypted, decrypted.
    pub fn documents(&self) -> impl Iterator<Item = Rc<Document>> {
        self.files.keys().filter_map(|path| self.readable_document(path).ok())
    }

    /// The error for each file that has a supported format but cannot be read or parsed, other than
    /// the `undeclared` files.
    pub fn file_errors(&self) -> impl Iterator<Item = Error> {
        let paths = self.files.keys().chain(self.unreadable.keys());
        paths
            .filter(|path| FileFormat::of(path).is_supported() && !self.is_wrapped_by_sops(path))
            .filter(|path| !self.undeclared.contains(path))
            .filter_map(|path| self.document(path).err())
            // A usage error means that the file's format turned out not to be supported.
            .filter(|error| error.kind != Kind::Usage)
    }

    /// The tool that encrypted the file at `path`, if that is a tool other than git env.
    pub fn encrypted_by(&self, path: &TreePath) -> Option<EncryptionTool> {
        EncryptionTool::of_whole_file(path, self.content(path)?.expose())
            .or_else(|| self.document(path).ok()?.encrypted_by())
    }

    /// Fails if another tool has encrypted the file, or if its format is not supported. A file with
    /// a syntax error is editable, because the edit may fix the error.
    pub fn check_editable(&self, path: &TreePath) -> Result<()> {
        if let Some(tool) = self.encrypted_by(path) {
            return Err(self.readable_document(path).err().unwrap_or_else(|| tool.error(path)));
        }
        match self.document(path) {
            Err(error) if error.kind == Kind::Usage => Err(error),
            _ => Ok(()),
        }
    }

    /// Sets a file's content. An existing file keeps its mode, and a new file is private.
    pub fn set_content(&mut self, path: &TreePath, content: Content) {
        let mode = self.files.get(path).map_or(PRIVATE_MODE, |file| file.mode);
        self.files.insert(path.clone(), FileData { content, mode });
    }

    /// Sets a file's content from an edited document. For an encrypted file, the changed values
    /// are encrypted.
    pub fn set_document(&mut self, document: Rc<Document>) -> Result<()> {
        let path = document.path.clone();
        if document.format().has_envelope() {
            let old = self.editable_document(&path)?;
            check_no_new_placeholder(&old, &document)?;
            if let Some(file) = self.conflicted_file(&path) {
                if let Some(content) = file.with_values(&old, &document)? {
                    self.set_content(&path, content);
                }
                return self.editable_document(&path).map(drop);
            }
            let encrypted = self
                .encrypted_file(&path)?
                .ok_or_else(|| EncryptedEnvFile::foreign_file_error(&path))?;
            self.set_content(&path, encrypted.with_values(&old, &document)?);
            // Check that the new content can be decrypted and parsed.
            self.readable_document(&path)?;
            return Ok(());
        }
        self.check_editable(&path)?;
        let content = document.content()?;
        self.set_content(&path, content.clone());
        let version = ParsedVersion { content, document: Ok(document) };
        self.parsed.borrow_mut().entry(path).or_default().push(version);
        Ok(())
    }

    /// Copies the file `path` from `other`, or removes it if `other` does not have it.
    pub fn copy_file_from(&mut self, other: &Self, path: &TreePath) {
        match other.files.get(path) {
            Some(file) => self.files.insert(path.clone(), file.clone()),
            None => self.files.remove(path),
        };
    }

    /// This state with only the files in `paths`.
    pub fn only_files(&self, paths: &BTreeSet<TreePath>) -> Self {
        let mut state = self.clone();
        state.files.retain(|path, _| paths.contains(path));
        state
    }

    /// The files whose bytes differ, or that only one state has. Unreadable files are skipped.
    pub fn differing_files(&self, other: &Self) -> BTreeSet<TreePath> {
        let readable = |path: &&TreePath| {
            !self.unreadable.contains_key(path) && !other.unreadable.contains_key(path)
        };
        let paths = self.files.keys().chain(other.files.keys()).filter(readable);
        paths.filter(|path| self.content(path) != other.content(path)).cloned().collect()
    }

    /// Whether both states have the same file contents, overrides and environment.
    pub fn same_as(&self, other: &Self) -> bool {
        self.overrides == other.overrides
            && self.environment == other.environment
            && self.differing_files(other).is_empty()
    }
}
