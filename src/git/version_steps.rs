//! Lists how each commit changed one file, compared with each of its parents.
//!
//! Git's usual history of a file follows only the side of a merge that the merge kept. A merge can
//! therefore hide the commits that it took back, so this list has all sides.

use super::Repo;
use super::changes::{RAW_DIFF_OPTIONS, parse_raw_diff};
use super::command::{run, spawn_error};
use super::file_log::CommitInfo;
use crate::error::Result;
use crate::fs::TreePath;

/// Git looks for changes of the file among this many commits of the main line, and their branches.
const MAX_COMMITS: usize = 20_000;
/// Older changes of the file are not listed.
const MAX_STEPS: usize = 2_000;

/// A commit in which a file differs from at least one parent. A blob of `None` is a missing file.
pub struct VersionStep {
    pub commit: CommitInfo,
    pub blob: Option<String>,
    /// The id of each parent, and its blob.
    pub parents: Vec<(String, Option<String>)>,
}

impl Repo {
    /// The steps of `path` in the history of `tip`, parents first.
    pub fn version_steps(&self, tip: &str, path: &TreePath) -> Result<Vec<VersionStep>> {
        let end = self.object_reader()?.find(&format!("{tip}~{MAX_COMMITS}"))?;
        let mut revisions = format!("{tip}\n");
        revisions.extend(end.map(|end| format!("^{}\n", end.id)));
        let options = ["--full-history", "--topo-order", &format!("--max-count={MAX_STEPS}")];
        let mut steps = self.list_steps(&options, &revisions, path)?;
        steps.reverse();
        Ok(steps)
    }

    /// The steps of `path` among `commits`, in any order.
    pub fn version_steps_of<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a str>,
        path: &TreePath,
    ) -> Result<Vec<VersionStep>> {
        let revisions: String = commits.into_iter().flat_map(|id| [id, "\n"]).collect();
        if revisions.is_empty() {
            return Ok(Vec::new());
        }
        self.list_steps(&["--full-history", "--no-walk"], &revisions, path)
    }

    fn list_steps(
        &self,
        options: &[&str],
        revisions: &str,
        path: &TreePath,
    ) -> Result<Vec<VersionStep>> {
        let mut git = self.history_git();
        git.args(["--literal-pathspecs", "rev-list", "--no-commit-header", "--encoding=UTF-8"]);
        git.args(options).args([CommitInfo::FORMAT, "--stdin", "--", path.as_str()]);
        let listed = run(&mut git, revisions.as_bytes())?;
        let steps: Vec<_> = String::from_utf8_lossy(&listed).lines().filter_map(parse).collect();

        // A diff gives the id of a blob that a partial clone lacks, and `cat-file` does not.
        let mut pairs = String::new();
        for VersionStep { commit, parents, .. } in &steps {
            if parents.is_empty() {
                pairs.extend([&commit.id, "\n"]);
            }
            pairs.extend(parents.iter().flat_map(|(parent, _)| [&commit.id, " ", parent, "\n"]));
        }
        let mut git = self.history_git();
        git.args(["--literal-pathspecs", "diff-tree", "--stdin", "--always", "-r", "--root"]);
        let output = run(git.args(RAW_DIFF_OPTIONS).args(["--", path.as_str()]), pairs.as_bytes())?;
        let mut diffs = parse_raw_diff(&output[..]).map_err(spawn_error)?.into_iter();

        let with_blobs = |mut step: VersionStep| {
            let changes: Vec<_> = (diffs.by_ref().take(step.parents.len().max(1)))
                .map(|diff| diff.changes.into_iter().find(|change| change.path == path.as_str()))
                .collect();
            step.blob = changes.iter().flatten().next()?.blob.clone();
            for ((_, blob), change) in step.parents.iter_mut().zip(changes) {
                *blob = match change {
                    Some(change) => change.previous_versions.into_iter().next(),
                    None => step.blob.clone(),
                };
            }
            Some(step)
        };
        Ok(steps.into_iter().filter_map(with_blobs).collect())
    }
}

/// Parses one line of `rev-list` into a step that has no blobs yet.
fn parse(line: &str) -> Option<VersionStep> {
    let mut fields = line.split('\0');
    let commit = CommitInfo::parse(fields.next()?, fields);
    let parents = commit.parents.iter().map(|id| (id.clone(), None)).collect();
    Some(VersionStep { commit, blob: None, parents })
}
