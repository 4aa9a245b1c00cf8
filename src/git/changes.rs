//! The blobs that the index, or a commit, adds, changes or removes.
//!
//! They come from plumbing, never from `git diff` text, which colours, attributes and text
//! conversion can all empty. Renames are not sought: that is slow, and the scanner follows what
//! moves between files by itself.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use super::command::{cannot_run, failure, run};
use super::{Objects, Repo};
use crate::error::{Error, Kind, Result};
use crate::fs;

const RAW: [&str; 5] = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules"];

pub struct FileChange {
    pub path: String,
    /// `None` if it is removed.
    pub blob: Option<String>,
    /// Names of the objects that it follows: its old self, and in a merge the other side's.
    pub earlier: Vec<String>,
}

pub struct Commit {
    pub id: String,
    /// Of a merge, what differs from every parent.
    pub changes: Vec<FileChange>,
}

/// A `git diff-index` that is under way.
pub struct StagedListing<'a> {
    repo: &'a Repo,
    child: Child,
}

impl Repo {
    pub fn list_staged(&self) -> Result<StagedListing<'_>> {
        Ok(StagedListing { repo: self, child: self.diff_index("HEAD")? })
    }

    fn diff_index(&self, base: &str) -> Result<Child> {
        let mut git = self.git();
        git.args(["diff-index", "--cached", "--ita-invisible-in-index"])
            .args(RAW)
            .args([base, "--"]);
        git.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_run)
    }

    /// Commits whose secrets the merge in progress does not answer for.
    fn merged_commits(&self) -> Result<Vec<String>> {
        let text = |path: &Path| {
            Ok::<_, Error>(
                String::from_utf8_lossy(&fs::read(path)?.unwrap_or_default()).into_owned(),
            )
        };
        // A merge without conflicts runs its hook before it writes MERGE_HEAD, and names the other
        // side in the environment. That is the moment to catch what no remote has yet. If it is
        // refused, git suggests `git commit`, which must then come to the same answer.
        let memo = self.git_dir.join("env/checked-merge");
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let mut strict: Vec<_> =
            names.filter_map(|name| Some(name.strip_prefix("GITHEAD_")?.to_owned())).collect();
        let mut excused = Vec::new();
        if strict.is_empty() {
            let checked = text(&memo)?;
            let heads = text(&self.git_dir.join("MERGE_HEAD"))?;
            (strict, excused) =
                heads.lines().map(String::from).partition(|head| checked.contains(head));
            let squashed = text(&self.git_dir.join("SQUASH_MSG"))?;
            strict.extend(
                squashed.lines().find_map(|line| line.strip_prefix("commit ")).map(String::from),
            );
        } else {
            fs::write_private(&memo, strict.join("\n").as_bytes())?;
        }
        for head in strict {
            let mut git = self.git();
            git.args([
                "rev-list",
                "--boundary",
                "--not",
                "--remotes",
                "--not",
                "--end-of-options",
                &head,
            ]);
            let listed = String::from_utf8_lossy(&run(&mut git, b"")?).into_owned();
            excused
                .extend(listed.lines().filter_map(|line| line.strip_prefix('-')).map(Into::into));
            excused.extend(listed.is_empty().then_some(head));
        }
        Ok(excused)
    }

    /// The commits that `git rev-list` gives for these arguments, parents first.
    pub fn commits(
        &self,
        revisions: &[&str],
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Vec<Commit>> {
        let mut git = self.git();
        git.env("GIT_NO_REPLACE_OBJECTS", "1").args(["rev-list", "--reverse", "--date-order"]);
        let ids = String::from_utf8_lossy(&run(git.args(revisions).arg("--"), b"")?).into_owned();
        let cut = fs::read(&self.common_dir.join("shallow"))?.unwrap_or_default();
        let cut: HashSet<_> = str::from_utf8(&cut).unwrap_or_default().lines().collect();
        if let Some(id) = ids.lines().find(|id| cut.contains(id)) {
            return Err(Error::new(
                Kind::Git,
                format!("this clone is shallow, and its history is cut off at {id}"),
            )
            .hint(
                "fetch the rest with `git fetch --unshallow`, or name a range that starts after it",
            ));
        }

        let mut git = self.git();
        git.env("GIT_NO_REPLACE_OBJECTS", "1")
            .args(["diff-tree", "--stdin", "-r", "-c", "--root"])
            .args(RAW);
        git.env("GIT_FLUSH", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = git.spawn().map_err(cannot_run)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut input, output) =
            pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        let total = ids.lines().count();
        let commits = std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(move || _ = input.write_all(ids.as_bytes()));
            parse(BufReader::with_capacity(1 << 16, output), |done| progress(done, total))
        });
        let output = child.wait_with_output().map_err(cannot_run)?;
        if output.status.success() { commits.map_err(cannot_run) } else { Err(failure(&output)) }
    }
}

impl StagedListing<'_> {
    pub fn finish(self, objects: &mut Objects) -> Result<Vec<FileChange>> {
        let Self { repo, child } = self;
        let mut output = child.wait_with_output().map_err(cannot_run)?;
        if !output.status.success() && objects.find("HEAD")?.is_none() {
            let empty = run(repo.git().args(["hash-object", "-t", "tree", "--stdin"]), b"")?;
            output = repo
                .diff_index(String::from_utf8_lossy(&empty).trim())?
                .wait_with_output()
                .map_err(cannot_run)?;
        }
        if !output.status.success() {
            return Err(failure(&output));
        }
        let listed = parse([b"index\0", &output.stdout[..]].concat().as_slice(), |_| {})
            .map_err(cannot_run)?;
        let mut changes: Vec<_> = listed.into_iter().flat_map(|index| index.changes).collect();
        for commit in repo.merged_commits()? {
            changes
                .iter_mut()
                .for_each(|change| change.earlier.push(format!("{commit}:{}", change.path)));
        }
        Ok(changes)
    }
}

/// Reads commit ids, each followed by pairs of `:MODE... ID... STATUS` and a path. A merge has a
/// colon, a mode and an id for each parent, and the result's come last.
fn parse(output: impl BufRead, mut progress: impl FnMut(usize)) -> io::Result<Vec<Commit>> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = output
        .split(0)
        .map(|field| field.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    while let Some(header) = fields.next().transpose()? {
        let Some(commit) = commits.last_mut().filter(|_| header.starts_with(':')) else {
            commits.push(Commit { id: header, changes: Vec::new() });
            progress(commits.len());
            continue;
        };
        let path = fields.next().transpose()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let parts: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let (modes, ids) = parts[..parts.len() - 1].split_at(parts.len() / 2);
        let blob = |(mode, id): (&&str, &&str)| {
            (!matches!(*mode, "000000" | "160000")).then(|| (*id).to_owned())
        };
        let mut versions: Vec<_> = modes.iter().zip(ids).map(blob).collect();
        let blob = versions.pop().flatten();
        // With the same blob, only the mode has changed.
        if blob.is_none() || !versions.contains(&blob) {
            commit.changes.push(FileChange {
                path,
                blob,
                earlier: versions.into_iter().flatten().collect(),
            });
        }
    }
    Ok(commits)
}
