//! Asks git which commit last changed each line of a tracked file.

use jiff::Timestamp;

use super::Repo;
use super::command::run_unchecked;
use crate::error::Result;
use crate::fs::TreePath;

/// The commit that last changed a line.
#[derive(Clone, Default)]
pub struct LineOrigin {
    pub commit: String,
    pub author: String,
    pub time: Timestamp,
}

impl Repo {
    /// The origin of each line of the file in the work tree, or `None` for a line that is not
    /// committed. The list is empty if git does not track the file.
    pub fn blame(&self, path: &TreePath) -> Result<Vec<Option<LineOrigin>>> {
        let mut git = self.git();
        git.args([
            "-c",
            "core.fsmonitor=false",
            "blame",
            "--line-porcelain",
            "--no-textconv",
            "--",
        ]);
        let output = run_unchecked(git.arg(path.as_str()).env("GIT_NO_LAZY_FETCH", "1"), b"")?;
        let mut origins = Vec::new();
        let mut origin = LineOrigin::default();
        // For each line, git prints the commit, then headers, and then a tab and the line's text.
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if line.starts_with('\t') {
                let finished = std::mem::take(&mut origin);
                let is_committed = finished.commit.bytes().any(|digit| digit != b'0');
                origins.push(is_committed.then_some(finished));
                continue;
            }
            let (name, value) = line.split_once(' ').unwrap_or((line, ""));
            match name {
                _ if origin.commit.is_empty() => origin.commit = name.to_owned(),
                "author" => origin.author = value.to_owned(),
                "author-time" => {
                    let time =
                        value.parse().ok().and_then(|time| Timestamp::from_second(time).ok());
                    origin.time = time.unwrap_or_default();
                }
                _ => {}
            }
        }
        Ok(origins)
    }
}
