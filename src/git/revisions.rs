//! Resolves the revisions that users type, and reads the files of a commit as git stores them. It
//! runs no filter and fetches nothing.

use std::collections::{BTreeMap, HashSet};

use super::command::{fields, run, run_unchecked};
use super::{LfsPointer, LfsStore, ObjectReader, Repo};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::value::{Content, SIZE_LIMIT, too_large};

/// A regular file or a symlink in a commit.
pub struct TreeFile {
    pub blob: String,
    pub is_symlink: bool,
}

/// Reads the content of config files through one git process.
pub struct BlobReader {
    objects: ObjectReader,
    lfs: LfsStore,
}

impl Repo {
    /// The id of the commit that `revision` names. Any text is safe, even if it starts with `-`.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<String>> {
        // In `:/TEXT`, a suffix would become a part of the text to search for.
        let suffix = if revision.starts_with(":/") { "" } else { "^{commit}" };
        let name = format!("{revision}{suffix}");
        self.object_id(&["rev-parse", "--quiet", "--verify", "--end-of-options", &name])
    }

    /// The best common ancestor of two commits, which are given by their ids.
    pub fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        self.object_id(&["merge-base", a, b])
    }

    fn object_id(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = run_unchecked(self.offline_git().args(arguments), b"")?;
        let id = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
        let is_id = output.status.success() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(is_id.then_some(id))
    }

    /// The commits whose parents this clone lacks, because it is shallow.
    pub fn shallow_commits(&self) -> Result<HashSet<String>> {
        let ids = fs::read(&self.common_dir.join("shallow"))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&ids).lines().map(String::from).collect())
    }

    /// Every file of the commit with the id `commit`.
    pub fn files_of_commit(&self, commit: &str) -> Result<BTreeMap<TreePath, TreeFile>> {
        let output = run(self.offline_git().args(["ls-tree", "-r", "-z", commit]), b"")?;
        let parse = |field: &[u8]| {
            let (header, path) = str::from_utf8(field).ok()?.split_once('\t')?;
            let (mode, blob) = header.split_once(" blob ")?;
            let file = TreeFile { blob: blob.to_owned(), is_symlink: mode == "120000" };
            Some((TreePath::try_from(path.to_owned()).ok()?, file))
        };
        Ok(fields(&output).filter_map(parse).collect())
    }

    /// The files that git tracks or would add. For each, whether a sparse checkout may leave it out
    /// of the work tree.
    pub fn unignored_files(&self) -> Result<BTreeMap<TreePath, bool>> {
        let listed = self.list_files(&["-t", "--cached", "--others", "--exclude-standard"])?;
        let parse = |line: &str| {
            let (tag, path) = line.split_once(' ')?;
            Some((TreePath::new(path)?, tag == "S"))
        };
        Ok(listed.iter().filter_map(|line| parse(line.to_str()?)).collect())
    }

    pub fn blob_reader(&self) -> Result<BlobReader> {
        Ok(BlobReader { objects: self.scan_reader(1)?, lfs: LfsStore::new(self) })
    }
}

impl BlobReader {
    /// The id of the object `name`, such as `HEAD:.env`. `None` if it is missing.
    pub fn id_of(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.objects.find(name)?.map(|object| object.id))
    }

    /// The content of the blob `name`, which is a version of `path`.
    pub fn read(&mut self, name: &str, path: &TreePath) -> Result<Content> {
        if self.objects.find(name)?.is_some_and(|blob| blob.size > SIZE_LIMIT as u64) {
            return Err(too_large(format!("a version of {path} is")));
        }
        let Some(blob) = self.objects.read(name)? else {
            let message = format!("this clone has not fetched that version of {path}");
            return Err(Error::new(Kind::Git, message));
        };
        self.follow_lfs_pointer(Content::new(blob.bytes), path)
    }

    /// The file that `content` points to, or `content` itself if it is not a pointer of Git LFS.
    pub fn follow_lfs_pointer(&self, content: Content, path: &TreePath) -> Result<Content> {
        let Some(pointer) = LfsPointer::parse(content.expose()) else { return Ok(content) };
        let object = self.lfs.object_path(&pointer)?;
        if !object.is_file() {
            let message = format!("Git LFS has not downloaded that version of {path}");
            return Err(Error::new(Kind::Git, message));
        }
        fs::read_to_end(&object, path.as_str())
    }
}
