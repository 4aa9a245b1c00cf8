//! Detects files that git-crypt encrypts when they are committed.

use std::collections::{BTreeMap, BTreeSet};

use super::Repo;
use super::command::{fields, run};
use crate::error::Result;
use crate::fs::TreePath;

impl Repo {
    /// Whether `path` is plain text in the work tree and git-crypt's ciphertext in a commit.
    pub fn is_unlocked_git_crypt(&self, path: &TreePath) -> Result<bool> {
        if !self.has_git_crypt_keys() {
            return Ok(false);
        }
        let Some(real) = path.resolve_symlinks(&self.root) else { return Ok(false) };
        Ok(!self.encrypted_by_git_crypt(&[real.as_str()])?.is_empty())
    }

    /// This starts no git process, so repositories without git-crypt can be ruled out quickly.
    pub fn has_git_crypt_keys(&self) -> bool {
        !self.lacks_git() && self.git_dir.join("git-crypt").is_dir()
    }

    /// The `paths` that `git add` would encrypt with git-crypt.
    ///
    /// The attribute alone is not enough. In a locked clone the filter is not configured, and git
    /// would commit the file as it is.
    pub fn encrypted_by_git_crypt(&self, paths: &[&str]) -> Result<BTreeSet<String>> {
        let input: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        let arguments = ["check-attr", "-z", "--stdin", "filter"];
        let output = run(self.git().args(arguments), input.as_bytes())?;
        let fields: Vec<_> = fields(&output).map(String::from_utf8_lossy).collect();
        let mut paths_by_filter = BTreeMap::<&str, Vec<_>>::new();
        for [path, _, filter] in fields.as_chunks().0 {
            if filter == "git-crypt" || filter.starts_with("git-crypt-") {
                paths_by_filter.entry(filter).or_default().push(path.to_string());
            }
        }
        let mut encrypted = BTreeSet::new();
        for (filter, paths) in paths_by_filter {
            if self.always_runs_git_crypt(filter)? {
                encrypted.extend(paths);
            }
        }
        Ok(encrypted)
    }

    /// Unless a filter is required, git stores a file in clear when the filter's program fails or
    /// is not installed.
    fn always_runs_git_crypt(&self, filter: &str) -> Result<bool> {
        let command = self.config_value(&format!("filter.{filter}.clean"))?;
        if !command.is_some_and(|command| command.contains("git-crypt")) {
            return Ok(false);
        }
        let name = format!("filter.{filter}.required");
        Ok(self.query(&["config", "--type=bool", "--get", &name])?.as_deref() == Some("true"))
    }
}
