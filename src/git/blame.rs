//! Asks git which commit last changed each line of a tracked file.
//!
//! Only `HEAD` is blamed. To read the work tree's file, git would run the clean filter that the
//! repository's `.gitattributes` selects.

use std::collections::HashMap;

use super::Repo;
use super::command::run_unchecked;
use crate::error::Result;
use crate::fs::TreePath;

/// A file as it is in `HEAD`, and where its lines come from.
#[derive(Default)]
pub struct CommittedLines {
    pub content: Vec<u8>,
    /// The ids of the commits, newest first: a commit comes before its ancestors, whatever their dates are.
    pub origins: Vec<String>,
    /// The index into `origins` for each line number. The first line is 1.
    pub origin_of_line: HashMap<usize, usize>,
}

impl Repo {
    /// Returns `None` if `HEAD` does not have the file.
    pub fn blame(&self, path: &TreePath) -> Result<Option<CommittedLines>> {
        let mut git = self.git();
        git.args(["-c", "core.fsmonitor=false", "blame", "--incremental", "--no-textconv"]);
        git.args(["HEAD", "--", path.as_str()]).env("GIT_NO_LAZY_FETCH", "1");
        let output = run_unchecked(&mut git, b"")?;
        if output.stdout.is_empty() {
            return Ok(None);
        }
        let Some(blob) = self.object_reader()?.read(&format!("HEAD:{path}"))? else {
            return Ok(None);
        };
        let mut committed = CommittedLines { content: blob.bytes, ..CommittedLines::default() };
        let mut starts_block = true;
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let (name, value) = line.split_once(' ').unwrap_or((line, ""));
            if starts_block {
                committed.add_block(name, value);
            }
            starts_block = name == "filename";
        }
        Ok(Some(committed))
    }
}

impl CommittedLines {
    /// `numbers` are the block's line in `commit`, its line in `HEAD`, and its length.
    fn add_block(&mut self, commit: &str, numbers: &str) {
        let known = self.origins.iter().rposition(|origin| origin == commit);
        let index = known.unwrap_or_else(|| {
            self.origins.push(commit.to_owned());
            self.origins.len() - 1
        });
        let mut numbers = numbers.split(' ').skip(1).filter_map(|text| text.parse::<usize>().ok());
        if let (Some(first), Some(count)) = (numbers.next(), numbers.next()) {
            self.origin_of_line.extend((first..first + count).map(|line| (line, index)));
        }
    }
}
