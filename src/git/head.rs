//! Asks git about HEAD, the current branch, the pager and other values in git's config.

use super::Repo;
use super::command::run_unchecked;
use crate::error::Result;

impl Repo {
    /// The output of a git command, or `None` if its exit status is not zero.
    pub(super) fn query(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = run_unchecked(self.git().args(arguments), b"")?;
        if !output.status.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    /// The shell command for the user's pager, as git would choose it. `None` if paging is off.
    pub fn pager(&self) -> Option<String> {
        let pager = match self.config_value("pager.env").ok()? {
            Some(value) if ["false", "no", "off", "0"].contains(&value.as_str()) => None,
            _ => self.query(&["var", "GIT_PAGER"]).ok()?,
        };
        pager.filter(|pager| !["", "cat"].contains(&pager.as_str()))
    }

    /// A value from git's config. `None` if it is not set.
    pub fn config_value(&self, name: &str) -> Result<Option<String>> {
        self.query(&["config", "--get", name])
    }

    /// The id of the commit at HEAD. `None` before the first commit.
    pub fn head_commit(&self, is_short: bool) -> Result<Option<String>> {
        self.query(&["rev-parse", "--quiet", if is_short { "--short" } else { "--verify" }, "HEAD"])
    }

    /// The oldest commit in the reflog of HEAD. In a clone, this is the commit that was cloned.
    pub fn oldest_in_reflog(&self) -> Result<Option<String>> {
        for head in ["main-worktree/HEAD", "HEAD"] {
            // For a date before the reflog starts, git gives the value from before its first entry.
            // For an empty reflog it may give the current value, so that case is checked first.
            let newest =
                self.query(&["rev-list", "--walk-reflogs", "--max-count=1", head, "--"])?;
            if newest.is_some_and(|commit| !commit.is_empty()) {
                let oldest = format!("{head}@{{1971-01-01}}");
                return self.query(&["rev-parse", "--quiet", "--verify", &oldest]);
            }
        }
        Ok(None)
    }

    /// The name of the current branch, or `HEAD` if HEAD is detached.
    pub fn current_branch(&self) -> Result<String> {
        let name = self.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name
            .as_deref()
            .map_or("HEAD", |name| name.strip_prefix("refs/heads/").unwrap_or(name))
            .to_owned())
    }
}
