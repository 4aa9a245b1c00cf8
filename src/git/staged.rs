//! The blobs that the next commit would add or change.
//!
//! They come from the index, never from `git diff` text, which colours, attributes and text
//! conversion can all empty.

use super::command::{fields, run};
use super::{Objects, Repo};
use crate::error::Result;
use crate::fs;

pub struct StagedFile {
    pub path: String,
    pub blob: String,
    /// Names of the objects that it follows: its old self, and in a merge the other side's.
    pub earlier: Vec<String>,
}

impl Repo {
    pub fn staged_files(&self, objects: &mut Objects) -> Result<Vec<StagedFile>> {
        let base = match objects.find("HEAD")? {
            Some(head) => head.id,
            None => {
                let empty = run(self.git().args(["hash-object", "-t", "tree", "--stdin"]), b"")?;
                String::from_utf8_lossy(&empty).trim().to_owned()
            }
        };
        let merging = fs::read(&self.git_dir.join("MERGE_HEAD"))?.unwrap_or_default();
        let merging = String::from_utf8_lossy(&merging);

        let mut git = self.git();
        git.args(["diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--find-renames"]);
        git.args(["--ignore-submodules", "--diff-filter=AMRT", &base, "--"]);
        let output = run(&mut git, b"")?;
        let mut fields = fields(&output).map(String::from_utf8_lossy);
        let mut files = Vec::new();
        // `:MODE MODE OLD NEW STATUS`, then the path, or for a rename both paths.
        while let Some(header) = fields.next() {
            let [_, mode, old, new, status] = header.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let Some(path) = fields.nth(usize::from(status.starts_with('R'))) else { break };
            if mode != "160000" && old != new {
                let theirs = merging.lines().map(|commit| format!("{commit}:{path}"));
                let ours = (status != "A").then(|| old.to_owned());
                let earlier = ours.into_iter().chain(theirs).collect();
                files.push(StagedFile { path: path.into_owned(), blob: new.to_owned(), earlier });
            }
        }
        Ok(files)
    }
}
