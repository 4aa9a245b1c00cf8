//! A work tree's config at one moment. A change is a pair of these, and a snapshot is one.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Vault;
use crate::crypto::Keyring;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EncryptionTool, Format, decode, is_encrypted};
use crate::fs::{File, PRIVATE, TreePath};
use crate::value::{Content, Value, sealed};

/// Temporary values by key. `None` hides the key.
pub type Overrides = BTreeMap<String, Option<Value>>;

/// Serialised only into encrypted records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub files: BTreeMap<TreePath, File>,
    #[serde(with = "sealed")]
    pub overrides: Overrides,
    /// The environment chosen with `use`.
    pub environment: Option<String>,
    /// Files that exist but could not be read. Only what needs one of them fails.
    #[serde(skip)]
    pub unreadable: BTreeMap<TreePath, Error>,
    /// Shared with its clones, so that one command parses each version of a file once.
    #[serde(skip)]
    pub parsed: Rc<RefCell<Parsed>>,
    /// Without it, encrypted files stay locked.
    #[serde(skip)]
    pub keyring: Option<Rc<Keyring>>,
}

type Parsed = BTreeMap<TreePath, Vec<(Content, Result<Rc<Document>>)>>;

impl State {
    pub fn content(&self, path: &TreePath) -> Option<&Content> {
        self.files.get(path).map(|file| &file.content)
    }

    /// `None` if the file is missing, or is not text.
    pub fn text(&self, path: &TreePath) -> Option<Value> {
        let content = self.content(path)?;
        match is_encrypted(path) {
            true => self.document(path).ok().map(|document| document.text.clone()),
            false => decode(content.expose()).map(|(text, _)| Value::new(text)),
        }
    }

    /// `None` unless `path` is an encrypted file of ours.
    pub fn vault(&self, path: &TreePath) -> Result<Option<Vault>> {
        let content = self.content(path).filter(|_| is_encrypted(path));
        content.map_or(Ok(None), |content| Vault::open(path, content, self.keyring.as_deref()))
    }

    /// Has this version of a file read as `error`, while its bytes can still be kept and replaced.
    pub fn refuse(&self, path: &TreePath, error: Error) {
        let content = self.content(path).cloned().unwrap_or_default();
        self.parsed.borrow_mut().entry(path.clone()).or_default().insert(0, (content, Err(error)));
    }

    /// A missing file reads as an empty one.
    pub fn document(&self, path: &TreePath) -> Result<Rc<Document>> {
        if let Some(error) = self.unreadable.get(path) {
            return Err(error.clone());
        }
        let (content, mut parsed) =
            (self.content(path).cloned().unwrap_or_default(), self.parsed.borrow_mut());
        let versions = parsed.entry(path.clone()).or_default();
        if let Some((_, document)) = versions.iter().find(|(known, _)| *known == content) {
            return document.clone();
        }
        let document = match self.vault(path).transpose() {
            Some(vault) => vault.and_then(|vault| vault.document()),
            None if is_encrypted(path) => Document::replacing(path, None, ""),
            None => Document::parse(path, &content),
        };
        let document = document.map(Rc::new);
        versions.push((content, document.clone()));
        document
    }

    /// A document with its real values, which a locked one does not have.
    pub fn opened(&self, path: &TreePath) -> Result<Rc<Document>> {
        let document = self.document(path)?;
        document.locked.clone().map_or(Ok(document), Err)
    }

    /// Every file that reads as a document, and is not locked.
    pub fn documents(&self) -> impl Iterator<Item = Rc<Document>> {
        self.files.keys().filter_map(|path| self.opened(path).ok())
    }

    /// Why each file of a known format that does not read as a document does not.
    pub fn problems(&self) -> impl Iterator<Item = Error> {
        let paths = self
            .files
            .keys()
            .chain(self.unreadable.keys())
            .filter(|path| Format::of(path).is_some());
        // A usage error says that the file has no known format after all.
        paths.filter_map(|path| self.document(path).err()).filter(|error| error.kind != Kind::Usage)
    }

    /// The other tool whose ciphertext the file at `path` holds.
    pub fn encrypted_by(&self, path: &TreePath) -> Option<EncryptionTool> {
        let whole = EncryptionTool::of_whole_file(path, self.content(path)?.expose());
        whole.or_else(|| self.document(path).ok()?.encrypted_by())
    }

    /// Refuses to edit a file that another tool has encrypted, or that is of no known format.
    /// A file with a syntax error passes, since new text may repair it.
    pub fn check_editable(&self, path: &TreePath) -> Result<()> {
        if let Some(tool) = self.encrypted_by(path) {
            return Err(tool.error(path));
        }
        match self.document(path) {
            Err(error) if error.kind == Kind::Usage => Err(error),
            _ => Ok(()),
        }
    }

    pub fn put(&mut self, path: &TreePath, content: Content) {
        let mode = self.files.get(path).map_or(PRIVATE, |file| file.mode);
        self.files.insert(path.clone(), File { content, mode });
    }

    pub fn put_document(&mut self, document: Rc<Document>) -> Result<()> {
        if is_encrypted(&document.path) {
            let (path, old) = (&document.path, self.opened(&document.path)?);
            let vault = self.vault(path)?.ok_or_else(|| Vault::foreign(path))?;
            self.put(path, vault.with_values(&old, &document)?);
            return self.opened(path).map(drop);
        }
        self.check_editable(&document.path)?;
        let (path, content) = (document.path.clone(), document.content()?);
        self.put(&path, content.clone());
        self.parsed.borrow_mut().entry(path).or_default().push((content, Ok(document)));
        Ok(())
    }

    /// Makes `path` what it is in `other`, or missing if it is missing there.
    pub fn take_from(&mut self, other: &Self, path: &TreePath) {
        match other.files.get(path) {
            Some(file) => self.files.insert(path.clone(), file.clone()),
            None => self.files.remove(path),
        };
    }

    /// The files whose bytes differ, or that only one side has.
    pub fn differing_files(&self, other: &Self) -> BTreeSet<TreePath> {
        let readable = |path: &&TreePath| {
            !self.unreadable.contains_key(path) && !other.unreadable.contains_key(path)
        };
        let paths = self.files.keys().chain(other.files.keys()).filter(readable);
        paths.filter(|path| self.content(path) != other.content(path)).cloned().collect()
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.overrides == other.overrides
            && self.environment == other.environment
            && self.differing_files(other).is_empty()
    }
}
