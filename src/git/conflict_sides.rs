//! Finds the commits that the two sides of a conflict come from.

use super::command::run_unchecked;
use super::{ObjectReader, Repo};
use crate::diagnostic::StoppedCommand;
use crate::error::Result;
use crate::fs::TreePath;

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
}
