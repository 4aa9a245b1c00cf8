//! What git knows about the places that symlinks lead through.

use std::ffi::OsString;
use std::path::Path;

use super::Repo;
use super::command::{foreign_git, run};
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
