//! Lists the blobs that the index or a commit adds, changes or removes.
//!
//! The list comes from git's plumbing commands, because colours, attributes and text conversion can
//! all hide changes in the text of `git diff`. Rename detection is off: it is slow, and the scanner
//! itself recognises text that moves between files.

use std::io::{self, BufRead};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::command::{exit_error, run, run_unchecked, spawn_error};
use super::{ObjectReader, Repo};
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};
use crate::fs;

pub(super) const RAW_DIFF_OPTIONS: [&str; 5] =
    ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules"];

/// Git's message has this text if it needs an object that a partial clone may not fetch.
pub(super) const NOT_FETCHED: &str = "from promisor remote";

/// A file that the index or a commit adds, changes or removes.
pub struct FileChange {
    pub path: String,
    /// The id of the new content. `None` if the file is removed.
    pub blob: Option<String>,
    /// The object names of the file's previous versions. In a merge, they include the version of
    /// the other side.
    pub previous_versions: Vec<String>,
}

impl FileChange {
    /// A file of which no previous version is known.
    pub fn added(path: &str, blob: &str) -> Self {
        Self { path: path.to_owned(), blob: Some(blob.to_owned()), previous_versions: Vec::new() }
    }
}

/// A commit and the files that it changes.
pub struct Commit {
    pub id: String,
    /// For a merge, only the files that differ from every parent.
    pub changes: Vec<FileChange>,
}

/// A running `git diff-index`. The caller can do other work before it calls `finish`.
pub struct StagedListing<'a> {
    repo: &'a Repo,
    child: Child,
}

impl Repo {
    /// Starts to list the changes in git's index.
    pub fn start_listing_staged(&self) -> Result<StagedListing<'_>> {
        Ok(StagedListing { repo: self, child: self.diff_index("HEAD")? })
    }

    fn diff_index(&self, base: &str) -> Result<Child> {
        let mut git = self.git();
        git.args(["diff-index", "--cached", "--ita-invisible-in-index"])
            .args(RAW_DIFF_OPTIONS)
            .args([base, "--"]);
        git.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(spawn_error)
    }

    /// The commits on the other side of the merge in progress whose secrets do not count as added
    /// by the merge. Empty if there is no merge.
    fn merge_baseline_commits(&self) -> Result<Vec<String>> {
        // A merge without conflicts runs its hook before it writes MERGE_HEAD, and names the other
        // side in a `GITHEAD_` variable. Such a merge is checked for everything that no remote has
        // yet. If the hook refuses the merge, git suggests `git commit`. That commit must get the
        // same check, so the merged heads are saved in `checked_heads_file`.
        let checked_heads_file = self.git_dir.join("env/checked-merge");
        let mut heads_to_check = merge_heads_from_environment();
        let mut baseline = Vec::new();
        if heads_to_check.is_empty() {
            let checked_heads = read_text(&checked_heads_file)?;
            for head in read_text(&self.git_dir.join("MERGE_HEAD"))?.lines() {
                if checked_heads.contains(head) {
                    heads_to_check.push(head.to_owned());
                } else {
                    baseline.push(head.to_owned());
                }
            }
            let squash_message = read_text(&self.git_dir.join("SQUASH_MSG"))?;
            let squashed = squash_message.lines().find_map(|line| line.strip_prefix("commit "));
            heads_to_check.extend(squashed.map(String::from));
        } else {
            fs::write_private(&checked_heads_file, heads_to_check.join("\n").as_bytes())?;
        }
        for head in heads_to_check {
            baseline.extend(self.newest_pushed_commits(head)?);
        }
        Ok(baseline)
    }

    /// The newest commits in the history of `head` that a remote already has.
    fn newest_pushed_commits(&self, head: String) -> Result<Vec<String>> {
        let mut git = self.git();
        git.args(["rev-list", "--boundary", "--not", "--remotes", "--not", "--end-of-options"]);
        let output = run(git.arg(&head), b"")?;
        if output.is_empty() {
            return Ok(vec![head]);
        }
        // Git marks each boundary commit with `-`.
        let listed = String::from_utf8_lossy(&output);
        Ok(listed.lines().filter_map(|line| line.strip_prefix('-')).map(String::from).collect())
    }

    /// Fails if a shallow clone lacks the parents of any commit in `ids`, which has one id per
    /// line.
    fn check_history_is_complete(&self, ids: &str) -> Result<()> {
        let shallow_commits = self.shallow_commits()?;
        if let Some(id) = ids.lines().find(|id| shallow_commits.contains(*id)) {
            let message = format!("this clone is shallow, and its history is cut off at {id}");
            return Err(Error::new(Kind::Git, message).hint(PlatformHint::FetchFullHistory));
        }
        Ok(())
    }

    /// A git command that reads commits as they are stored and pushed, and fetches nothing.
    pub(super) fn history_git(&self) -> Command {
        let mut git = self.offline_git();
        git.env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_FLUSH", "0");
        // A scan runs one of these processes for each core.
        git.args(["-c", "core.deltaBaseCacheLimit=8m"]);
        git
    }

    /// The ids of the commits that `git rev-list` gives for `revisions`, parents first.
    pub fn commit_ids(&self, revisions: &[&str]) -> Result<Vec<String>> {
        let mut git = self.history_git();
        git.args(["rev-list", "--reverse", "--date-order"]).args(revisions).arg("--");
        let ids = String::from_utf8_lossy(&run(&mut git, b"")?).into_owned();
        self.check_history_is_complete(&ids)?;
        Ok(ids.lines().map(String::from).collect())
    }

    /// The commits with these `ids`, in the same order. `None` if a partial clone lacks a tree of
    /// them or of their parents.
    pub fn changes_of<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Option<Vec<Commit>>> {
        let input: String = ids.flat_map(|id| [id, "\n"]).collect();
        if input.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let mut git = self.history_git();
        git.args(["diff-tree", "--stdin", "--always", "-r", "-c", "--root"]).args(RAW_DIFF_OPTIONS);
        let output = run_unchecked(git.env("LC_ALL", "C"), input.as_bytes())?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            let is_not_fetched = message.contains(NOT_FETCHED)
                || message.contains("unable to read tree") && self.promisor_remote()?.is_some();
            return if is_not_fetched { Ok(None) } else { Err(exit_error(&output)) };
        }
        let commits = parse_raw_diff(&output.stdout[..]).map_err(spawn_error)?;
        // Git passes over a commit that it cannot read, and that must not go unnoticed.
        if !commits.iter().map(|commit| commit.id.as_str()).eq(input.lines()) {
            let error = Error::new(Kind::Git, "git could not read all commits");
            return Err(error.hint(PlatformHint::CheckRepository));
        }
        Ok(Some(commits))
    }
}

impl StagedListing<'_> {
    /// Waits for git and returns the staged changes.
    pub fn finish(self, objects: &mut ObjectReader) -> Result<Vec<FileChange>> {
        let Self { repo, child } = self;
        let mut output = child.wait_with_output().map_err(spawn_error)?;
        if !output.status.success() && objects.find("HEAD")?.is_none() {
            // Before the first commit, the index is compared with the empty tree.
            let empty_tree = run(repo.git().args(["hash-object", "-t", "tree", "--stdin"]), b"")?;
            output = repo
                .diff_index(String::from_utf8_lossy(&empty_tree).trim())?
                .wait_with_output()
                .map_err(spawn_error)?;
        }
        if !output.status.success() {
            return Err(exit_error(&output));
        }
        // The parser expects a commit id first, so "index" is given as a placeholder.
        let listed = parse_raw_diff([b"index\0", &output.stdout[..]].concat().as_slice())
            .map_err(spawn_error)?;
        let mut changes: Vec<_> = listed.into_iter().flat_map(|index| index.changes).collect();
        for commit in repo.merge_baseline_commits()? {
            for change in &mut changes {
                change.previous_versions.push(format!("{commit}:{}", change.path));
            }
        }
        Ok(changes)
    }
}

pub(super) fn merge_heads_from_environment() -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter_map(|name| Some(name.strip_prefix("GITHEAD_")?.to_owned())).collect()
}

/// The text of a file in the git directory. Empty if the file is missing.
fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?.unwrap_or_default()).into_owned())
}

/// Parses commit ids, each followed by pairs of `:MODE... ID... STATUS` and a path. A merge has a
/// colon, a mode and an id for each parent. The mode and id of the new version come last.
pub(super) fn parse_raw_diff(output: impl BufRead) -> io::Result<Vec<Commit>> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = output
        .split(0)
        .map(|field| field.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    while let Some(header) = fields.next().transpose()? {
        let commit = match commits.last_mut() {
            Some(commit) if header.starts_with(':') => commit,
            _ => {
                commits.push(Commit { id: header, changes: Vec::new() });
                continue;
            }
        };
        let path = fields.next().transpose()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let parts: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let (modes, ids) = parts[..parts.len() - 1].split_at(parts.len() / 2);
        // Mode 000000 is a missing file, and 160000 is a submodule.
        let blob_id = |(mode, id): (&&str, &&str)| {
            (!matches!(*mode, "000000" | "160000")).then(|| (*id).to_owned())
        };
        let mut versions: Vec<_> = modes.iter().zip(ids).map(blob_id).collect();
        let blob = versions.pop().flatten();
        // With the same blob, only the mode has changed.
        if blob.is_none() || !versions.contains(&blob) {
            commit.changes.push(FileChange {
                path,
                blob,
                previous_versions: versions.into_iter().flatten().collect(),
            });
        }
    }
    Ok(commits)
}
