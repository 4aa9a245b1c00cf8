//! What is checked out, and by whom.

use super::Repo;
use super::command::attempt;
use crate::error::Result;

impl Repo {
    fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = attempt(self.git().args(arguments), b"")?;
        Ok(output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    /// The piece of shell that git would page with, if any.
    pub fn pager(&self) -> Option<String> {
        let pager = match self.setting("pager.env").ok()? {
            Some(own) if ["false", "no", "off", "0"].contains(&own.as_str()) => None,
            _ => self.answer(&["var", "GIT_PAGER"]).ok()?,
        };
        pager.filter(|pager| !["", "cat"].contains(&pager.as_str()))
    }

    /// From git's config.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.answer(&["config", "--get", name])
    }

    /// `None` before the first commit.
    pub fn commit(&self, is_short: bool) -> Result<Option<String>> {
        self.answer(&[
            "rev-parse",
            "--quiet",
            if is_short { "--short" } else { "--verify" },
            "HEAD",
        ])
    }

    /// The oldest commit in the reflog of HEAD: for a clone, the one that it started from.
    pub fn oldest_in_reflog(&self) -> Result<Option<String>> {
        for head in ["main-worktree/HEAD", "HEAD"] {
            // For a date before the reflog starts, git gives the value from before its first entry. For
            // an empty reflog it may give the present value, so that case is ruled out first.
            let newest =
                self.answer(&["rev-list", "--walk-reflogs", "--max-count=1", head, "--"])?;
            if newest.is_some_and(|commit| !commit.is_empty()) {
                let oldest = format!("{head}@{{1971-01-01}}");
                return self.answer(&["rev-parse", "--quiet", "--verify", &oldest]);
            }
        }
        Ok(None)
    }

    /// `HEAD` if none is checked out.
    pub fn branch(&self) -> Result<String> {
        let name = self.answer(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name
            .as_deref()
            .map_or("HEAD", |name| name.strip_prefix("refs/heads/").unwrap_or(name))
            .to_owned())
    }
}
