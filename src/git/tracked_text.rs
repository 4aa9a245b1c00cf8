//! Searches the files that git tracks for fixed texts.

use super::Repo;
use super::command::run_unchecked;
use crate::error::Result;
use crate::value::Value;

impl Repo {
    /// The lines in the index and in HEAD that contain one of `texts`, each of which is one line.
    /// `None` if git could not finish the search.
    pub fn tracked_lines_with(&self, texts: &[&Value]) -> Result<Option<Value>> {
        if self.lacks_git() {
            return Ok(None);
        }
        // The texts go through stdin, because other users can read the arguments of a process.
        let patterns: String = texts.iter().flat_map(|text| [text.expose(), "\n"]).collect();
        let head = self.head_commit(false)?;
        let mut lines = String::new();
        for place in ["--cached"].into_iter().chain(head.as_deref()) {
            let mut git = self.offline_git();
            git.args(["-c", "core.fsmonitor=false", "grep", "--no-color", "--no-textconv"]);
            git.args(["--recurse-submodules", "--text", "-h", "-F", "-f", "-", place, "--"]);
            let output = run_unchecked(&mut git, patterns.as_bytes())?;
            // The status is 1 if no line matches.
            if !matches!(output.status.code(), Some(0 | 1)) {
                return Ok(None);
            }
            lines.push_str(&String::from_utf8_lossy(&output.stdout));
        }
        Ok(Some(Value::new(lines)))
    }
}
