//! Lists the commits that changed some files, with the blob before and after each change. It reads
//! no blob, so no filter or text conversion runs.

use std::rc::Rc;

use jiff::Timestamp;

use super::Repo;
use super::command::{fields, run, run_unchecked};
use crate::error::Result;
use crate::fs::TreePath;

const RAW_OPTIONS: [&str; 6] =
    ["--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules"];

#[derive(Debug)]
pub struct CommitInfo {
    pub id: String,
    pub author: String,
    /// When the author made the change. A rebase keeps this time.
    pub time: Timestamp,
    pub committer_time: Timestamp,
    /// The addresses of the author and of the committer.
    pub emails: [String; 2],
    pub parents: Vec<String>,
}

impl CommitInfo {
    /// Makes git print the id and the fields that `parse` reads, separated by NUL bytes.
    pub(super) const FORMAT: &str = "--format=%H%x00%P%x00%at%x00%ct%x00%aN%x00%ae%x00%ce";

    /// Takes the fields that follow `id` from `fields`.
    pub(super) fn parse(id: &str, mut fields: impl Iterator<Item = impl Into<String>>) -> Self {
        let mut next = || fields.next().map(Into::<String>::into).unwrap_or_default();
        let parents = next().split_whitespace().map(String::from).collect();
        let [time, committer_time] = [next(), next()].map(|seconds| {
            Timestamp::from_second(seconds.parse().unwrap_or(0)).unwrap_or_default()
        });
        let (id, author, emails) = (id.to_owned(), next(), [next(), next()]);
        Self { id, author, time, committer_time, emails, parents }
    }
}

/// A commit in which a file differs from every parent.
pub struct FileCommit {
    pub commit: Rc<CommitInfo>,
    pub path: TreePath,
    /// `None` if the commit has no regular file at `path`.
    pub blob: Option<String>,
    /// The blob in each parent. A commit without a parent has one `None`.
    pub parent_blobs: Vec<Option<String>>,
}

impl Repo {
    /// The changes to `paths` in the history of the commits `starts`, children before their
    /// parents. The second result is false if this clone lacks a part of that history.
    pub fn file_log(
        &self,
        starts: &[String],
        paths: &[&TreePath],
        since: Option<Timestamp>,
    ) -> Result<(Vec<FileCommit>, bool)> {
        let mut git = self.offline_git();
        git.env("GIT_FLUSH", "0").args(["--literal-pathspecs", "-c", "log.follow=false", "log"]);
        git.args(["--no-show-signature", "--no-color", "--encoding=UTF-8", "--date-order"]);
        git.args([CommitInfo::FORMAT, "--root", "-c"]);
        git.args(since.map(|time| format!("--max-age={}", time.as_second().max(0))));
        git.args(RAW_OPTIONS).args(starts).arg("--").args(paths.iter().map(|path| path.as_str()));
        let output = run_unchecked(&mut git, b"")?;
        let mut changes = parse_log(&output.stdout);
        // The oldest commits of a shallow clone seem to add every file.
        let shallow = self.shallow_commits()?;
        let count = changes.len();
        changes.retain(|change| !shallow.contains(change.commit.id.as_str()));
        let is_complete = output.status.success() && changes.len() == count;
        Ok((changes, is_complete))
    }

    /// The regular files that `parent` has and `commit` does not have, with their blobs.
    pub fn deleted_files(&self, parent: &str, commit: &str) -> Result<Vec<(TreePath, String)>> {
        let mut git = self.offline_git();
        git.args(["diff-tree", "--diff-filter=D"]).args(RAW_OPTIONS).args([parent, commit, "--"]);
        let output = run(&mut git, b"")?;
        let fields: Vec<_> = fields(&output).map(String::from_utf8_lossy).collect();
        let deleted = fields.as_chunks().0.iter().filter_map(|[header, path]| {
            Some((TreePath::new(&**path)?, parse_blobs(header).into_iter().next()??))
        });
        Ok(deleted.collect())
    }
}

fn parse_log(output: &[u8]) -> Vec<FileCommit> {
    let mut fields = fields(output).map(String::from_utf8_lossy);
    let mut changes = Vec::new();
    let mut commit = None;
    while let Some(field) = fields.next() {
        let field = field.trim_start_matches('\n');
        if field.starts_with(':') {
            let path = fields.next().and_then(|path| TreePath::new(&*path));
            let mut parent_blobs = parse_blobs(field);
            let blob = parent_blobs.pop().flatten();
            if let Some((commit, path)) = commit.clone().zip(path) {
                changes.push(FileCommit { commit, path, blob, parent_blobs });
            }
        } else if !field.is_empty() {
            commit = Some(Rc::new(CommitInfo::parse(field, fields.by_ref())));
        }
    }
    changes
}

/// Parses `:MODE... ID... STATUS`, which has a mode and an id for each parent and then for the commit.
fn parse_blobs(header: &str) -> Vec<Option<String>> {
    let parts: Vec<_> = header.trim_start_matches(':').split(' ').collect();
    let (modes, ids) = parts.split_at(parts.len() / 2);
    let blob = |(mode, id): (&&str, &&str)| mode.starts_with("100").then(|| (*id).to_owned());
    modes.iter().zip(ids).map(blob).collect()
}
