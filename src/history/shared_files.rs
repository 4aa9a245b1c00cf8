//! Reads the config files that git shares, from a commit or from the work tree. An ignored file is
//! never read, not even through a symlink, and nothing is recorded or trusted.

use std::collections::BTreeMap;

use super::committed_secrets::committed_settings;
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::{BlobReader, TreeFile};
use crate::project::Project;
use crate::value::Content;

/// A longer chain of symlinks is taken to be a loop.
const MAX_SYMLINKS: usize = 40;

pub enum SharedFiles {
    Commit(BTreeMap<TreePath, TreeFile>),
    /// The result of `Repo::unignored_files`.
    WorkTree(BTreeMap<TreePath, bool>),
}

pub struct SharedFile {
    pub content: Result<Content>,
    /// The file that a symlink leads to, or else the file's own path.
    pub target: TreePath,
    /// The id of the blob, or the text of a symlink that cannot be followed. It shows that two
    /// versions are equal although neither can be read.
    identity: Option<String>,
}

impl SharedFile {
    pub fn new(path: &TreePath, content: Result<Content>) -> Self {
        Self { content, target: path.clone(), identity: None }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (Ok(a), Ok(b)) => a == b,
            _ => self.identity.is_some() && self.identity == other.identity,
        }
    }
}

impl SharedFiles {
    pub fn paths(&self) -> Vec<&TreePath> {
        match self {
            Self::Commit(files) => files.keys().collect(),
            Self::WorkTree(files) => files.keys().collect(),
        }
    }

    pub fn has(&self, path: &TreePath) -> bool {
        match self {
            Self::Commit(files) => files.contains_key(path),
            Self::WorkTree(files) => files.contains_key(path),
        }
    }

    /// `None` if the file is missing.
    pub fn read(
        &self,
        project: &Project,
        blobs: &mut BlobReader,
        path: &TreePath,
    ) -> Option<SharedFile> {
        let mut target = path.clone();
        for _ in 0..MAX_SYMLINKS {
            let Some(link) = self.link_text(project, blobs, &target) else {
                return self.read_regular(project, blobs, target);
            };
            let is_readable =
                |next: &TreePath| self.has(next) && FileFormat::of(next) == FileFormat::of(path);
            match target.parent().join(&link).filter(is_readable) {
                Some(next) => target = next,
                None => return Some(unfollowed_link(path, link)),
            }
        }
        Some(unfollowed_link(path, target.to_string()))
    }

    /// The settings of a commit, if it has a valid settings file.
    pub fn settings(&self, project: &Project, blobs: &mut BlobReader) -> Option<Config> {
        let Self::Commit(_) = self else { return None };
        committed_settings(project, self.read(project, blobs, &Config::path())?.content)
    }

    fn link_text(
        &self,
        project: &Project,
        blobs: &mut BlobReader,
        path: &TreePath,
    ) -> Option<String> {
        let Self::Commit(files) = self else { return project.store.link_target(path) };
        let link = files.get(path).filter(|file| file.is_symlink)?;
        Some(String::from_utf8_lossy(blobs.read(&link.blob, path).ok()?.expose()).into_owned())
    }

    fn read_regular(
        &self,
        project: &Project,
        blobs: &mut BlobReader,
        path: TreePath,
    ) -> Option<SharedFile> {
        let blob = match self {
            Self::Commit(files) => files.get(&path)?.blob.clone(),
            Self::WorkTree(files) => {
                let is_sparse = *files.get(&path)?;
                match project.store.read_file(&path).transpose() {
                    Some(content) => {
                        let content = content.and_then(|it| blobs.follow_lfs_pointer(it, &path));
                        return Some(SharedFile::new(&path, content));
                    }
                    None if is_sparse => blobs.id_of(&format!(":0:{path}")).ok()??,
                    None => return None,
                }
            }
        };
        Some(SharedFile { content: blobs.read(&blob, &path), target: path, identity: Some(blob) })
    }
}

fn unfollowed_link(path: &TreePath, link: String) -> SharedFile {
    let message = format!("{path} is a symlink that leads to no config file in git");
    let content = Err(Error::new(Kind::Refused, message));
    SharedFile { identity: Some(link), ..SharedFile::new(path, content) }
}

/// `content` with the line endings of `committed`, if git has converted those in the work tree.
pub fn without_converted_line_endings(content: &Content, committed: &Content) -> Content {
    let bytes = content.expose();
    if committed.expose().contains(&b'\r') || !bytes.contains(&b'\r') {
        return content.clone();
    }
    let is_converted = |index: usize| bytes[index..].starts_with(b"\r\n");
    let kept = (0..bytes.len()).filter(|index| !is_converted(*index));
    Content::new(kept.map(|index| bytes[index]).collect::<Vec<_>>())
}
