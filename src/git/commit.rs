//! Writes, checks and repairs the parentless commits that hold snapshots, and their refs. Writes
//! are durable, and do not use the user's git identity, filters or signing.

use std::path::PathBuf;

use miniz_oxide::inflate::decompress_to_vec_zlib;
use sha2::Digest;

use super::command::{run, run_unchecked};
use super::fast_import::{ImportScript, TreeEdit};
use super::{ObjectReader, Repo};
use crate::crypto::hex;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};
use crate::fs;

/// While `git gc` runs, git can report success and still lack an object, so a write is repeated.
const WRITE_ATTEMPTS: usize = 3;

/// The length of an object id, in hex digits, in a SHA-256 repository.
const SHA256_ID_LENGTH: usize = 64;

/// The commit that a ref points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefTarget {
    pub commit: String,
    pub tree: String,
}

impl ObjectReader {
    /// The commit that `reference` points at. `None` if the ref is missing or has no commit.
    pub fn ref_target(&mut self, reference: &str) -> Result<Option<RefTarget>> {
        Ok(self.read(reference)?.and_then(|commit| {
            let first_line = str::from_utf8(&commit.bytes).ok()?.lines().next()?;
            Some(RefTarget {
                tree: first_line.strip_prefix("tree ")?.to_owned(),
                commit: commit.id,
            })
        }))
    }

    fn has_all(&mut self, ids: &[String]) -> Result<bool> {
        for id in ids {
            if self.find(id)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The names of the directories at the top of a commit. `None` if git cannot read them.
    pub fn top_level_directories(&mut self, commit: &str) -> Result<Option<Vec<String>>> {
        let Some(tree) = self.read(&format!("{commit}^{{tree}}"))? else { return Ok(None) };
        Ok(directory_names(&tree.bytes, tree.id.len() / 2))
    }
}

impl Repo {
    /// Whether git has every object that `reference` leads to.
    pub fn has_all_objects(&self, reference: &str) -> Result<bool> {
        let list_missing = ["rev-list", "--objects", "--quiet", "--missing=print", reference, "--"];
        let output = run_unchecked(self.git().args(list_missing), b"")?;
        Ok(output.status.success() && output.stdout.is_empty())
    }

    /// Moves `reference` to `new` if it still points at `old`. With no `old`, it must not exist.
    pub fn update_ref(&self, reference: &str, new: &str, old: Option<&str>) -> Result<()> {
        let instruction = match old {
            Some(old) => format!("update {reference} {new} {old}\n"),
            None => format!("create {reference} {new}\n"),
        };
        // If someone made `reference` a symbolic ref to a branch, that branch must not move.
        let arguments = ["update-ref", "--no-deref", "--stdin"];
        run(self.durable_git().args(arguments), instruction.as_bytes()).map(drop)
    }

    /// The id that a ref holds, whether or not git has that object.
    pub fn ref_value(&self, reference: &str) -> Result<Option<String>> {
        let output =
            run_unchecked(self.git().args(["rev-parse", "--quiet", "--verify", reference]), b"")?;
        let id = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(output.status.success().then_some(id))
    }

    /// The path of the file that holds the object `id` if it is not packed.
    pub(super) fn loose_object(&self, id: &str) -> PathBuf {
        let (directory, name) = id.split_at(2);
        self.common_dir.join("objects").join(directory).join(name)
    }

    /// Removes each corrupt loose object among `ids`, and returns whether there was any. Git does
    /// not write an object whose file exists, even if that file is corrupt.
    fn remove_corrupt_objects(&self, ids: &[String]) -> Result<bool> {
        let mut has_removed = false;
        for id in ids {
            let path = self.loose_object(id);
            if fs::read(&path)?.is_some_and(|file| !is_intact_loose_object(id, &file)) {
                fs::remove(&path)?;
                has_removed = true;
            }
        }
        Ok(has_removed)
    }

    /// Commits the tree of `base` with `edits` applied, and returns the commit's id. No ref points
    /// at the commit yet.
    pub fn commit_tree(
        &self,
        objects: &mut ObjectReader,
        base: Option<&RefTarget>,
        edits: &[TreeEdit],
        message: &str,
    ) -> Result<String> {
        let git_error =
            |message| Error::new(Kind::Git, message).hint(PlatformHint::CheckRepository);
        let base_tree = base.map(|base| base.tree.as_str());
        if let Some(tree) = base_tree
            && objects.read(tree)?.is_none()
        {
            return Err(git_error("the git tree object that holds the snapshots is missing"));
        }
        let script = ImportScript::new(base_tree, edits, message);
        for _ in 0..WRITE_ATTEMPTS {
            let imported = self.import(&script)?;
            // A commit without a base may be the repair of a damaged object store.
            if base.is_none() && self.remove_corrupt_objects(&imported.objects)? {
                continue;
            }
            if objects.has_all(&imported.objects)? {
                return Ok(imported.commit);
            }
        }
        Err(git_error("objects that git has just written are missing from the repository"))
    }

    /// Deletes a ref whose object is missing. Such a ref makes the user's next `git gc` fail.
    pub fn delete_broken_ref(&self, reference: &str) -> Result<()> {
        // Git refuses to touch a ref file that it cannot parse.
        fs::remove(&self.common_dir.join(reference))?;
        run_unchecked(self.durable_git().args(["update-ref", "--no-deref", "-d", reference]), b"")
            .map(drop)
    }
}

/// Whether the content of a loose object's file has the hash `id`.
fn is_intact_loose_object(id: &str, file: &[u8]) -> bool {
    let Ok(object) = decompress_to_vec_zlib(file) else { return false };
    if id.len() == SHA256_ID_LENGTH {
        hex(&sha2::Sha256::digest(&object)) == id
    } else {
        hex(&sha1::Sha1::digest(&object)) == id
    }
}

/// The names of the directories in a tree object. `None` if the bytes are not a tree.
///
/// Each entry is `MODE NAME`, a zero byte, and an id of `id_bytes` bytes.
fn directory_names(mut tree: &[u8], id_bytes: usize) -> Option<Vec<String>> {
    let mut names = Vec::new();
    while !tree.is_empty() {
        let name_end = memchr::memchr(0, tree)?;
        let mode_and_name = String::from_utf8_lossy(&tree[..name_end]);
        let (mode, name) = mode_and_name.split_once(' ')?;
        if mode == "40000" {
            names.push(name.to_owned());
        }
        tree = tree.get(name_end + 1 + id_bytes..)?;
    }
    Some(names)
}
