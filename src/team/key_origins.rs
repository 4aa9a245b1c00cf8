//! Reads single keys from git's versions of an encrypted file, and finds the commit that last
//! changed a key. A new data key changes every row of the file, but none of its values.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::error::Result;
use crate::format::{Document, Envelope, SHORT_KEY_ID_LENGTH, Side};
use crate::fs::TreePath;
use crate::git::{FileHistory, ObjectReader};
use crate::project::Project;
use crate::store::EncryptedEnvFile;
use crate::value::{Content, SIZE_LIMIT};

/// One key in one version of the file.
#[derive(Clone, Default)]
pub struct KeyVersion {
    /// The ciphertext. `None` if this version lacks the key.
    pub data: Option<String>,
    /// The decrypted document that has the key, if the user can read it.
    pub document: Option<Rc<Document>>,
}

impl KeyVersion {
    /// Returns `None` if that cannot be known without a data key that the user lacks.
    pub fn has_same_value(&self, other: &Self, key: &str) -> Option<bool> {
        let (Some(own_data), Some(other_data)) = (&self.data, &other.data) else {
            return Some(self.data == other.data);
        };
        // Under one data key, the same value always has the same ciphertext.
        if own_data.get(..SHORT_KEY_ID_LENGTH) == other_data.get(..SHORT_KEY_ID_LENGTH) {
            return Some(own_data == other_data);
        }
        Some(self.document.as_ref()?.raw_value(key) == other.document.as_ref()?.raw_value(key))
    }
}

/// The versions of one file in git. Each version is read once.
pub struct GitVersions<'a> {
    project: &'a Project,
    path: &'a TreePath,
    /// Only these keys are kept of each version. They are sorted.
    keys: Vec<&'a String>,
    objects: ObjectReader,
    /// `None` for a version that is damaged, or that this clone lacks.
    cache: BTreeMap<String, Option<BTreeMap<String, KeyVersion>>>,
}

impl<'a> GitVersions<'a> {
    pub fn new(project: &'a Project, path: &'a TreePath, keys: Vec<&'a String>) -> Result<Self> {
        let objects = project.repo().object_reader()?;
        Ok(Self { project, path, keys, objects, cache: BTreeMap::new() })
    }

    /// `key` in a commit, or in a stage of the index such as `:1`.
    pub fn get(&mut self, revision: &str, key: &str) -> Option<KeyVersion> {
        if !self.cache.contains_key(revision) {
            let version = self.read(revision);
            self.cache.insert(revision.to_owned(), version);
        }
        Some(self.cache[revision].as_ref()?.get(key).cloned().unwrap_or_default())
    }

    fn read(&mut self, revision: &str) -> Option<BTreeMap<String, KeyVersion>> {
        let name = format!("{revision}:{}", self.path);
        self.objects.find(&name).ok()?.filter(|blob| blob.size <= SIZE_LIMIT as u64)?;
        let content = Content::new(self.objects.read(&name).ok()??.bytes);
        let envelope = Envelope::parse(self.path, &content).ok()??;
        let file = EncryptedEnvFile::open(self.path, &content, Some(&self.project.store.keyring));
        let document = file.ok().flatten().and_then(|file| file.document().ok());
        let document = document.filter(|it| it.decryption_error.is_none()).map(Rc::new);
        let rows = envelope.values.into_iter();
        let rows = rows.filter(|row| self.keys.binary_search(&&row.name).is_ok());
        let version = |data| KeyVersion { data: Some(data), document: document.clone() };
        Some(rows.map(|row| (row.name, version(row.data))).collect())
    }

    /// The commit of `history` that gave `key` the `value`, or that removed the key. Returns `None`
    /// if that is not certain, and if the key never existed.
    pub fn last_change<'h>(
        &mut self,
        history: &'h FileHistory,
        key: &str,
        value: &KeyVersion,
    ) -> Option<&'h String> {
        let mut id = history.newest.as_ref()?;
        let mut version = self.get(id, key)?;
        // The side may have a change that was never committed.
        if !version.has_same_value(value, key)? {
            return None;
        }
        'commits: loop {
            let commit = history.commits.get(id)?;
            let mut is_certain = true;
            for parent in &commit.parents {
                let earlier = self.get(parent, key);
                match earlier.as_ref().and_then(|earlier| earlier.has_same_value(&version, key)) {
                    Some(true) => {
                        (id, version) = (parent, earlier?);
                        continue 'commits;
                    }
                    Some(false) => {}
                    None => is_certain = false,
                }
            }
            let never_existed = commit.parents.is_empty() && version.data.is_none();
            return (is_certain && !never_existed).then_some(id);
        }
    }

    /// The side that has changed `key`, if the other side has not. The merge of lines in git
    /// reports such a key if the other side has changed a line next to it.
    pub fn only_changed_side(&mut self, key: &str) -> Option<Side> {
        let ancestor = self.get(":1", key)?;
        let mut is_unchanged = |stage| self.get(stage, key)?.has_same_value(&ancestor, key);
        match (is_unchanged(":2")?, is_unchanged(":3")?) {
            (false, true) => Some(Side::Ours),
            (true, false) => Some(Side::Theirs),
            _ => None,
        }
    }
}
