//! Checks that decide whether a symlink can be trusted: whether git tracks it (so that it may come
//! from a clone), and whether its target is inside a git directory.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::{fields, git_for_other_repository, run, run_unchecked};
use crate::error::Result;
use crate::fs::path_from_bytes;

impl Repo {
    /// Whether a path is inside the git directory of any repository. The symlinks in the path must
    /// already be resolved.
    pub fn is_in_git_directory(&self, resolved: &Path) -> bool {
        for directory in resolved.ancestors() {
            // Work trees are sometimes kept inside a bare repository's own directory.
            if directory == self.root {
                return false;
            }
            if directory.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
                || directory == self.git_dir
                || directory == self.common_dir
            {
                return true;
            }
            if !directory.starts_with(&self.root) && directory.join(".git").is_file() {
                return false;
            }
        }
        false
    }

    /// The targets of the symlinks in the index and in HEAD, exactly as they are stored.
    pub fn tracked_link_targets(&self) -> Result<HashSet<PathBuf>> {
        if self.lacks_git() {
            return Ok(HashSet::new());
        }
        const LINK_MODE: &str = "120000";
        let in_index = run(self.git().args(["ls-files", "-z", "--stage"]), b"")?;
        // This command fails before the first commit, so the exit status is ignored.
        let removed =
            run_unchecked(self.git().args(["diff-index", "-z", "--cached", "HEAD", "--"]), b"")?;
        let mut ids = HashSet::new();
        for line in fields(&in_index).chain(fields(&removed.stdout)) {
            // `MODE ID STAGE`, or `:OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS`.
            let line = String::from_utf8_lossy(line);
            let mut words = line.split(' ');
            let id = match words.next() {
                Some(LINK_MODE) => words.next(),
                Some(mode) if mode.strip_prefix(':') == Some(LINK_MODE) => words.nth(1),
                _ => None,
            };
            ids.extend(id.map(str::to_owned));
        }
        let mut targets = HashSet::new();
        if !ids.is_empty() {
            let mut objects = self.object_reader()?;
            for id in ids {
                targets.extend(objects.read(&id)?.map(|blob| path_from_bytes(&blob.bytes)));
            }
        }
        Ok(targets)
    }

    /// Whether this repository or a submodule tracks the symlink. `link` is relative to the root.
    pub fn tracks_link(&self, link: &Path) -> Result<bool> {
        if self.lacks_git() {
            return Ok(!self.belongs_to_system(link));
        }
        for directory in link.ancestors().skip(1) {
            let absolute = self.root.join(directory);
            let mut git = if directory.as_os_str().is_empty() {
                self.git()
            } else if absolute.join(".git").exists() {
                git_for_other_repository(&absolute)
            } else {
                continue;
            };
            // Where the file system ignores case, a tracked `.ENV` is also `.env`.
            let mut pathspec = OsString::from(":(literal,icase)");
            pathspec.push(link.strip_prefix(directory).unwrap_or(link));
            if !run(git.args(["ls-files", "-z", "--"]).arg(pathspec), b"")?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
