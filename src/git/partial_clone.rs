//! Finds out what a partial clone has and what it lacks, without fetching anything.

use std::collections::HashSet;
use std::process::Command;

use super::Repo;
use super::changes::{Commit, FileChange, NOT_FETCHED};
use super::command::{run, run_unchecked};
use crate::error::Result;

impl Repo {
    /// A git command that fails instead of fetching an object that a partial clone lacks.
    pub(super) fn offline_git(&self) -> Command {
        let mut git = self.git();
        // An older git ignores the first variable. The second one allows no protocol, so the fetch
        // that such a git starts ends before it connects.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        git
    }

    /// The remote from which this partial clone gets missing objects. `None` in a full clone.
    pub fn promisor_remote(&self) -> Result<Option<String>> {
        // Reading the file is much faster than starting git, and rules out nearly every clone.
        let config = crate::fs::read(&self.common_dir.join("config"))?.unwrap_or_default();
        let config = String::from_utf8_lossy(&config).to_ascii_lowercase();
        if !config.contains("promisor") && !config.contains("partialclone") {
            return Ok(None);
        }
        let names = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        let output = run_unchecked(self.git().args(["config", "--get-regexp", names]), b"")?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().find_map(|line| {
            let (name, value) = line.split_once(' ')?;
            let remote = match name.strip_prefix("remote.") {
                Some(_) if value == "false" => return None,
                Some(name) => name.strip_suffix(".promisor")?,
                None => value,
            };
            Some(remote.to_owned())
        }))
    }

    /// Whether git cannot read the object `name` because it would have to fetch something.
    pub(super) fn lacks_promised_object(&self, name: &str) -> Result<bool> {
        let mut git = self.offline_git();
        git.env("LC_ALL", "C").args(["cat-file", "--batch-check"]);
        let output = run_unchecked(&mut git, format!("{name}\n").as_bytes())?;
        Ok(String::from_utf8_lossy(&output.stderr).contains(NOT_FETCHED))
    }

    /// The ids of the blobs and trees of `revisions` that are missing. What a missing tree contains
    /// is not known.
    pub fn missing_objects(&self, revisions: &[&str]) -> Result<HashSet<String>> {
        let listed = self.objects_of(&["--missing=print", "--quiet"], revisions)?;
        let listed = String::from_utf8_lossy(&listed);
        Ok(listed.lines().filter_map(|line| line.strip_prefix('?')).map(String::from).collect())
    }

    /// The commits of `revisions`, parents first, for a clone that lacks trees and so cannot compare
    /// them. Each blob that is present counts as added by the first commit that is known to have it.
    pub fn commits_with_present_blobs(&self, revisions: &[&str]) -> Result<Vec<Commit>> {
        let options = ["--missing=allow-any", "--in-commit-order", "--reverse", "--date-order"];
        let objects = self.objects_of(&options, revisions)?;
        let mut git = self.history_git();
        git.args(["cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname) %(rest)"]);
        let mut commits: Vec<Commit> = Vec::new();
        for line in String::from_utf8_lossy(&run(&mut git, &objects)?).lines() {
            match (&line.splitn(3, ' ').collect::<Vec<_>>()[..], commits.last_mut()) {
                (&["commit", id, ..], _) => {
                    commits.push(Commit { id: id.to_owned(), changes: Vec::new() });
                }
                (&["blob", id, path], Some(commit)) => {
                    commit.changes.push(FileChange::added(path, id));
                }
                _ => {}
            }
        }
        Ok(commits)
    }

    fn objects_of(&self, options: &[&str], revisions: &[&str]) -> Result<Vec<u8>> {
        let mut git = self.history_git();
        run(git.args(["rev-list", "--objects"]).args(options).args(revisions).arg("--"), b"")
    }
}
