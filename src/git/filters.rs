//! Detects files that git-crypt encrypts when they are committed.

use super::Repo;
use super::command::{fields, run};
use crate::error::Result;
use crate::fs::TreePath;

impl Repo {
    /// Whether `path` is plain text in the work tree and git-crypt's ciphertext in a commit.
    ///
    /// The attribute alone is not enough. In a locked clone the filter is not configured, and git
    /// would commit the file as it is.
    pub fn is_unlocked_git_crypt(&self, path: &TreePath) -> Result<bool> {
        // git-crypt keeps its keys here, so other repositories need no git process.
        if !self.git_dir.join("git-crypt").is_dir() {
            return Ok(false);
        }
        let Some(real) = path.resolve_symlinks(&self.root) else { return Ok(false) };
        let output =
            run(self.git().args(["check-attr", "-z", "filter", "--", real.as_str()]), b"")?;
        let filter = String::from_utf8_lossy(fields(&output).nth(2).unwrap_or_default());
        if filter != "git-crypt" && !filter.starts_with("git-crypt-") {
            return Ok(false);
        }
        Ok(self.config_value(&format!("filter.{filter}.clean"))?.is_some())
    }
}
