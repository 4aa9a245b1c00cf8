//! Finds the commits that the two sides of a conflict come from, and the history of their file.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::command::{run, run_unchecked};
use super::{ObjectReader, Repo};
use crate::diagnostic::StoppedCommand;
use crate::error::Result;
use crate::fs::{self, TreePath};

/// The search for a key's last change ends after this many commits that changed its file.
const MAX_VERSIONS: usize = 5000;

/// Where a conflict in one file comes from.
#[derive(Default)]
pub struct ConflictOrigin {
    /// `None` if that is not known, as when the markers were committed.
    pub command: Option<StoppedCommand>,
    /// Whether git's index has the versions of the sides.
    pub is_unmerged: bool,
    /// The commits of "ours" and of "theirs".
    pub commits: [Option<String>; 2],
}

/// The commits that changed one file.
#[derive(Default)]
pub struct FileHistory {
    pub newest: Option<String>,
    pub commits: BTreeMap<String, FileCommit>,
}

pub struct FileCommit {
    /// The nearest ancestors that changed the file too.
    pub parents: Vec<String>,
    pub author: String,
    pub time: Timestamp,
}

impl Repo {
    /// The git command that has stopped, and waits to be continued.
    fn stopped_command(&self, objects: &mut ObjectReader) -> Result<Option<StoppedCommand>> {
        if self.git_dir.join("rebase-apply/applying").exists() {
            return Ok(Some(StoppedCommand::Am));
        }
        if self.git_dir.join("rebase-merge").is_dir() || self.is_applying_patches() {
            return Ok(Some(StoppedCommand::Rebase));
        }
        for (name, command) in [
            ("MERGE_HEAD", StoppedCommand::Merge),
            ("CHERRY_PICK_HEAD", StoppedCommand::CherryPick),
            ("REVERT_HEAD", StoppedCommand::Revert),
        ] {
            if objects.find(name)?.is_some() {
                return Ok(Some(command));
            }
        }
        Ok(None)
    }

    pub fn conflict_origin(&self, path: &TreePath) -> Result<ConflictOrigin> {
        let mut objects = self.object_reader()?;
        let stopped = self.stopped_command(&mut objects)?;
        let mut id_of = |name: &str| objects.find(name).map(|found| found.map(|it| it.id));
        let their_blob = id_of(&format!(":3:{path}"))?;
        let is_unmerged = their_blob.is_some() && id_of(&format!(":2:{path}"))?.is_some();

        // A rebase can stop in a merge that it repeats, or in a command that the user ran by hand.
        let mut candidates = vec![
            (StoppedCommand::Merge, "MERGE_HEAD".to_owned()),
            (StoppedCommand::Revert, "REVERT_HEAD^".to_owned()),
            (StoppedCommand::Revert, "REVERT_HEAD^2".to_owned()),
        ];
        if stopped == Some(StoppedCommand::Rebase) {
            candidates.push((StoppedCommand::Rebase, "REBASE_HEAD".to_owned()));
        }
        candidates.push((StoppedCommand::CherryPick, "CHERRY_PICK_HEAD".to_owned()));
        // Git does not record which stash it has applied, so only the content can tell.
        if is_unmerged {
            let stashes =
                run_unchecked(self.git().args(["rev-list", "-g", "refs/stash", "--"]), b"")?;
            let stashes = String::from_utf8_lossy(&stashes.stdout).into_owned();
            candidates.extend(stashes.lines().map(|id| (StoppedCommand::Stash, id.to_owned())));
        }
        let ours = id_of("HEAD")?;
        for (command, name) in candidates {
            let Some(commit) = id_of(&name)? else { continue };
            if !is_unmerged || id_of(&format!("{commit}:{path}"))? == their_blob {
                let is_in_rebase =
                    stopped == Some(StoppedCommand::Rebase) && command == StoppedCommand::Merge;
                let command = if is_in_rebase { stopped } else { Some(command) };
                return Ok(ConflictOrigin { command, is_unmerged, commits: [ours, Some(commit)] });
            }
        }
        let ours = ours.filter(|_| is_unmerged);
        Ok(ConflictOrigin { command: stopped, is_unmerged, commits: [ours, None] })
    }

    /// The commits up to `commit` that changed `path`. The oldest commits of a shallow clone are
    /// left out, because it is not known what they changed.
    pub fn file_history(&self, commit: &str, path: &TreePath) -> Result<FileHistory> {
        let mut git = self.offline_git();
        git.args(["--literal-pathspecs", "rev-list", "--parents", "--topo-order"]);
        git.arg("--format=%at %aN");
        git.arg(format!("--max-count={MAX_VERSIONS}")).args([commit, "--", path.as_str()]);
        let output = run(&mut git, b"")?;
        let shallow = fs::read(&self.common_dir.join("shallow"))?.unwrap_or_default();
        let shallow = String::from_utf8_lossy(&shallow);
        let mut history = FileHistory::default();
        let output = String::from_utf8_lossy(&output);
        // Each commit has two lines: `commit ID PARENT...`, and the format.
        let mut lines = output.lines();
        while let Some((header, details)) = lines.next().zip(lines.next()) {
            let mut ids = header.split(' ').skip(1);
            let Some((id, (time, author))) = ids.next().zip(details.split_once(' ')) else {
                continue;
            };
            let parents: Vec<_> = ids.map(String::from).collect();
            history.newest.get_or_insert_with(|| id.to_owned());
            if parents.is_empty() && shallow.contains(id) {
                continue;
            }
            let time = time.parse().ok().and_then(|time| Timestamp::from_second(time).ok());
            let commit =
                FileCommit { parents, author: author.to_owned(), time: time.unwrap_or_default() };
            history.commits.insert(id.to_owned(), commit);
        }
        Ok(history)
    }
}
