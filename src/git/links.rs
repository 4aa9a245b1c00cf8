//! What git knows about the places that symlinks lead through.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::{attempt, fields, foreign_git, run};
use super::files::path_of;
use crate::error::Result;

impl Repo {
    /// Whether a real path lies in the git directory of this repository or of any other.
    pub fn is_in_git_directory(&self, real: &Path) -> bool {
        for folder in real.ancestors() {
            // Work trees are sometimes kept inside a bare repository's own folder.
            if folder == self.root {
                return false;
            }
            if folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
                || folder == self.git_dir
                || folder == self.common_dir
            {
                return true;
            }
            if !folder.starts_with(&self.root) && folder.join(".git").is_file() {
                return false;
            }
        }
        false
    }

    /// The targets, as they are written, of the symlinks in the index and in HEAD.
    pub fn tracked_link_targets(&self) -> Result<HashSet<PathBuf>> {
        const LINK_MODE: &str = "120000";
        let in_index = run(self.git().args(["ls-files", "-z", "--stage"]), b"")?;
        // It fails before the first commit.
        let removed =
            attempt(self.git().args(["diff-index", "-z", "--cached", "HEAD", "--"]), b"")?;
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
            let mut objects = self.objects()?;
            for id in ids {
                targets.extend(objects.read(&id)?.map(|blob| path_of(&blob.bytes)));
            }
        }
        Ok(targets)
    }

    /// Whether the symlink at this path from the root is tracked, here or in a submodule.
    pub fn tracks_link(&self, link: &Path) -> Result<bool> {
        for folder in link.ancestors().skip(1) {
            let place = self.root.join(folder);
            let mut git = match folder.as_os_str().is_empty() {
                true => self.git(),
                false if place.join(".git").exists() => foreign_git(&place),
                false => continue,
            };
            // Where the file system ignores case, a tracked `.ENV` is also `.env`.
            let mut pathspec = OsString::from(":(literal,icase)");
            pathspec.push(link.strip_prefix(folder).unwrap_or(link));
            if !run(git.args(["ls-files", "-z", "--"]).arg(pathspec), b"")?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
